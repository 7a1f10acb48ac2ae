package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/coracle/coracle/internal/storage/store"
)

// PostgreSQL commits on the primary first, and then waits for the synchronous standbys. If that wait is cancelled,
// its session is ended or the primary restarts, the commit becomes visible though a failover would lose it.
// Nothing marks such a commit. So where there are synchronous standbys, the store passes on a revision only
// after a commit of its own, made since it saw the revision, has been confirmed. Standbys receive the
// write-ahead log in order, so they then have the revision too.

// isSynchronous is an SQL expression for whether commits wait for a standby.
const isSynchronous = `current_setting('synchronous_standby_names') <> ''`

// cancelledWait is the key under which a connection's custom data notes a commit that no standby confirmed.
const cancelledWait = "cancelled wait"

var errWaitCancelled = errors.New("the wait for a synchronous standby was cancelled")

// replication is what the store knows of the primary's synchronous standbys.
type replication struct {
	// synchronous is the latest value of isSynchronous.
	synchronous atomic.Bool
	// trusted is the start time of the server that last showed itself to be a working primary. It is 0 after
	// a loss of contact, in which the server may have been deposed: its standbys then confirm nothing more.
	trusted atomic.Int64
}

// noteCancelledWait receives a connection's notices. A warning is all that tells of a
// cancelled wait. Its text depends on the language, and it has no code of its own.
func noteCancelledWait(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" {
		conn.CustomData()[cancelledWait] = true
	}
}

// confirmedCommit runs commit, and turns its success into errWaitCancelled if no standby confirmed it.
func confirmedCommit(conn *pgx.Conn, commit func() error) error {
	notes := conn.PgConn().CustomData()
	delete(notes, cancelledWait)
	err := commit()
	if _, cancelled := notes[cancelledWait]; cancelled && err == nil {
		return errWaitCancelled
	}
	return err
}

// awaitStandby returns once the synchronous standbys have all that the session has seen. Only a transaction
// that writes to the write-ahead log waits for them, and an empty message does so without a lock or a dead row.
func (s *Store) awaitStandby(ctx context.Context, conn *pgx.Conn) error {
	err := confirmedCommit(conn, func() error {
		_, err := conn.Exec(ctx, `SELECT pg_logical_emit_message(true, 'coracle', '')`)
		return err
	})
	if errors.Is(err, errWaitCancelled) || (err != nil && ctx.Err() != nil) {
		return fmt.Errorf("%w: no synchronous standby has confirmed its latest writes", store.ErrUnavailable)
	}
	return err
}

// confirm makes a revision that a query has read known to Heard, once it is safe from a failover.
// It shares the wait of Position, which answerTimeout bounds.
func (s *Store) confirm(ctx context.Context, revision int64) error {
	if revision <= s.Heard() || !s.replication.synchronous.Load() {
		s.hear(revision)
		return nil
	}
	server := s.replication.trusted.Load()
	position, err := s.Position(ctx)
	if err != nil {
		return err
	}
	// Another server's log may have other writes at the same revisions.
	if position.Revision < revision || (server != 0 && server != s.replication.trusted.Load()) {
		return fmt.Errorf("%w: a failover may have lost the unconfirmed revision %d",
			store.ErrUnavailable, revision)
	}
	return nil
}

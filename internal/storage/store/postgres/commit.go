package postgres

import (
	"context"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/coracle/coracle/internal/storage/store"
)

// Commit implements store.Store. It takes two round trips: one locks and reads, and one writes and commits.
func (s *Store) Commit(ctx context.Context, batches []store.Batch) ([]store.Outcome, error) {
	var conn *pgxpool.Conn
	var state *lockedState
	err := s.attempt(ctx, workTimeout, func(ctx context.Context) (err error) {
		if conn, err = s.pool.Acquire(ctx); err != nil {
			return err
		}
		if state, err = s.lock(ctx, conn, batches); err != nil {
			conn.Release() // the pool closes a connection that is left in a transaction
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	defer conn.Release()
	// The replicas' clocks differ, and the log's time must not go back.
	now := max(time.Now().UnixNano(), state.time)
	writes, outcomes, err := store.Plan(state, state.revision, time.Unix(0, now), batches)
	if err != nil {
		return nil, err
	}
	writing, cancel := context.WithTimeout(context.WithoutCancel(ctx), workTimeout)
	defer cancel()
	if len(writes) == 0 {
		_, _ = conn.Exec(writing, `ROLLBACK`) // the refusals stand, and the lock goes with the session if need be
		conn.Release()
		// The refusals tell of the state that was read, so that must be safe from a failover too.
		if err := s.confirm(ctx, state.revision); err != nil {
			return nil, err
		}
		return outcomes, nil
	}
	revision := state.revision + int64(len(writes))
	changes, err := editOf(state, writes)
	if err != nil {
		return nil, err
	}
	var rest pgx.Batch
	changes.queue(&rest)
	rest.Queue(`
		UPDATE coracle_position SET latest = $1, time = $2, replaced_bytes = replaced_bytes + $3 RETURNING pg_notify($4, $5)`,
		revision, now, replacedBytes(writes), s.channel(), strconv.FormatInt(revision, 10))
	rest.Queue(`COMMIT`)
	err = confirmedCommit(conn.Conn(), func() error { return conn.SendBatch(writing, &rest).Close() })
	if err != nil {
		awaitCancellation(conn.Conn())
		return nil, s.explainCommit(ctx, err)
	}
	s.mark(landmark{revision, now})
	s.hear(revision)
	return outcomes, nil
}

// awaitCancellation gives the database a moment to end a session that pgx has given up, which pgx does in
// the background. Whatever the session has committed is then visible to other servers before the caller hears.
func awaitCancellation(conn *pgx.Conn) {
	if !conn.IsClosed() {
		return
	}
	select {
	case <-conn.PgConn().CleanupDone():
	case <-time.After(closeTimeout):
	}
}

func replacedBytes(writes []store.Write) (size int64) {
	for i := range writes {
		size += writes[i].Replacement().Size
	}
	return size
}

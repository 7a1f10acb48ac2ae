package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/panics"
	"github.com/coracle/coracle/internal/storage/store"
)

// A restore, or a failover to a standby that lagged, takes writes out of the log. What a server holds
// in memory is then wrong, so its store refuses all work from the moment that it finds out.

// Broken returns a channel that is closed once the store refuses all work until the server is restarted.
// The heartbeat finds that out, so it needs no request.
func (s *Store) Broken() <-chan struct{} { return s.brokenSignal }

// landmark tells a record from any other that is given its revision.
type landmark struct{ revision, time int64 }

// handOut takes note of the latest record that a caller has been given.
func (s *Store) handOut(record *store.Record) {
	// A record that no standby is known to have may yet be withheld, and a failover may lose it without harm.
	if record.Revision > s.Heard() && s.replication.synchronous.Load() {
		return
	}
	s.mark(landmark{record.Revision, record.Time.UnixNano()})
}

func (s *Store) mark(next landmark) {
	for known := s.landmark.Load(); known == nil || known.revision < next.revision; known = s.landmark.Load() {
		s.landmark.CompareAndSwap(known, new(next))
	}
}

// markRevision takes note of the record at a revision, if it can be read. A server
// that starts there relies on it without being given it, as when it is a deletion.
func (s *Store) markRevision(ctx context.Context, conn *pgx.Conn, revision int64) error {
	next := landmark{revision: revision}
	err := conn.QueryRow(ctx, `SELECT time FROM coracle_log WHERE revision = $1`, revision).Scan(&next.time)
	if errors.Is(err, pgx.ErrNoRows) || isCorrupt(err) {
		return nil
	}
	if err == nil {
		s.mark(next)
	}
	return err
}

// recognize checks that a session finds the log that the store has been following.
// The revision alone cannot tell, as other servers may have written past it since.
func (s *Store) recognize(ctx context.Context, conn *pgx.Conn) error {
	const undefinedTable, undefinedColumn = "42P01", "42703"
	var mark landmark
	if known := s.landmark.Load(); known != nil {
		mark = *known
	}
	floor := s.Heard()
	var format int
	var same bool
	err := conn.QueryRow(ctx, `
		SELECT format, latest >= $3 AND coalesce((SELECT time = $2 FROM coracle_log WHERE revision = $1), window_start >= $1)
		FROM `+s.layout.position+` p`, mark.revision, mark.time, floor).Scan(&format, &same)
	if err == nil && format > s.layout.format {
		return s.formatChanged(format)
	}
	err = s.blameFormat(ctx, conn, err)
	if isCorrupt(err) {
		return nil // a damaged page must not keep every session from the sound ones
	}
	refused := refusal(err)
	// A column is missing if the store has gone back to before its migration.
	emptied := errors.Is(err, pgx.ErrNoRows) ||
		(refused != nil && (refused.Code == undefinedTable || refused.Code == undefinedColumn))
	if same || (err != nil && !emptied) {
		return err
	}
	// A deposed primary lacks its successor's writes too, but nothing is lost then, and no standby confirms it.
	if s.replication.synchronous.Load() {
		// The shorter limit lets the cause reach a caller who is waiting for this connection.
		ctx, cancel := context.WithTimeout(ctx, answerTimeout/2)
		defer cancel()
		if err := s.awaitStandby(ctx, conn); err != nil {
			return err
		}
	}
	return s.rewound(max(floor, mark.revision))
}

// checkPosition checks the format and the revision that a query read. floor is what had been heard before it began.
func (s *Store) checkPosition(format int, revision, floor int64) error {
	if format != s.layout.format {
		return s.formatChanged(format)
	}
	if revision < floor {
		return s.rewound(floor)
	}
	if broken := s.broken.Load(); broken != nil {
		return *broken
	}
	return nil
}

func (s *Store) rewound(lost int64) error {
	return s.breakDown("the store has lost writes",
		fmt.Errorf("its log has gone back to before revision %d, as after a restore; restart this server", lost))
}

// breakDown makes the store refuse all work from now on, and returns the error that it gives.
func (s *Store) breakDown(headline string, cause error) error {
	err := fmt.Errorf("%w: %w", store.ErrUnavailable, cause)
	if s.broken.CompareAndSwap(nil, &err) {
		s.log.Error(headline, "database", s.name, "error", err)
		close(s.brokenSignal)
	}
	return err
}

// background runs work until Close. A panic would end the program that embeds the server, so it breaks the store instead.
func (s *Store) background(work func()) {
	s.running.Go(func() {
		err := panics.Catch(func() error {
			work()
			return nil
		})
		if err != nil {
			s.log.Error("panic in the store", "panic", err)
			failure := errors.New("its background work has failed; restart this server")
			_ = s.breakDown("the store has stopped", failure) // later calls return it
			s.stop()
		}
	})
}

package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/store"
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
	next := &landmark{record.Revision, record.Time.UnixNano()}
	for known := s.landmark.Load(); known == nil || known.revision < next.revision; known = s.landmark.Load() {
		s.landmark.CompareAndSwap(known, next)
	}
}

// recognize checks that a new session finds the same log as the earlier ones. The
// revision alone cannot tell, as other servers may have written past it since.
func (s *Store) recognize(ctx context.Context, conn *pgx.Conn) error {
	mark := s.landmark.Load()
	if mark == nil {
		return nil
	}
	var same bool
	err := conn.QueryRow(ctx, `SELECT coalesce((SELECT time = $2 FROM coracle_log WHERE revision = $1), compacted >= $1) FROM coracle_position`,
		mark.revision, mark.time).Scan(&same)
	if err == nil && !same {
		err = s.rewound(mark.revision)
	}
	return err
}

// saw takes note of the revision that a query read. floor is what had been heard before the query began.
func (s *Store) saw(revision, floor int64) error {
	if revision < floor {
		return s.rewound(floor)
	}
	if broken := s.broken.Load(); broken != nil {
		return *broken
	}
	s.hear(revision)
	return nil
}

func (s *Store) rewound(lost int64) error {
	err := fmt.Errorf("%s: %w: its log has gone back to before revision %d, as after a restore; restart this server", s.name, store.ErrUnavailable, lost)
	if s.broken.CompareAndSwap(nil, &err) {
		s.log.Error("the store has lost writes", "error", err)
		close(s.brokenSignal)
	}
	return err
}

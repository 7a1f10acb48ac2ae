package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/coracle/coracle/internal/storage/store"
)

type positionAnswer struct {
	position store.Position
	err      error
}

// Position implements store.Store. Callers share queries, but never one that began before their call.
func (s *Store) Position(ctx context.Context) (store.Position, error) {
	answer := make(chan positionAnswer, 1)
	select {
	case s.asks <- answer:
	case <-s.stopped:
		return store.Position{}, store.ErrUnavailable
	case <-ctx.Done():
		return store.Position{}, ctx.Err()
	}
	select {
	case got := <-answer:
		return got.position, got.err
	case <-ctx.Done():
		return store.Position{}, ctx.Err()
	}
}

// announce has the position read, without waiting for it, unless the revision is known by then. Only listen calls it.
func (s *Store) announce(revision int64) {
	if revision <= s.Heard() {
		return
	}
	select {
	case earlier := <-s.announced:
		revision = max(revision, earlier)
	default:
	}
	s.announced <- revision
}

func (s *Store) answerPositions(ctx context.Context) {
	for {
		var waiting []chan positionAnswer
		select {
		case first := <-s.asks:
			waiting = s.gather(append(waiting, first))
		case revision := <-s.announced:
			if revision <= s.Heard() {
				continue
			}
			waiting = s.gather(nil)
		case <-ctx.Done():
			return
		}
		var answer positionAnswer
		answer.err = s.attempt(ctx, answerTimeout, func(ctx context.Context) error {
			return s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) (err error) {
				answer.position, err = s.readPosition(ctx, conn.Conn())
				return err
			})
		})
		if answer.err != nil {
			waiting = s.gather(waiting) // those who came meanwhile need not wait for a failure of their own
		}
		for _, each := range waiting {
			each <- answer
		}
	}
}

// readPosition returns a position that neither a commit in doubt nor a failover can contradict.
func (s *Store) readPosition(ctx context.Context, conn *pgx.Conn) (position store.Position, err error) {
	if err := s.settleDoubt(ctx, conn); err != nil {
		return position, err
	}
	var format int
	var synchronous bool
	var started time.Time
	var sealing []byte
	floor := s.Heard()
	err = conn.QueryRow(ctx, `
		SELECT format, latest, window_start, pg_postmaster_start_time(), `+isSynchronous+`, `+s.layout.storedSealing()+`
		FROM `+s.layout.position+` p`).
		Scan(&format, &position.Revision, &position.Compacted, &started, &synchronous, &sealing)
	if err != nil {
		return position, err
	}
	s.replication.synchronous.Store(synchronous)
	if err := s.checkPosition(format, position.Revision, floor); err != nil {
		return position, err
	}
	if _, err := s.sealer(sealing); err != nil {
		return position, err
	}
	trusted := s.replication.trusted.Load() == started.UnixMicro()
	if synchronous && (!trusted || position.Revision > s.Heard()) {
		if err := s.awaitStandby(ctx, conn); err != nil {
			return position, err
		}
	}
	if !trusted {
		if err := s.markRevision(ctx, conn, position.Revision); err != nil {
			return position, err
		}
		s.replication.trusted.Store(started.UnixMicro())
	}
	s.hear(position.Revision)
	return position, nil
}

// settleDoubt waits for the end of any transaction whose commit had an unknown outcome, as that holds the lock
// on the log until then. Otherwise a read could miss a write that is about to appear.
func (s *Store) settleDoubt(ctx context.Context, conn *pgx.Conn) error {
	if !s.inDoubt.Swap(false) {
		return nil
	}
	_, err := conn.Exec(ctx, `BEGIN READ WRITE; SELECT FROM coracle_position FOR SHARE; ROLLBACK`)
	if err != nil {
		s.inDoubt.Store(true)
	}
	return err
}

func (s *Store) gather(waiting []chan positionAnswer) []chan positionAnswer {
	for {
		select {
		case next := <-s.asks:
			waiting = append(waiting, next)
		default:
			return waiting
		}
	}
}

func (s *Store) hear(revision int64) {
	for known := s.heard.Load(); revision > known; known = s.heard.Load() {
		if s.heard.CompareAndSwap(known, revision) {
			s.changed.Raise()
		}
	}
}

// Heard implements store.Store.
func (s *Store) Heard() int64 { return s.heard.Load() }

// Changed implements store.Store.
func (s *Store) Changed() <-chan struct{} { return s.changed.Next() }

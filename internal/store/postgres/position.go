package postgres

import (
	"context"

	"github.com/coracle/coracle/internal/store"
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

func (s *Store) answerPositions(ctx context.Context) {
	for {
		var waiting []chan positionAnswer
		select {
		case first := <-s.asks:
			waiting = s.gather(append(waiting, first))
		case <-ctx.Done():
			return
		}
		var answer positionAnswer
		answer.err = s.attempt(ctx, answerTimeout, func(ctx context.Context) error {
			floor, p := s.Heard(), &answer.position
			if err := s.pool.QueryRow(ctx, `SELECT revision, compacted FROM coracle_position`).Scan(&p.Revision, &p.Compacted); err != nil {
				return err
			}
			return s.saw(p.Revision, floor)
		})
		if answer.err != nil {
			waiting = s.gather(waiting) // those who came meanwhile need not wait for a failure of their own
		}
		for _, each := range waiting {
			each <- answer
		}
	}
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

package controller

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/coracle/coracle/internal/panics"
)

// rescan searches the store for the keys that a queue has dropped. It remembers only the earliest of their revisions.
type rescan struct {
	runner *runner
	job    job
	scan   func(ctx context.Context, after int64) error

	mu sync.Mutex
	// after is math.MaxInt64 while there is nothing to find.
	after int64
	// paced is set if the scans have to pause, as they would find the same keys again at once.
	paced bool
}

// shortestPoll is the least time between two scans for keys that have no room to sleep.
const shortestPoll = time.Second

func newRescan(r *runner, purpose string, scan func(context.Context, int64) error) *rescan {
	s := &rescan{runner: r, scan: scan, after: math.MaxInt64}
	s.job = newJob(r, "find the unfinished work to "+purpose, s.run)
	return s
}

// now scans the objects changed after a revision as soon as it can.
func (s *rescan) now(after int64) {
	s.extend(after)
	s.job.trigger()
}

// later does so after a pause. It is for keys that are likely to be dropped again.
func (s *rescan) later(after int64) {
	s.extend(after)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.paced {
		s.paced = true
		s.job.triggerAfter(shortestPoll)
	}
}

func (s *rescan) extend(after int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.after = min(s.after, max(after, 0))
}

func (s *rescan) run(ctx context.Context) (result, error) {
	s.mu.Lock()
	after, paced := s.after, s.paced
	s.after = math.MaxInt64
	s.paced = paced && after != math.MaxInt64
	s.mu.Unlock()
	if after == math.MaxInt64 {
		return result{}, nil
	}

	began := s.runner.clock.Now()
	err := panics.Catch(func() error { return s.scan(ctx, after) })
	if err != nil {
		s.extend(after)
	}
	if !paced {
		return result{}, err
	}
	return result{after: max(shortestPoll, s.runner.restAfter(began))}, err
}

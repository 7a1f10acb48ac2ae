package controller

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/coracle/coracle/internal/panics"
	"github.com/coracle/coracle/internal/storage/store"
)

// removalSifter finds the owners among the objects that are deleted. Most own nothing, so one query asks for many.
type removalSifter struct {
	job       job
	store     ownership
	abandoned *queue[store.Removal]

	mu      sync.Mutex
	pending []store.Removal
}

func newRemovalSifter(r *runner, relations ownership, abandoned *queue[store.Removal]) *removalSifter {
	s := &removalSifter{store: relations, abandoned: abandoned}
	s.job = newJob(r, "find the owners among removed objects", s.run)
	return s
}

// add notes a removal. If too many are pending, it leaves them to a scan of the store's own list of deleted owners.
func (s *removalSifter) add(gone store.Removal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pending) == queueCapacity {
		s.pending = nil
		s.abandoned.resync()
	}
	s.pending = append(s.pending, gone)
	if len(s.pending) == 1 {
		s.job.trigger()
	}
}

func (s *removalSifter) run(ctx context.Context) (result, error) {
	s.mu.Lock()
	removed := s.pending
	s.pending = nil
	s.mu.Unlock()
	if len(removed) == 0 {
		return result{}, nil
	}
	err := panics.Catch(func() error { return s.sift(ctx, removed) })
	if err != nil {
		s.abandoned.resync()
	}
	return result{}, err
}

func (s *removalSifter) sift(ctx context.Context, removed []store.Removal) error {
	causes := make(map[string]string, len(removed))
	for _, gone := range removed {
		causes[gone.UID] = gone.Cause
	}
	owners, err := s.store.Owners(ctx, slices.Collect(maps.Keys(causes)))
	for _, uid := range owners {
		s.abandoned.add(store.Removal{UID: uid, Cause: causes[uid]}, 0)
	}
	return err
}

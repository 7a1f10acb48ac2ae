package memory

import (
	"context"
	"slices"

	"github.com/coracle/coracle/internal/storage/store"
)

// Position implements store.Store.
func (s *Store) Position(context.Context) (store.Position, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.position, nil
}

// Heard implements store.Store.
func (s *Store) Heard() int64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.position.Revision
}

// Changed implements store.Store.
func (s *Store) Changed() <-chan struct{} { return s.changed.Next() }

func (o *object) matches(filter store.Filter) bool {
	switch {
	case filter.Owned:
		return len(o.owners) > 0
	case filter.Terminating:
		return o.Terminating
	default:
		return !o.expires.IsZero() && !o.expires.After(filter.ExpiredAt)
	}
}

// Owners implements store.Store.
func (s *Store) Owners(_ context.Context, uids []string) ([]string, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(uids), func(uid string) bool { return len(s.owned[uid]) == 0 }), nil
}

// Claimants implements store.Store.
func (s *Store) Claimants(_ context.Context, claims ...string) (map[string]store.Key, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	holders := map[string]store.Key{}
	for _, claim := range claims {
		if key, held := s.claims[claim]; held {
			holders[claim] = key
		}
	}
	return holders, nil
}

// Reach implements store.Store.
func (s *Store) Reach(context.Context) (store.Reach, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.reach, nil
}

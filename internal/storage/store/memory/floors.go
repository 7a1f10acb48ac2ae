package memory

import (
	"context"

	"github.com/coracle/coracle/internal/storage/store"
)

// Floors implements store.Store.
func (s *Store) Floors(context.Context) (store.Floors, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	floors := store.Floors{Known: make(map[store.Collection]int64, len(s.collections)), Others: s.floor}
	for name, c := range s.collections {
		floors.Known[name] = c.floor
	}
	return floors, nil
}

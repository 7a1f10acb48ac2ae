package sqlite

import (
	"context"

	"github.com/coracle/coracle/internal/storage/store"
)

// Floors implements store.Store.
func (s *Store) Floors(ctx context.Context) (floors store.Floors, err error) {
	err = s.read(ctx, func(tx *transaction) {
		floors = store.Floors{Known: tx.knownFloors(), Others: tx.extent(s.layout).floor}
	})
	return floors, err
}

func (tx *transaction) knownFloors() map[store.Collection]int64 {
	floors := map[store.Collection]int64{}
	for r := range tx.rows(`SELECT resource, definition, floor FROM collections`) {
		name := store.Collection{Resource: r.text(), Definition: r.text()}
		floors[name] = r.integer()
	}
	return floors
}

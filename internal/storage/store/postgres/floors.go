package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// Floors implements store.Store.
func (s *Store) Floors(ctx context.Context) (floors store.Floors, err error) {
	err = s.read(ctx, func(batch *pgx.Batch) {
		floors.Known = queueKnownFloors(batch)
		batch.Queue(`SELECT floor FROM coracle_position`).QueryRow(scanInto(&floors.Others))
	})
	return floors, err
}

// queueKnownFloors returns a map that is filled when the batch runs.
func queueKnownFloors(batch *pgx.Batch) map[store.Collection]int64 {
	floors := map[store.Collection]int64{}
	batch.Queue(`SELECT resource, definition, floor FROM coracle_collections`).Query(func(rows pgx.Rows) error {
		var collection store.Collection
		var floor int64
		_, err := pgx.ForEachRow(rows, []any{&collection.Resource, &collection.Definition, &floor}, func() error {
			floors[collection] = floor
			return nil
		})
		return err
	})
	return floors
}

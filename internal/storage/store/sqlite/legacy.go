package sqlite

import (
	"context"
	"math"

	"github.com/coracle/coracle/internal/storage/store"
)

// Load implements store.Store.
func (s *Store) Load(ctx context.Context, collection store.Collection) (records []store.Record, revision int64, err error) {
	err = s.read(ctx, func(tx *transaction) {
		revision = tx.extent(s.layout).Revision
		v := s.view(tx, collection, revision)
		for r := range tx.rows(`SELECT path FROM objects WHERE collection = ?`, v.id) {
			if record := v.object(r.text()); record != nil {
				records = append(records, *record)
			}
		}
	})
	store.LogLost(s.log, records)
	return records, revision, err
}

// Collections implements store.Store.
func (s *Store) Collections(ctx context.Context) ([]store.Collection, error) {
	return s.CollectionsIn(ctx, "")
}

// Find implements store.Store.
func (s *Store) Find(ctx context.Context, filter store.Filter) (keys []store.Key, err error) {
	if filter.Namespace == "" {
		matches, err := s.Search(ctx, filter, 0, math.MaxInt)
		for _, match := range matches {
			keys = append(keys, match.Key)
		}
		return keys, err
	}
	paths := spanOf(store.Query{Namespace: filter.Namespace})
	err = s.read(ctx, func(tx *transaction) {
		for r := range tx.rows(selectMatches+`collections CROSS JOIN objects ON collection = id
			WHERE path >= ? AND path < ?`, paths.from, paths.end) {
			keys = append(keys, r.key())
		}
	})
	return keys, err
}

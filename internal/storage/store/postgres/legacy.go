package postgres

import (
	"context"
	"errors"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// Load implements store.Store.
func (s *Store) Load(ctx context.Context, collection store.Collection) ([]store.Record, int64, error) {
	for {
		position, err := s.Position(ctx)
		if err != nil {
			return nil, 0, err
		}
		records, err := s.loadAt(ctx, store.Query{Collection: collection, Revision: position.Revision, Limit: 2000})
		if !errors.Is(err, store.ErrCompacted) {
			return records, position.Revision, err
		}
	}
}

func (s *Store) loadAt(ctx context.Context, query store.Query) (records []store.Record, err error) {
	for {
		page, err := s.Range(ctx, query)
		records = append(records, page.Records...)
		if err != nil || page.Next == "" {
			return records, err
		}
		query.From = page.Next
	}
}

// Collections implements store.Store.
func (s *Store) Collections(ctx context.Context) ([]store.Collection, error) {
	return s.CollectionsIn(ctx, "")
}

// Find implements store.Store.
func (s *Store) Find(ctx context.Context, filter store.Filter) (keys []store.Key, err error) {
	if filter.Namespace != "" {
		prefix := store.Path(filter.Namespace, "")
		return query(ctx, s, func(row pgx.CollectableRow) (store.Key, error) { return scanKey(row) }, `
			SELECT `+keyColumns+` FROM coracle_collections c, LATERAL (
				SELECT path, split FROM coracle_objects WHERE collection = c.id AND key >= $1 AND key < $2 AND split = $3 OFFSET 0
			) o`, []byte(prefix[:min(len(prefix), keyPrefix)]), keyAfterPrefix(prefix), len(filter.Namespace))
	}
	matches, err := s.Search(ctx, filter, 0, math.MaxInt32)
	for _, match := range matches {
		keys = append(keys, match.Key)
	}
	return keys, err
}

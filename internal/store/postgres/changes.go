package postgres

import (
	"context"
	"errors"
	"slices"

	"github.com/coracle/coracle/internal/store"
)

// Changes implements store.Store.
func (s *Store) Changes(ctx context.Context, span store.Span) ([]store.Record, error) {
	var limit *int // none, to PostgreSQL
	if span.Limit > 0 {
		limit = &span.Limit
	}
	var records, earlier []store.Record
	queries := []recordQuery{{&records, `SELECT * FROM coracle_log WHERE revision > $1 AND revision <= $2 ORDER BY revision LIMIT $3`, []any{span.After, span.Through, limit}}}
	if c := span.Collection; c != nil {
		// The concatenation keeps the planner off the index by key, which would read the resource's whole log.
		const stretch = ` FROM coracle_log WHERE revision > $1 AND revision <= $2 AND resource || '' = $4 AND definition = $5 ORDER BY revision LIMIT $3`
		args := []any{span.After, span.Through, limit, c.Resource, c.Definition}
		queries = []recordQuery{{&records, `SELECT *` + stretch, args}, {&earlier, `
			SELECT * FROM coracle_log WHERE revision = ANY (ARRAY(
				SELECT revision FROM coracle_replaced WHERE revision <= $1 AND successor = ANY (ARRAY(SELECT revision` + stretch + `))))`, args}}
	}
	switch position, err := s.snapshot(ctx, workTimeout, queries...); {
	case err != nil:
		return nil, err
	case span.After < position.Compacted:
		return nil, store.ErrCompacted
	case span.Collection != nil && !store.LinkPrevious(records, earlier):
		return nil, errors.New(s.name + ": a record within the watch window is missing")
	}
	return records, nil
}

// History implements store.Store.
func (s *Store) History(ctx context.Context, q store.HistoryQuery) ([]store.Record, error) {
	// Comparing rows keeps the planner off the index by revision, which would read the whole log.
	records, err := query(ctx, s, scanRecords, `
		SELECT * FROM coracle_log WHERE resource = $1 AND namespace = $2 AND sha256(name) >= sha256($3) AND (sha256(name), revision) <= (sha256($3), $4)
		ORDER BY sha256(name) DESC, revision DESC LIMIT $5`,
		q.Resource, []byte(q.Namespace), []byte(q.Name), q.Through, q.Limit)
	slices.Reverse(records)
	return records, err
}

// Caused implements store.Store.
func (s *Store) Caused(ctx context.Context, cause string, after int64, limit int) ([]store.Record, error) {
	return query(ctx, s, scanRecords, `SELECT * FROM coracle_log WHERE cause <> '' AND cause = $1 AND revision > $2 ORDER BY revision LIMIT $3`, cause, after, limit)
}

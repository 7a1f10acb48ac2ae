package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/coracle/coracle/internal/storage/store"
)

// bounded returns a query for the revisions of the first candidates, in the given direction, up to store.ReadBytes.
// The candidates are revisions with sizes. PostgreSQL knows the length of a value without fetching it from TOAST.
func bounded(candidates, direction string) string {
	return fmt.Sprintf(`
		SELECT revision FROM (SELECT revision, sum(size) OVER (ORDER BY revision %s) - size AS earlier FROM (%s) candidates) sized
		WHERE earlier < %d`, direction, candidates, store.ReadBytes)
}

// recordsAt returns a query for the records whose revisions another query gives, in order.
func recordsAt(revisions string) string {
	return `SELECT * FROM coracle_log WHERE revision = ANY (ARRAY(` + revisions + `)) ORDER BY revision`
}

// Changes implements store.Store.
func (s *Store) Changes(ctx context.Context, span store.Span) ([]store.Record, error) {
	var limit *int // none, to PostgreSQL
	if span.Limit > 0 {
		limit = &span.Limit
	}
	var records, earlier []store.Record
	stretch := bounded(`
		SELECT revision, octet_length(value) AS size FROM coracle_log WHERE revision > $1 AND revision <= $2 ORDER BY revision LIMIT $3`, "ASC")
	queries := []recordQuery{{&records, recordsAt(stretch), []any{span.After, span.Through, limit}}}
	if c := span.Collection; c != nil {
		// The concatenation keeps the planner off the index by key, which would read the resource's whole log.
		stretch = bounded(`
			SELECT revision, octet_length(value) + coalesce((SELECT size FROM coracle_replaced WHERE successor = l.revision), 0) AS size
			FROM coracle_log l WHERE revision > $1 AND revision <= $2 AND resource || '' = $4 AND definition = $5 ORDER BY revision LIMIT $3`, "ASC")
		replaced := `SELECT revision FROM coracle_replaced WHERE revision <= $1 AND successor = ANY (ARRAY(` + stretch + `))`
		args := []any{span.After, span.Through, limit, c.Resource, c.Definition}
		queries = []recordQuery{{&records, recordsAt(stretch), args}, {&earlier, recordsAt(replaced), args}}
	}
	switch position, err := s.snapshot(ctx, workTimeout, queries...); {
	case err != nil:
		return nil, err
	case span.After < position.Compacted:
		return nil, store.ErrCompacted
	case span.Collection != nil && !store.LinkPrevious(records, earlier):
		return nil, errors.New("a record within the watch window is missing")
	}
	store.LogDamage(s.log, records)
	return records, nil
}

// History implements store.Store.
func (s *Store) History(ctx context.Context, q store.HistoryQuery) ([]store.Record, error) {
	// Comparing rows keeps the planner off the index by revision, which would read the whole log.
	records, err := query(ctx, s, scanRecords, recordsAt(bounded(`
		SELECT revision, octet_length(value) AS size FROM coracle_log
		WHERE resource = $1 AND namespace = $2 AND sha256(name) >= sha256($3) AND (sha256(name), revision) <= (sha256($3), $4)
		ORDER BY sha256(name) DESC, revision DESC LIMIT $5`, "DESC")),
		q.Resource, []byte(q.Namespace), []byte(q.Name), q.Through, q.Limit)
	store.LogDamage(s.log, records)
	return records, err
}

// Caused implements store.Store.
func (s *Store) Caused(ctx context.Context, cause string, after int64, limit int) ([]store.Record, error) {
	records, err := query(ctx, s, scanRecords, recordsAt(bounded(`
		SELECT revision, octet_length(value) AS size FROM coracle_log
		WHERE cause <> '' AND cause = $1 AND revision > $2 ORDER BY revision LIMIT $3`, "ASC")), cause, after, limit)
	store.LogDamage(s.log, records)
	return records, err
}

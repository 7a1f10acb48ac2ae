package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/coracle/coracle/internal/store"
)

// Changes implements store.Store.
func (s *Store) Changes(ctx context.Context, span store.Span) ([]store.Record, error) {
	limit := span.Limit
	if limit <= 0 {
		limit = -1 // none, to SQLite
	}
	var records []store.Record
	err := s.snapshot(ctx, func(tx *sql.Tx, position store.Position) (err error) {
		if span.After < position.Compacted {
			return store.ErrCompacted
		}
		if span.Collection == nil {
			records, err = readRecords(ctx, tx, `SELECT * FROM log WHERE revision > ? AND revision <= ? ORDER BY revision LIMIT ?`,
				span.After, span.Through, limit)
			return err
		}
		// The plus keeps SQLite off the index by key, which would read the resource's whole log.
		records, err = readRecords(ctx, tx, `
			SELECT * FROM log WHERE revision > ? AND revision <= ? AND +resource = ? AND definition = ? ORDER BY revision LIMIT ?`,
			span.After, span.Through, span.Collection.Resource, span.Collection.Definition, limit)
		if err != nil || len(records) == 0 {
			return err
		}
		return linkPrevious(ctx, tx, records)
	})
	return records, err
}

// linkPrevious fills in Previous for consecutive records of one collection.
func linkPrevious(ctx context.Context, tx *sql.Tx, records []store.Record) error {
	first, last := records[0], records[len(records)-1]
	earlier, err := readRecords(ctx, tx, `
		SELECT log.* FROM replaced CROSS JOIN log USING (revision)
		WHERE successor BETWEEN ?1 AND ?2 AND replaced.resource = ?3 AND replaced.revision < ?1`,
		first.Revision, last.Revision, first.Resource)
	if err == nil && !store.LinkPrevious(records, earlier) {
		err = fmt.Errorf("%w: a record within the watch window is missing", ErrDamaged)
	}
	return err
}

// History implements store.Store.
func (s *Store) History(ctx context.Context, query store.HistoryQuery) ([]store.Record, error) {
	records, err := readRecords(ctx, s.reads, `
		SELECT * FROM log INDEXED BY log_by_key WHERE resource = ? AND namespace = ? AND name = ? AND revision <= ? ORDER BY revision DESC LIMIT ?`,
		query.Resource, query.Namespace, query.Name, query.Through, query.Limit)
	slices.Reverse(records)
	return records, s.explain(err)
}

// Caused implements store.Store.
func (s *Store) Caused(ctx context.Context, cause string, after int64, limit int) ([]store.Record, error) {
	records, err := readRecords(ctx, s.reads, `
		SELECT * FROM log INDEXED BY log_by_cause WHERE cause != '' AND cause = ? AND revision > ? ORDER BY revision LIMIT ?`, cause, after, limit)
	return records, s.explain(err)
}

package sqlite

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/coracle/coracle/internal/storage/store"
)

// bounded returns a query for the records of the first candidates, in the given direction, up to store.ReadBytes.
// The candidates are revisions with sizes. SQLite takes the length of a blob from its header, and reads no content.
func bounded(candidates, direction string) string {
	return fmt.Sprintf(`
		SELECT * FROM log WHERE revision IN (
			SELECT revision FROM (SELECT revision, sum(size) OVER (ORDER BY revision %s) - size AS earlier FROM (%s))
			WHERE earlier < %d
		) ORDER BY revision`, direction, candidates, store.ReadBytes)
}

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
			records, err = readRecords(ctx, tx, bounded(`
				SELECT revision, length(value) AS size FROM log WHERE revision > ? AND revision <= ? ORDER BY revision LIMIT ?`, "ASC"),
				span.After, span.Through, limit)
			return err
		}
		// The plus keeps SQLite off the index by key, which would read the resource's whole log.
		records, err = readRecords(ctx, tx, bounded(`
			SELECT revision, length(value) + coalesce((SELECT size FROM replaced WHERE successor = log.revision), 0) AS size
			FROM log WHERE revision > ? AND revision <= ? AND +resource = ? AND definition = ? ORDER BY revision LIMIT ?`, "ASC"),
			span.After, span.Through, span.Collection.Resource, span.Collection.Definition, limit)
		if err != nil || len(records) == 0 {
			return err
		}
		return linkPrevious(ctx, tx, records)
	})
	store.LogDamage(s.log, records)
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
	records, err := readRecords(ctx, s.reads, bounded(`
		SELECT revision, length(value) AS size FROM log INDEXED BY log_by_key
		WHERE resource = ? AND namespace = ? AND name = ? AND revision <= ? ORDER BY revision DESC LIMIT ?`, "DESC"),
		query.Resource, query.Namespace, query.Name, query.Through, query.Limit)
	store.LogDamage(s.log, records)
	return records, s.explain(err)
}

// Caused implements store.Store.
func (s *Store) Caused(ctx context.Context, cause string, after int64, limit int) ([]store.Record, error) {
	records, err := readRecords(ctx, s.reads, bounded(`
		SELECT revision, length(value) AS size FROM log INDEXED BY log_by_cause
		WHERE cause != '' AND cause = ? AND revision > ? ORDER BY revision LIMIT ?`, "ASC"), cause, after, limit)
	store.LogDamage(s.log, records)
	return records, s.explain(err)
}

package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/coracle/coracle/internal/storage/store"
)

// Changes implements store.Store.
func (s *Store) Changes(ctx context.Context, span store.Span) (records []store.Record, err error) {
	err = s.read(ctx, func(tx *transaction) {
		if span.Collection != nil {
			records = s.view(tx, *span.Collection, span.After).changes(span)
			return
		}
		if span.After < tx.extent(s.layout).Compacted {
			tx.fail(store.ErrCompacted)
		}
		records = tx.firstRecords(span.Limit, `SELECT `+recordColumns+` FROM log`+withCollection+`
			WHERE revision > ? AND revision <= ? ORDER BY revision`, span.After, span.Through)
	})
	return s.logged(records, err)
}

// logged logs the damage in the result of a read of the log, and passes it on.
func (s *Store) logged(records []store.Record, err error) ([]store.Record, error) {
	if err != nil {
		return nil, err
	}
	store.LogDamage(s.log, records)
	return records, nil
}

// firstRecords reads records up to store.ReadBytes, and up to the limit if that is positive.
func (tx *transaction) firstRecords(limit int, query string, args ...any) (records []store.Record) {
	size := 0
	for r := range tx.rows(query, args...) {
		record, _ := tx.readRecord(r)
		records = append(records, record)
		size += len(record.Value)
		if len(records) == limit || size >= store.ReadBytes {
			break
		}
	}
	return records
}

// changes reads the collection's records in a span, each with the one that it replaced.
func (v *view) changes(span store.Span) (records []store.Record) {
	// The plus keeps SQLite off the index by path, which would read the collection's whole log.
	const query = `SELECT ` + recordColumns + `, coalesce(replaced.revision, 0)
		FROM log` + withCollection + `LEFT JOIN replaced ON successor = log.revision
		WHERE log.revision > ? AND log.revision <= ? AND +log.collection = ? ORDER BY log.revision`
	size := 0
	for r := range v.rows(query, span.After, min(span.Through, v.lastChange), v.id) {
		record, _ := v.readRecord(r)
		if replaced := r.integer(); record.Op != store.Created {
			record.Previous = v.previous(records, replaced)
			size += len(record.Previous.Value)
		}
		records = append(records, record)
		size += len(record.Value)
		if len(records) == span.Limit || size >= store.ReadBytes {
			break
		}
	}
	return records
}

// previous returns the record of a revision. If that is among those already read, the two share their value.
func (v *view) previous(read []store.Record, revision int64) *store.Record {
	i, found := slices.BinarySearchFunc(read, revision, func(r store.Record, revision int64) int {
		return cmp.Compare(r.Revision, revision)
	})
	if found {
		record := read[i]
		record.Previous = nil
		return &record
	}
	earlier, found := v.recordAt(v.layout, revision)
	if !found {
		v.fail(fmt.Errorf("%w: a record within the watch window is missing", ErrDamaged))
	}
	return &earlier.Record
}

// History implements store.Store.
func (s *Store) History(ctx context.Context, query store.HistoryQuery) (records []store.Record, err error) {
	err = s.read(ctx, func(tx *transaction) {
		size := 0
		for _, revision := range slices.Backward(tx.latestRevisions(query)) {
			if size >= store.ReadBytes {
				break
			}
			listed := store.Row{Record: store.Record{Revision: revision}}
			listed.Resource, listed.Namespace, listed.Name = query.Resource, query.Namespace, query.Name
			tx.salvage(s.layout, &listed)
			// Another key has the same path if a name holds a slash.
			if listed.Namespace == query.Namespace {
				records = append(records, listed.Record)
				size += len(listed.Value)
			}
		}
	})
	slices.Reverse(records)
	return s.logged(records, err)
}

// latestRevisions returns the revisions of a query's records, in order.
// It asks for each definition apart, as one query for all would sort every revision of the name.
func (tx *transaction) latestRevisions(query store.HistoryQuery) (revisions []int64) {
	// More records than this would hardly fit in store.ReadBytes.
	const most = 1 << 14
	limit, path := min(max(query.Limit, 0), most), store.Path(query.Namespace, query.Name)
	for collection := range tx.rows(`SELECT id FROM collections WHERE resource = ?`, query.Resource) {
		for r := range tx.rows(`SELECT revision FROM log INDEXED BY log_by_path
			WHERE collection = ? AND path = ? AND revision <= ? ORDER BY revision DESC LIMIT +?`,
			collection.integer(), path, query.Through, int64(limit)) {
			revisions = append(revisions, r.integer())
		}
		slices.Sort(revisions)
		revisions = revisions[max(0, len(revisions)-limit):]
	}
	return revisions
}

// Caused implements store.Store.
func (s *Store) Caused(ctx context.Context, cause string, after int64, limit int) (records []store.Record, err error) {
	err = s.read(ctx, func(tx *transaction) {
		records = tx.firstRecords(limit, `SELECT `+recordColumns+` FROM log INDEXED BY log_by_cause`+withCollection+`
			WHERE cause != '' AND cause = ? AND revision > ? ORDER BY revision`, cause, after)
	})
	return s.logged(records, err)
}

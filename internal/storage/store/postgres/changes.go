package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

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
func (s *Store) recordsAt(revisions string) string {
	return `SELECT ` + recordColumns + ` FROM ` + s.layout.log + ` l
		WHERE revision = ANY (ARRAY(` + revisions + `)) ORDER BY revision`
}

// changesBetween returns the end of a query for the changes to the collection of collectionID, after
// one revision and through another, in order. Comparing rows keeps the planner off the primary key.
func changesBetween(after, through string) string {
	return `coracle_log l
		WHERE op > 0 AND (collection, revision) > (` + collectionID + `, ` + after + `)
			AND (collection, revision) <= (` + collectionID + `, ` + through + `)
		ORDER BY collection, revision`
}

// Changes implements store.Store.
func (s *Store) Changes(ctx context.Context, span store.Span) ([]store.Record, error) {
	var records, earlier []store.Record
	var collection store.Collection
	if span.Collection != nil {
		collection = *span.Collection
	}
	after, err := s.readUnconfirmed(ctx, collection, func(batch *pgx.Batch) {
		s.queueChanges(batch, span, &records, &earlier)
	})
	if err != nil {
		return nil, err
	}
	if len(records) > 0 {
		s.handOut(&records[len(records)-1])
	}
	if err := s.confirm(ctx, after.Revision); err != nil {
		return nil, err
	}
	switch {
	case span.Collection == nil && span.After < after.Compacted, span.Collection != nil && span.After < after.floor:
		return nil, store.ErrCompacted
	case span.Collection != nil && !store.LinkPrevious(records, earlier):
		return nil, errors.New("a record within the watch window is missing")
	}
	store.LogDamage(s.log, records)
	return records, nil
}

// queueChanges reads the records of a span and, if it has a collection, the earlier ones that they replace.
func (s *Store) queueChanges(batch *pgx.Batch, span store.Span, records, earlier *[]store.Record) {
	var limit *int // none, to PostgreSQL
	if span.Limit > 0 {
		limit = &span.Limit
	}
	if span.Collection == nil {
		stretch := bounded(`
			SELECT revision, octet_length(value) AS size FROM coracle_log
			WHERE revision > $1 AND revision <= $2 ORDER BY revision LIMIT $3`, "ASC")
		batch.Queue(s.recordsAt(stretch), span.After, span.Through, limit).Query(collectInto(records, s.scanRecord))
		return
	}
	stretch := bounded(`
		SELECT revision,
			octet_length(value) + coalesce((SELECT size FROM coracle_replaced WHERE successor = l.revision), 0) AS size
		FROM `+changesBetween("$3", "$4")+` LIMIT $5`, "ASC")
	replaced := `SELECT revision FROM coracle_replaced WHERE revision <= $3 AND successor = ANY (ARRAY(` + stretch + `))`
	args := []any{span.Collection.Resource, span.Collection.Definition, span.After, span.Through, limit}
	batch.Queue(s.recordsAt(stretch), args...).Query(collectInto(records, s.scanRecord))
	batch.Queue(s.recordsAt(replaced), args...).Query(collectInto(earlier, s.scanRecord))
}

// versionsOf returns the end of a query for the records of one object up to a revision, the latest first.
// An equality for the key would let the planner take the order from the primary key, and read the whole log.
func versionsOf(collection, key, through string) string {
	return `coracle_log
		WHERE split >= 0 AND collection = ` + collection + ` AND key >= ` + key + ` AND key <= ` + key + `
			AND revision <= ` + through + `
		ORDER BY key, revision DESC`
}

// History implements store.Store.
func (s *Store) History(ctx context.Context, q store.HistoryQuery) ([]store.Record, error) {
	records, err := query(ctx, s, s.scanRecord, s.recordsAt(bounded(`
		SELECT versions.* FROM coracle_collections c, LATERAL (
			SELECT revision, split, octet_length(value) AS size FROM `+versionsOf("c.id", "$2", "$4")+` LIMIT $5
		) versions
		WHERE c.resource = $1 AND versions.split = $3 ORDER BY revision DESC LIMIT $5`, "DESC")),
		q.Resource, keyOf(store.Path(q.Namespace, q.Name)), len(q.Namespace), q.Through, q.Limit)
	store.LogDamage(s.log, records)
	return records, err
}

// Caused implements store.Store.
func (s *Store) Caused(ctx context.Context, cause string, after int64, limit int) ([]store.Record, error) {
	records, err := query(ctx, s, s.scanRecord, s.recordsAt(bounded(`
		SELECT revision, octet_length(value) AS size FROM coracle_log
		WHERE cause <> '' AND cause = $1 AND revision > $2 ORDER BY revision LIMIT $3`, "ASC")), cause, after, limit)
	store.LogDamage(s.log, records)
	return records, err
}

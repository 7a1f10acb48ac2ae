package postgres

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// mostTerms is how many of a query's terms are compared to find the rarest.
const mostTerms = 16

// versions are objects as they were at a revision. sizes has the stored size of each, with its path.
type versions struct {
	records []store.Record
	sizes   []int64
}

// Get implements store.Index.
func (s *Store) Get(ctx context.Context, key store.Key, revision int64) (*store.Record, error) {
	found, err := s.readVersions(ctx, s.queries.one, key.Collection, revision, 1, keyOf(pathOf(key)))
	if err != nil || len(found.records) == 0 || found.records[0].Key != key {
		return nil, err
	}
	return &found.records[0], nil
}

// Range implements store.Index. It takes one round trip, unless it meets paths that are longer than keyPrefix.
func (s *Store) Range(ctx context.Context, query store.Query) (page store.Page, err error) {
	if query.Paths != nil {
		query.Namespace = ""
	}
	prefix := store.Path(query.Namespace, "")
	query.From = max(query.From, prefix)
	query.Limit = min(query.Limit, math.MaxInt32)
	var size int64
	for more := true; more && strings.HasPrefix(query.From, prefix); more = query.From != "" {
		var run versions
		run, query.From, err = s.readRun(ctx, query)
		if err != nil {
			return store.Page{}, err
		}
		taken := 0
		for taken < len(run.records) && taken < query.Limit && size < store.ReadBytes {
			size += run.sizes[taken]
			taken++
		}
		if page.Records == nil {
			page.Records = run.records[:taken:taken]
		} else {
			page.Records = append(page.Records, run.records[:taken]...)
		}
		if taken < len(run.records) {
			page.Next = pathOf(run.records[taken].Key)
			break
		}
		query.Limit -= taken
	}
	return page, nil
}

// readRun returns a query's first objects in order of path, with one more than a page can hold if there are so many.
// If it stops short of that, it also returns the path at which to go on, or nothing at the end.
func (s *Store) readRun(ctx context.Context, query store.Query) (run versions, next string, err error) {
	prefix, limit := store.Path(query.Namespace, ""), query.Limit+1
	if query.Paths != nil {
		paths := query.PathsLeft()
		run, err = s.readVersions(ctx, s.queries.among, query.Collection, query.Revision, len(paths), keysOf(paths))
		return run, "", err
	}
	if len(query.From) > keyPrefix {
		start := query.From[:keyPrefix]
		run, err = s.readVersions(ctx, s.queries.byPath, query.Collection, query.Revision, limit,
			[]byte(start), keyAfterPrefix(start), []byte(query.From), []byte(prefix), limit)
		return run, afterPrefix(start), err
	}
	selection, args := s.queries.byKey, []any{[]byte(query.From), keyAfterPrefix(prefix), limit}
	if len(query.Terms) > 0 {
		selection = s.queries.byTerms
		args = append(args, keysOf(query.Terms[:min(len(query.Terms), mostTerms)]))
	}
	run, err = s.readVersions(ctx, selection, query.Collection, query.Revision, limit, args...)
	// The keys of long paths with the same start are in no order, so the run ends before the first of them.
	long := slices.IndexFunc(run.records, func(r store.Record) bool { return pathLength(r.Key) > keyPrefix })
	if long >= 0 {
		next = pathOf(run.records[long].Key)[:keyPrefix] + "\x00"
		run.records = run.records[:long]
	}
	return run, next, err
}

func pathLength(key store.Key) int {
	return len(key.Namespace) + min(len(key.Namespace), 1) + len(key.Name)
}

// readVersions runs a query for up to so many versions. args follow the collection and the revision.
func (s *Store) readVersions(
	ctx context.Context, selection versionQuery, collection store.Collection, revision int64, most int, args ...any,
) (found versions, err error) {
	args = append([]any{collection.Resource, collection.Definition, revision}, args...)
	err = s.readAt(ctx, collection, revision, func(batch *pgx.Batch) {
		batch.Queue(selection.withValues, args...).Query(func(rows pgx.Rows) (err error) {
			found, err = s.scanVersions(rows, collection, most)
			return err
		})
	})
	// A version has no operation if its record is missing, or is another object's.
	missing := slices.ContainsFunc(found.records, func(r store.Record) bool { return r.Op == 0 })
	if isCorrupt(err) || (err == nil && missing) {
		found, err = s.readAroundDamage(ctx, selection, collection, args)
		if err == nil {
			// This checks the floor: a record that compaction has just dropped is not damaged.
			err = s.readAt(ctx, collection, revision, func(*pgx.Batch) {})
		}
	}
	if err != nil {
		return versions{}, err
	}
	store.LogLost(s.log, found.records)
	return found, nil
}

func (s *Store) scanVersions(rows pgx.Rows, collection store.Collection, most int) (found versions, err error) {
	const mostReserved = 1024
	var r store.Record
	var path string
	var size int64
	var split, sum int32
	var op, encoding int16
	r.Collection = collection
	targets := []any{
		&r.Revision, text{&path}, &split, text{&r.UID}, &r.Terminating, &size,
		&op, &r.Schema, &r.Cause, &encoding, &sum, text{&r.User}, &r.Value,
	}
	_, err = pgx.ForEachRow(rows, targets, func() error {
		if found.records == nil {
			found.records = make([]store.Record, 0, min(most, mostReserved))
			found.sizes = make([]int64, 0, min(most, mostReserved))
		}
		r.Namespace, r.Name = splitPath(path, split)
		r.Op, r.Damage = store.Op(op), store.Sound
		_, err := s.codec.Decode(&r, store.Encoding(encoding), checksum(r.Value) == sum)
		found.records = append(found.records, r)
		found.sizes = append(found.sizes, size+int64(len(path)))
		return err
	})
	return found, err
}

// readAroundDamage lists a query's versions, and then salvages their records.
func (s *Store) readAroundDamage(
	ctx context.Context, selection versionQuery, collection store.Collection, args []any,
) (found versions, err error) {
	scan := func(row pgx.CollectableRow) (l listed, err error) {
		var path string
		var split int32
		err = row.Scan(&l.Revision, text{&path}, &split, text{&l.UID}, &l.Terminating, &l.size)
		l.Collection, l.Current = collection, true
		l.Namespace, l.Name = splitPath(path, split)
		return l, err
	}
	err = s.attempt(ctx, workTimeout, func(ctx context.Context) error {
		return s.inSnapshot(ctx, func(tx pgx.Tx) error {
			rows, _ := tx.Query(ctx, selection.listing, args...)
			all, err := pgx.CollectRows(rows, scan) // it returns the query's error too
			if err != nil {
				return err
			}
			found = versions{}
			for _, each := range all {
				found.sizes = append(found.sizes, each.size+int64(pathLength(each.Key)))
			}
			return reader{tx, s.layout, &s.codec}.salvage(ctx, all, func(row *store.Row) error {
				found.records = append(found.records, row.Record)
				return nil
			})
		})
	})
	return found, err
}

// Count implements store.Index. It counts the current objects, and takes back the creates and deletes since the revision.
func (s *Store) Count(ctx context.Context, query store.Query) (tally store.Tally, err error) {
	prefix := store.Path(query.Namespace, "")
	from := max(query.From, prefix)
	args := []any{
		query.Collection.Resource, query.Collection.Definition, query.Revision,
		[]byte(from[:min(len(from), keyPrefix)]), keyAfterPrefix(prefix), []byte(from), []byte(prefix),
	}
	current := `SELECT count(*) AS objects, sum(size) AS bytes FROM coracle_objects
		WHERE collection = ` + collectionID + ` AND ` + inKeyRange + ` AND ` + inPathRange
	if from == prefix {
		current = `SELECT sum(objects) AS objects, sum(bytes) AS bytes FROM coracle_tallies
			WHERE namespace = $8 AND collection = ` + collectionID
		args = append(args, keyOf(query.Namespace))
	}
	err = s.readAt(ctx, query.Collection, query.Revision, func(batch *pgx.Batch) {
		batch.Queue(`
			SELECT (coalesce(objects, 0) + deletes - creates)::bigint, coalesce(bytes, 0)::bigint FROM (`+current+`) current, (
				SELECT count(*) FILTER (WHERE op = 1) AS creates, count(*) FILTER (WHERE op = 3) AS deletes
				FROM (SELECT op, key, path FROM `+changesBetween("$3", lastRevision)+` OFFSET 0) changes
				WHERE op <> 2 AND `+inKeyRange+` AND `+inPathRange+`
			) since`, args...).QueryRow(scanInto(&tally.Objects, &tally.Bytes))
	})
	if err != nil {
		return store.Tally{}, err
	}
	return tally, nil
}

// CollectionsIn implements store.Index.
func (s *Store) CollectionsIn(ctx context.Context, namespace string) ([]store.Collection, error) {
	return query(ctx, s, pgx.RowToStructByPos[store.Collection], `
		SELECT c.* FROM coracle_tallies t,
			LATERAL (SELECT resource, definition FROM coracle_collections WHERE id = t.collection LIMIT 1) c
		WHERE t.namespace = $1`, keyOf(namespace))
}

// Tallies implements store.Index.
func (s *Store) Tallies(ctx context.Context) (map[store.Collection]store.Tally, error) {
	type counted struct {
		store.Collection
		store.Tally
	}
	rows, err := query(ctx, s, pgx.RowToStructByPos[counted], `
		SELECT c.*, t.objects, t.bytes FROM coracle_tallies t,
			LATERAL (SELECT resource, definition FROM coracle_collections WHERE id = t.collection LIMIT 1) c
		WHERE t.namespace = $1`, keyOf(""))
	tallies := make(map[store.Collection]store.Tally, len(rows))
	for _, row := range rows {
		tallies[row.Collection] = row.Tally
	}
	return tallies, err
}

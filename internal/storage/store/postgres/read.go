package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// loadTimeout bounds the reads whose size has no bound.
const loadTimeout = 5 * time.Minute

func recordTargets(r *store.Record, nanoseconds *int64) []any {
	return []any{
		&r.Revision, &r.Resource, &r.Definition, text{&r.Namespace}, text{&r.Name}, (*int)(&r.Op), nanoseconds,
		text{&r.UID}, &r.Schema, &r.Terminating, text{&r.User}, &r.Verb, &r.Cause, &r.Value,
	}
}

func scanRecords(rows pgx.Rows) (records []store.Record, err error) {
	var r store.Record
	var nanoseconds int64
	_, err = pgx.ForEachRow(rows, recordTargets(&r, &nanoseconds), func() error {
		r.Time = time.Unix(0, nanoseconds)
		records = append(records, r)
		// The table has no checksums, so the value has to speak for itself.
		added := &records[len(records)-1]
		added.Withhold(store.Verify(added))
		return nil
	})
	return records, err
}

func keyTargets(k *store.Key) []any {
	return []any{&k.Resource, &k.Definition, text{&k.Namespace}, text{&k.Name}}
}

// query runs one statement, and gives its rows to scan.
func query[T any](ctx context.Context, s *Store, scan func(pgx.Rows) (T, error), sql string, args ...any) (T, error) {
	return queryWithin(ctx, s, workTimeout, scan, sql, args...)
}

func queryWithin[T any](
	ctx context.Context, s *Store, timeout time.Duration, scan func(pgx.Rows) (T, error), sql string, args ...any,
) (result T, err error) {
	err = s.attempt(ctx, timeout, func(ctx context.Context) error {
		rows, err := s.pool.Query(ctx, sql, args...)
		if err == nil {
			result, err = scan(rows)
		}
		return err
	})
	return result, err
}

// recordQuery is a statement that returns records, and where they go.
type recordQuery struct {
	into *[]store.Record
	sql  string
	args []any
}

// snapshot runs queries on one state of the database, in one round trip.
func (s *Store) snapshot(ctx context.Context, timeout time.Duration, queries ...recordQuery) (position store.Position, err error) {
	err = s.attempt(ctx, timeout, func(ctx context.Context) error {
		floor := s.Heard()
		var batch pgx.Batch
		batch.Queue(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`)
		batch.Queue(`SELECT revision, compacted FROM coracle_position`).QueryRow(func(row pgx.Row) error { return row.Scan(&position.Revision, &position.Compacted) })
		for _, q := range queries {
			batch.Queue(q.sql, q.args...).Query(func(rows pgx.Rows) (err error) {
				*q.into, err = scanRecords(rows)
				return err
			})
		}
		batch.Queue(`COMMIT`)
		if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		for _, q := range queries {
			for i := range *q.into {
				s.handOut(&(*q.into)[i])
			}
		}
		return s.saw(ctx, position.Revision, floor)
	})
	return position, err
}

// Load implements store.Store.
func (s *Store) Load(ctx context.Context, collection store.Collection) (records []store.Record, revision int64, err error) {
	// A record that is missing, or is another object's, comes back with no operation.
	position, err := s.snapshot(ctx, loadTimeout, recordQuery{&records, `
		SELECT o.revision, o.resource, o.definition, o.namespace, o.name, coalesce(l.op, 0), coalesce(l.time, 0), o.uid,
			coalesce(l.schema, 0), o.terminating, l.username, coalesce(l.verb, ''), coalesce(l.cause, ''), l.value
		FROM coracle_objects o LEFT JOIN LATERAL (SELECT * FROM coracle_log WHERE revision = o.revision LIMIT 1) l
			ON ` + sameObject + `
		WHERE o.resource = $1 AND o.definition = $2`,
		[]any{collection.Resource, collection.Definition}})
	revision = position.Revision
	if isCorrupt(err) || slices.ContainsFunc(records, func(r store.Record) bool { return r.Op == 0 }) {
		records, revision, err = s.loadAroundDamage(ctx, collection)
	}
	store.LogLost(s.log, records)
	return records, revision, err
}

// Collections implements store.Store.
func (s *Store) Collections(ctx context.Context) ([]store.Collection, error) {
	return query(ctx, s, func(rows pgx.Rows) ([]store.Collection, error) {
		return pgx.CollectRows(rows, pgx.RowToStructByPos[store.Collection])
	}, `SELECT DISTINCT resource, definition FROM coracle_objects`)
}

// Find implements store.Store.
func (s *Store) Find(ctx context.Context, filter store.Filter) ([]store.Key, error) {
	where, args := `expires > 0 AND expires <= $1`, []any{filter.ExpiredAt.UnixNano()}
	switch {
	case filter.Owner != "":
		where, args = `revision = ANY (ARRAY(SELECT revision FROM coracle_owners WHERE sha256(owner) = sha256($1)))`, []any{[]byte(filter.Owner)}
	case filter.Owned:
		where, args = `revision = ANY (ARRAY(SELECT revision FROM coracle_owners))`, nil
	case filter.Namespace != "":
		where, args = `sha256(namespace) = sha256($1)`, []any{[]byte(filter.Namespace)}
	case filter.Terminating:
		where, args = `terminating`, nil
	}
	return query(ctx, s, func(rows pgx.Rows) (keys []store.Key, err error) {
		var key store.Key
		_, err = pgx.ForEachRow(rows, keyTargets(&key), func() error {
			keys = append(keys, key)
			return nil
		})
		return keys, err
	}, `SELECT resource, definition, namespace, name FROM coracle_objects WHERE `+where, args...)
}

// Owners implements store.Store.
func (s *Store) Owners(ctx context.Context, uids []string) ([]string, error) {
	return query(ctx, s, func(rows pgx.Rows) ([]string, error) {
		return pgx.CollectRows(rows, func(row pgx.CollectableRow) (uid string, err error) {
			err = row.Scan(text{&uid})
			return uid, err
		})
	}, `SELECT uid FROM unnest($1::bytea[]) uid, LATERAL (SELECT FROM coracle_owners WHERE sha256(owner) = sha256(uid) LIMIT 1) owned`, allBytes(uids))
}

const selectClaimants = `
	SELECT o.*, wanted.claim FROM unnest($1::bytea[]) wanted (claim), LATERAL (
		SELECT resource, definition, namespace, name FROM coracle_objects
		WHERE revision = (SELECT revision FROM coracle_claims c WHERE sha256(c.claim) = sha256(wanted.claim) LIMIT 1) LIMIT 1
	) o`

func scanClaimants(rows pgx.Rows, into map[string]store.Key) error {
	var key store.Key
	var claim string
	_, err := pgx.ForEachRow(rows, append(keyTargets(&key), text{&claim}), func() error {
		into[claim] = key
		return nil
	})
	return err
}

// Claimants implements store.Store.
func (s *Store) Claimants(ctx context.Context, claims ...string) (map[string]store.Key, error) {
	return query(ctx, s, func(rows pgx.Rows) (map[string]store.Key, error) {
		holders := map[string]store.Key{}
		return holders, scanClaimants(rows, holders)
	}, selectClaimants, allBytes(claims))
}

// Reach implements store.Store.
func (s *Store) Reach(ctx context.Context) (store.Reach, error) {
	return query(ctx, s, func(rows pgx.Rows) (store.Reach, error) {
		return pgx.CollectOneRow(rows, func(row pgx.CollectableRow) (reach store.Reach, err error) {
			var forgotten int64
			err = row.Scan(&reach.Bytes, &forgotten)
			reach.Forgotten = store.TimeAt(forgotten)
			return reach, err
		})
	}, `SELECT kept, forgotten FROM coracle_position`)
}

package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// isCorrupt reports whether the database has met a broken page, index or compressed value.
func isCorrupt(err error) bool {
	const dataCorrupted, indexCorrupted = "XX001", "XX002"
	refused := refusal(err)
	return refused != nil && (refused.Code == dataCorrupted || refused.Code == indexCorrupted)
}

// sameObject holds if the row l of the log is the one that the row o of the objects refers to.
const sameObject = `(l.resource, l.definition, l.namespace, l.name, l.uid) =
	(o.resource, o.definition, o.namespace, o.name, o.uid)`

// Faults implements store.Durable. PostgreSQL's own structures are for pg_amcheck to check.
func (s *Store) Faults(ctx context.Context) ([]string, error) {
	faults, err := queryWithin(ctx, s, loadTimeout, func(rows pgx.Rows) ([]string, error) {
		return pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
			var key store.Key
			err := row.Scan(keyTargets(&key)...)
			return store.MissingRecord(key), err
		})
	}, `SELECT o.resource, o.definition, o.namespace, o.name FROM coracle_objects o LEFT JOIN coracle_log l USING (revision)
		WHERE NOT coalesce(`+sameObject+`, false) LIMIT 100`)
	if isCorrupt(err) {
		return []string{refusal(err).Message}, nil
	}
	return faults, err
}

// listed is a record as the tables beside the log know it.
type listed struct {
	store.Row
	size int64
}

const selectCurrent = `
	SELECT revision, true AS current, size, resource, definition, namespace, name, uid, terminating FROM coracle_objects`

func scanListed(rows pgx.Rows) ([]listed, error) {
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (l listed, err error) {
		targets := append([]any{&l.Revision, &l.Current, &l.size}, keyTargets(&l.Key)...)
		err = row.Scan(append(targets, text{&l.UID}, &l.Terminating)...)
		return l, err
	})
}

// Inspect implements store.Durable. It does not scan the log, which would end at the first record that cannot be read.
// The other tables list them all: each is current, has been replaced, or is the delete that replaced one.
func (s *Store) Inspect(ctx context.Context, visit func(*store.Row) error) error {
	position, err := s.Position(ctx)
	if err != nil {
		return err
	}
	// The revisions of replaced records have no index, so each page costs a pass over their table.
	const page = 20_000
	for after := int64(0); ; {
		all, err := queryWithin(ctx, s, loadTimeout, scanListed, `
			SELECT * FROM (`+selectCurrent+`
				UNION ALL SELECT revision, false, size, resource, '', '', '', '', false FROM coracle_replaced
				UNION ALL SELECT successor, false, size, resource, '', '', '', '', false FROM coracle_replaced WHERE deleted
			) listed WHERE revision > $1 AND revision <= $2 ORDER BY revision LIMIT $3`, after, position.Revision, page)
		if err != nil || len(all) == 0 {
			return err
		}
		if err := s.salvage(ctx, all, visit); err != nil {
			return err
		}
		after = all[len(all)-1].Revision
	}
}

// loadAroundDamage is Load for a collection with a record that the database refuses to read.
func (s *Store) loadAroundDamage(
	ctx context.Context, collection store.Collection,
) (records []store.Record, revision int64, err error) {
	var all []listed
	err = s.attempt(ctx, loadTimeout, func(ctx context.Context) error {
		floor := s.Heard()
		var batch pgx.Batch
		batch.Queue(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`)
		batch.Queue(`SELECT revision FROM coracle_position`).QueryRow(func(row pgx.Row) error { return row.Scan(&revision) })
		batch.Queue(selectCurrent+` WHERE resource = $1 AND definition = $2`, collection.Resource, collection.Definition).
			Query(func(rows pgx.Rows) (err error) {
				all, err = scanListed(rows)
				return err
			})
		batch.Queue(`COMMIT`)
		if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		return s.saw(ctx, revision, floor)
	})
	if err != nil {
		return nil, 0, err
	}
	// A record never changes, so later reads find what this snapshot had.
	err = s.salvage(ctx, all, func(row *store.Row) error {
		records = append(records, row.Record)
		return nil
	})
	return records, revision, err
}

// salvage visits the listed records, read in bounded groups. It halves a group that meets damage, until that is one record.
func (s *Store) salvage(ctx context.Context, group []listed, visit func(*store.Row) error) error {
	const mostBytes = 8 << 20
	var size int64
	revisions := make([]int64, len(group))
	for i := range group {
		revisions[i] = group[i].Revision
		size += group[i].size
	}
	var found map[int64]store.Row
	var err error
	if size <= mostBytes || len(group) == 1 {
		found, err = query(ctx, s, scanByRevision, `SELECT * FROM coracle_log WHERE revision = ANY ($1)`, revisions)
	}
	switch {
	case err != nil && !isCorrupt(err):
		return err
	case len(group) > 1 && (size > mostBytes || err != nil):
		if err := s.salvage(ctx, group[:len(group)/2], visit); err != nil {
			return err
		}
		return s.salvage(ctx, group[len(group)/2:], visit)
	}
	for _, each := range group {
		row := each.Row
		if read, has := found[row.Revision]; has {
			row.Adopt(read)
		} else if retained, err := s.identifyUnreadable(ctx, &row); err != nil {
			return err
		} else if !retained {
			continue
		}
		if err := visit(&row); err != nil {
			return err
		}
	}
	return nil
}

func scanByRevision(rows pgx.Rows) (map[int64]store.Row, error) {
	found := map[int64]store.Row{}
	var row store.Row
	var nanoseconds int64
	_, err := pgx.ForEachRow(rows, recordTargets(&row.Record, &nanoseconds), func() error {
		read := row
		read.Time = time.Unix(0, nanoseconds)
		read.Remains = read.Withhold(store.Verify(&read.Record))
		found[read.Revision] = read
		return nil
	})
	return found, err
}

// identifyUnreadable marks a row whose record could not be read.
// It reports false if compaction has dropped it since it was listed.
func (s *Store) identifyUnreadable(ctx context.Context, row *store.Row) (retained bool, err error) {
	row.Op, row.Time, row.Damage = store.Updated, time.Unix(0, 0), store.Unreadable
	// Most often only the value is broken, which is stored apart.
	named, err := query(ctx, s, scanByRevision, `
		SELECT revision, resource, definition, namespace, name, op, time, uid, schema, terminating, username, verb, cause, ''::bytea
		FROM coracle_log WHERE revision = $1`, row.Revision)
	if err != nil && !isCorrupt(err) {
		return false, err
	}
	if read, has := named[row.Revision]; has {
		read.Damage = store.Unreadable
		row.Adopt(read)
		return true, nil
	}
	return query(ctx, s, func(rows pgx.Rows) (bool, error) { return pgx.CollectOneRow(rows, pgx.RowTo[bool]) }, `
		SELECT EXISTS (SELECT FROM coracle_objects WHERE revision = $1)
			OR EXISTS (SELECT FROM coracle_replaced WHERE revision = $1 OR (successor = $1 AND deleted))`, row.Revision)
}

// Erase implements store.Durable. It also puts back a row that is missing, or that is under another name than its object.
func (s *Store) Erase(ctx context.Context, r *store.Record) error {
	return s.exec(ctx, `
		INSERT INTO coracle_log VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0, $9, '', '', '', '')
		ON CONFLICT (revision) DO UPDATE SET resource = $2, definition = $3, namespace = $4, name = $5, uid = $8, value = ''`,
		r.Revision, r.Resource, r.Definition, []byte(r.Namespace), []byte(r.Name),
		int64(r.Op), r.Time.UnixNano(), []byte(r.UID), r.Terminating)
}

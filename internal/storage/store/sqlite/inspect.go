package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// mostFaults bounds what Faults returns from each of its checks.
const mostFaults = 100

// sameObject holds if a row of the log is the one that a row of objects refers to.
const sameObject = `(log.resource, log.definition, log.namespace, log.name, log.uid) =
	(objects.resource, objects.definition, objects.namespace, objects.name, objects.uid)`

// Faults implements store.Durable.
func (s *Store) Faults(ctx context.Context) ([]string, error) {
	faults, err := readRows(ctx, s.reads, func(rows *sql.Rows) (fault string, err error) {
		err = rows.Scan(&fault)
		return strings.Join(strings.Fields(fault), " "), err
	}, `SELECT * FROM pragma_integrity_check WHERE integrity_check != 'ok' LIMIT ?`, mostFaults)
	if err == nil && len(faults) == 0 {
		faults, err = readRows(ctx, s.reads, func(rows *sql.Rows) (string, error) {
			key, err := scanKey(rows)
			return store.MissingRecord(key), err
		}, `SELECT objects.resource, objects.definition, objects.namespace, objects.name FROM objects LEFT JOIN log USING (revision)
			WHERE NOT coalesce(`+sameObject+`, false) LIMIT ?`, mostFaults)
	}
	if isCorrupt(err) {
		return []string{err.Error()}, nil
	}
	return faults, s.explain(err)
}

// Inspect implements store.Durable.
func (s *Store) Inspect(ctx context.Context, visit func(*store.Row) error) error {
	return s.export(ctx, salvageRows, func(content store.Content) error {
		for row, err := range content.Rows {
			if err == nil {
				err = visit(&row)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// salvageRows yields the retained records without scanning the log, which would end at its first broken page.
// The other tables list them all: each is current, has been replaced, or is the delete that replaced one.
// If damage has given two objects one revision, the log tells which record is whose.
func salvageRows(ctx context.Context, tx *sql.Tx) iter.Seq2[store.Row, error] {
	return eachRow(ctx, tx, func(rows *sql.Rows) (store.Row, error) {
		var row store.Row
		var beside sideColumns
		targets := append([]any{&row.Revision}, beside.targets(&row)...)
		if err := rows.Scan(append(targets, headTargets(&row.Record)...)...); err != nil {
			return row, err
		}
		err := salvage(ctx, tx, &row)
		beside.complete(&row)
		return row, err
	}, `
		SELECT listed.revision, coalesce(replaced.revision, 0), coalesce(replaced.size, 0), current, coalesce(expires, 0),
			(SELECT group_concat(hex(owner)) FROM owners WHERE owners.revision = listed.revision),
			(SELECT group_concat(hex(claim)) FROM claims WHERE claims.revision = listed.revision),
			listed.resource, definition, namespace, name, uid, terminating
		FROM (
			SELECT revision, max(current) AS current, resource, definition, namespace, name, uid, terminating, expires FROM (
				SELECT iif(revision IN (SELECT revision FROM objects GROUP BY revision HAVING count(*) > 1),
						(SELECT max(log.revision) FROM log WHERE `+sameObject+`), revision) AS revision,
					true AS current, resource, definition, namespace, name, uid, terminating, expires FROM objects
				UNION ALL SELECT revision, false, resource, '', '', '', '', false, NULL FROM replaced
				UNION ALL SELECT successor, false, resource, '', '', '', '', false, NULL FROM replaced WHERE deleted
			) GROUP BY revision
		) AS listed LEFT JOIN replaced ON successor = listed.revision
		ORDER BY listed.revision`)
}

// headTargets are for the columns of a record that objects has too, other than the revision.
func headTargets(r *store.Record) []any {
	return []any{&r.Resource, &r.Definition, &r.Namespace, &r.Name, &r.UID, &r.Terminating}
}

// salvage reads the record of a row that has only what the other tables know of it. Damage is not an error.
func salvage(ctx context.Context, tx *sql.Tx, row *store.Row) error {
	var scanErr error
	found, err := readRows(ctx, tx, func(rows *sql.Rows) (read store.Row, _ error) {
		read.Record, read.Remains, scanErr = scanRecord(rows)
		return read, nil
	}, `SELECT * FROM log WHERE revision = ?`, row.Revision)
	switch {
	case err != nil && !isCorrupt(err):
		return err
	case len(found) == 0, scanErr != nil:
		row.Op, row.Time, row.Damage = store.Updated, time.Unix(0, 0), store.Unreadable
	default:
		row.Adopt(found[0])
	}
	return nil
}

// loadAroundDamage reads a collection one record at a time, for when a page that it needs is broken.
func loadAroundDamage(ctx context.Context, tx *sql.Tx, collection store.Collection) ([]store.Record, error) {
	return readRows(ctx, tx, func(rows *sql.Rows) (store.Record, error) {
		row := store.Row{Current: true}
		err := rows.Scan(append(headTargets(&row.Record), &row.Revision)...)
		if err == nil {
			err = salvage(ctx, tx, &row)
		}
		return row.Record, err
	}, `SELECT resource, definition, namespace, name, uid, terminating, revision FROM objects
		WHERE resource = ? AND definition = ?`,
		collection.Resource, collection.Definition)
}

// Erase implements store.Durable. It needs a file with no faults, such as Rebuild makes.
func (s *Store) Erase(ctx context.Context, record *store.Record) error {
	return s.explain(s.writer.transact(ctx, func(tx *transaction) {
		erased := tx.row(`UPDATE log SET value = x'', checksum = ? WHERE revision = ? RETURNING 1`,
			[]any{checksum(nil), record.Revision}, new(int))
		if !erased && tx.err == nil {
			tx.err = fmt.Errorf("%w: there is no record at revision %d", ErrDamaged, record.Revision)
		}
	}, nil))
}

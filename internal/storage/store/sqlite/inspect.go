package sqlite

import (
	"context"
	"fmt"
	"iter"

	"github.com/coracle/coracle/internal/storage/store"
)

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
func salvageRows(tx *transaction, l *layout) iter.Seq[store.Row] {
	unnamed := `false, ` + l.replacedResource + `, '', '', 0, '', false, NULL, NULL FROM replaced`
	query := `
		SELECT listed.revision, coalesce(listed.resource, ''), coalesce(definition, ''), path, namespace_size, uid, terminating,
			` + sideColumns("listed.revision", "current", "terms") + `
		FROM (
			SELECT revision, max(current) AS current, resource, definition, path, namespace_size, uid, terminating, expires, terms
			FROM (
				SELECT iif(revision IN (SELECT revision FROM objects GROUP BY revision HAVING count(*) > 1),
						(SELECT max(log.revision) FROM log WHERE ` + l.sameObject + `), revision) AS revision,
					true AS current, ` + l.key + `, uid, terminating, expires, ` + l.terms + ` AS terms FROM ` + l.listed + `
				UNION ALL SELECT revision, ` + unnamed + `
				UNION ALL SELECT successor, ` + unnamed + ` WHERE deleted
			) GROUP BY revision
		) AS listed LEFT JOIN replaced ON successor = listed.revision
		ORDER BY listed.revision`
	return func(yield func(store.Row) bool) {
		for r := range tx.rows(query) {
			var row store.Row
			row.Revision, row.Key, row.UID, row.Terminating = r.integer(), r.key(), r.text(), r.flag()
			r.sideColumns(&row)
			if r.malformed {
				return
			}
			tx.salvage(l, &row)
			if !yield(row) {
				return
			}
		}
	}
}

// Erase implements store.Durable. It needs a file with no faults, such as Rebuild makes.
func (s *Store) Erase(ctx context.Context, record *store.Record) error {
	return s.explain(s.writer.transact(ctx, func(tx *transaction) {
		const erase = `UPDATE log SET value = x'', encoding = ?, checksum = ? WHERE revision = ? RETURNING 1`
		if tx.integer(erase, encodingOf(nil), checksum(nil), record.Revision) == 0 {
			tx.fail(fmt.Errorf("%w: there is no record at revision %d", ErrDamaged, record.Revision))
		}
	}, nil))
}

package sqlite

import (
	"context"
	"encoding/hex"
	"errors"
	"iter"
	"strings"

	"github.com/coracle/coracle/internal/storage/store"
)

// Export implements store.Durable. The file's server may be running, in this process or another.
func (s *Store) Export(ctx context.Context, use func(store.Content) error) error {
	return s.export(ctx, logRows, use)
}

// rowSource is a way to read all the retained records. Its error is the transaction's.
type rowSource func(tx *transaction, l *layout) iter.Seq[store.Row]

func (s *Store) export(ctx context.Context, source rowSource, use func(store.Content) error) error {
	var useErr error
	err := s.read(ctx, func(tx *transaction) {
		tx.ctx = ctx
		content := tx.content(s.layout, source)
		if tx.err != nil {
			return
		}
		rows := content.Rows
		content.Rows = func(yield func(store.Row, error) bool) {
			rows(func(row store.Row, err error) bool { return yield(row, s.explain(err)) })
		}
		useErr = use(content)
		tx.err = nil // use has been told
	})
	return errors.Join(useErr, err)
}

// content returns all that the database holds. Its rows can be read while the transaction lasts.
func (tx *transaction) content(l *layout, source rowSource) store.Content {
	extent := tx.extent(l)
	content := store.Content{
		Format: l.format, Position: extent.Position, Reach: extent.reach, Floor: extent.floor, Secrets: map[string][]byte{},
	}
	for r := range tx.rows(`SELECT name, encoding, value FROM ` + l.keys) {
		name := r.text()
		value, err := tx.codec.ExportCredential(name, store.Encoding(r.integer()), r.blob())
		tx.fail(err)
		content.Secrets[name] = value
	}
	if l.format > 1 {
		content.Floors = tx.knownFloors()
		content.Abandoned = tx.abandoned("", -1)
	}
	content.Rows = func(yield func(store.Row, error) bool) {
		for row := range source(tx, l) {
			if tx.err != nil {
				break
			}
			if !yield(row, nil) {
				return
			}
		}
		if tx.err != nil {
			yield(store.Row{}, tx.err)
		}
	}
	return content
}

// logRows scans the log. It takes an object whose record is missing, or is under another name, for a deleted one.
func logRows(tx *transaction, l *layout) iter.Seq[store.Row] {
	query := `SELECT ` + l.records + `, ` + sideColumns("log.revision", "objects.revision IS NOT NULL", l.terms) + `
		FROM ` + l.log + ` LEFT JOIN replaced ON successor = log.revision
			LEFT JOIN objects ON objects.revision = log.revision AND ` + l.sameObject + `
		ORDER BY log.revision`
	return func(yield func(store.Row) bool) {
		for r := range tx.rows(query) {
			var row store.Row
			row.Record, row.Remains = tx.readRecord(r)
			r.sideColumns(&row)
			// A record whose columns cannot be trusted is for salvageRows.
			r.malformed = r.malformed || row.Damage == store.Unreadable
			if r.malformed || !yield(row) {
				return
			}
		}
	}
}

// sideColumns returns the columns of what lies beside a record, given the expressions that differ between queries.
func sideColumns(revision, current, terms string) string {
	return `coalesce(replaced.revision, 0), coalesce(replaced.size, 0), coalesce(replaced.deleted, 0),
		` + current + `, coalesce(expires, 0), coalesce(` + terms + `, x''),
		coalesce((SELECT group_concat(hex(owner) || ',', '') FROM owners WHERE owners.revision = ` + revision + `), ''),
		coalesce((SELECT group_concat(hex(claim) || ',', '') FROM claims WHERE claims.revision = ` + revision + `), '')`
}

func (r *row) sideColumns(into *store.Row) {
	into.Replaces = store.Replacement{Revision: r.integer(), Size: r.integer(), Deleted: r.flag()}
	into.Current, into.Expires, into.Terms = r.flag(), store.TimeAt(r.integer()), store.UnpackTerms(r.blob())
	into.Owners, into.Claims = fromHexList(r.text()), fromHexList(r.text())
}

// fromHexList decodes texts in hex, each of which a comma follows.
func fromHexList(list string) (texts []string) {
	for list != "" {
		var digits string
		digits, list, _ = strings.Cut(list, ",")
		text, _ := hex.DecodeString(digits) // SQLite has just written them
		texts = append(texts, string(text))
	}
	return texts
}

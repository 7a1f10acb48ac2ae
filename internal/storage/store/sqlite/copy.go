package sqlite

import (
	"context"
	"database/sql"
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

// rowSource is a way to read all the retained records.
type rowSource func(ctx context.Context, tx *sql.Tx) iter.Seq2[store.Row, error]

func (s *Store) export(ctx context.Context, source rowSource, use func(store.Content) error) error {
	var useErr error
	err := s.snapshot(ctx, func(tx *sql.Tx, position store.Position) (err error) {
		content := store.Content{Position: position, Secrets: map[string][]byte{}}
		if content.Reach, err = readReach(ctx, tx); err != nil {
			return err
		}
		_, err = readRows(ctx, tx, func(rows *sql.Rows) (name string, err error) {
			var value []byte
			err = rows.Scan(&name, &value)
			content.Secrets[name] = value
			return name, err
		}, `SELECT name, value FROM secrets`)
		if err != nil {
			return err
		}
		content.Rows = func(yield func(store.Row, error) bool) {
			source(ctx, tx)(func(row store.Row, err error) bool { return yield(row, s.explain(err)) })
		}
		useErr = use(content)
		return nil
	})
	return errors.Join(useErr, err)
}

func logRows(ctx context.Context, tx *sql.Tx) iter.Seq2[store.Row, error] {
	return eachRow(ctx, tx, func(rows *sql.Rows) (row store.Row, err error) {
		var beside sideColumns
		row.Record, row.Remains, err = scanRecord(rows, beside.targets(&row)...)
		beside.complete(&row)
		return row, err
	}, `
		SELECT log.*, coalesce(replaced.revision, 0), coalesce(replaced.size, 0),
			objects.revision IS NOT NULL, coalesce(objects.expires, 0),
			(SELECT group_concat(hex(owner)) FROM owners WHERE owners.revision = log.revision),
			(SELECT group_concat(hex(claim)) FROM claims WHERE claims.revision = log.revision)
		FROM log LEFT JOIN replaced ON successor = log.revision
			LEFT JOIN objects ON objects.revision = log.revision AND `+sameObject+`
		ORDER BY log.revision`)
}

// sideColumns hold what lies beside a record, where a row has it in another form than a query gives it.
type sideColumns struct {
	expires        int64
	owners, claims sql.NullString
}

func (c *sideColumns) targets(row *store.Row) []any {
	return []any{&row.Replaces.Revision, &row.Replaces.Size, &row.Current, &c.expires, &c.owners, &c.claims}
}

func (c *sideColumns) complete(row *store.Row) {
	row.Replaces.Deleted = row.Op == store.Deleted
	row.Expires = store.TimeAt(c.expires)
	row.Owners, row.Claims = fromHexList(c.owners), fromHexList(c.claims)
}

func fromHexList(list sql.NullString) (texts []string) {
	if !list.Valid {
		return nil
	}
	for digits := range strings.SplitSeq(list.String, ",") {
		text, _ := hex.DecodeString(digits) // SQLite has just written them
		texts = append(texts, string(text))
	}
	return texts
}

// Import implements store.Durable.
func (s *Store) Import(ctx context.Context, content store.Content) error {
	return s.explain(s.writer.transact(ctx, func(tx *transaction) {
		if tx.row(`SELECT 1 FROM position WHERE revision > ? OR EXISTS (SELECT 1 FROM secrets)`, []any{store.FirstRevision}, new(int)) {
			tx.err = store.ErrNotEmpty
			return
		}
		for name, value := range content.Secrets {
			tx.exec(`INSERT INTO secrets VALUES (?, ?)`, name, value)
		}
		for row, err := range content.Rows {
			if tx.err = errors.Join(tx.err, err, ctx.Err()); tx.err != nil {
				return
			}
			tx.insert(&row)
		}
		tx.exec(`UPDATE position SET revision = ?, compacted = ?, kept = ?, forgotten = ?`,
			content.Position.Revision, content.Position.Compacted, content.Reach.Bytes, store.Nanoseconds(content.Reach.Forgotten))
	}, func() { s.position.Store(&content.Position) }))
}

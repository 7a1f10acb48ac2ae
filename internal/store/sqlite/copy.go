package sqlite

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/coracle/coracle/internal/store"
)

// Export implements store.Durable. The file's server may be running, in this process or another.
func (s *Store) Export(ctx context.Context, use func(store.Content) error) error {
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
		rows, err := tx.QueryContext(ctx, `
			SELECT log.*, coalesce(replaced.revision, 0), coalesce(replaced.size, 0), objects.revision IS NOT NULL, coalesce(objects.expires, 0),
				(SELECT group_concat(hex(owner)) FROM owners WHERE owners.revision = log.revision),
				(SELECT group_concat(hex(claim)) FROM claims WHERE claims.revision = log.revision)
			FROM log LEFT JOIN replaced ON successor = log.revision LEFT JOIN objects
				ON (objects.resource, objects.definition, objects.namespace, objects.name, objects.revision) = (log.resource, log.definition, log.namespace, log.name, log.revision)
			ORDER BY log.revision`)
		if err != nil {
			return err
		}
		content.Rows = func(yield func(store.Row, error) bool) {
			for rows.Next() {
				if row, err := scanRow(rows); !yield(row, s.explain(err)) || err != nil {
					return
				}
			}
			if err := rows.Err(); err != nil {
				yield(store.Row{}, s.explain(err))
			}
		}
		useErr = use(content)
		return rows.Close()
	})
	return errors.Join(useErr, err)
}

func scanRow(rows *sql.Rows) (row store.Row, err error) {
	var expires int64
	var owners, claims sql.NullString
	row.Record, err = scanRecord(rows, &row.Replaces.Revision, &row.Replaces.Size, &row.Current, &expires, &owners, &claims)
	row.Replaces.Deleted, row.Expires, row.Owners, row.Claims = row.Op == store.Deleted, store.TimeAt(expires), fromHexList(owners), fromHexList(claims)
	return row, err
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

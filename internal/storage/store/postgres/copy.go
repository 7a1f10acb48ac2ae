package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// patient lets a transaction wait for the other store of a copy.
const patient = `SET LOCAL idle_in_transaction_session_timeout = 0`

// Export implements store.Durable.
func (s *Store) Export(ctx context.Context, use func(store.Content) error) error {
	var useErr error
	err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		content := store.Content{Secrets: map[string][]byte{}}
		var forgotten int64
		var batch pgx.Batch
		batch.Queue(patient)
		batch.Queue(`SELECT revision, compacted, kept, forgotten FROM coracle_position`).QueryRow(func(row pgx.Row) error {
			return row.Scan(&content.Position.Revision, &content.Position.Compacted, &content.Reach.Bytes, &forgotten)
		})
		batch.Queue(`SELECT name, value FROM coracle_secrets`).Query(func(rows pgx.Rows) error {
			var name string
			var value []byte
			_, err := pgx.ForEachRow(rows, []any{&name, &value}, func() error {
				content.Secrets[name] = value
				return nil
			})
			return err
		})
		if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		rows, err := tx.Query(ctx, `
			SELECT l.*, coalesce(r.revision, 0), coalesce(r.size, 0), o.revision IS NOT NULL, coalesce(o.expires, 0),
				ARRAY(SELECT owner FROM coracle_owners WHERE revision = l.revision), ARRAY(SELECT claim FROM coracle_claims WHERE revision = l.revision)
			FROM coracle_log l LEFT JOIN coracle_replaced r ON r.successor = l.revision LEFT JOIN coracle_objects o ON o.revision = l.revision
			ORDER BY l.revision`)
		if err != nil {
			return err
		}
		defer rows.Close()
		content.Reach.Forgotten = store.TimeAt(forgotten)
		content.Rows = func(yield func(store.Row, error) bool) {
			for rows.Next() {
				if row, err := scanRow(rows); !yield(row, s.explain(ctx, err)) || err != nil {
					return
				}
			}
			if err := rows.Err(); err != nil {
				yield(store.Row{}, s.explain(ctx, err))
			}
		}
		useErr = use(content)
		return nil
	})
	if useErr != nil {
		return useErr
	}
	return s.explain(ctx, err)
}

func scanRow(rows pgx.Rows) (row store.Row, err error) {
	var nanoseconds, expires int64
	var owners, claims [][]byte
	err = rows.Scan(append(recordTargets(&row.Record, &nanoseconds), &row.Replaces.Revision, &row.Replaces.Size, &row.Current, &expires, &owners, &claims)...)
	row.Time, row.Expires, row.Replaces.Deleted = time.Unix(0, nanoseconds), store.TimeAt(expires), row.Op == store.Deleted
	for _, owner := range owners {
		row.Owners = append(row.Owners, string(owner))
	}
	for _, claim := range claims {
		row.Claims = append(row.Claims, string(claim))
	}
	return row, err
}

// Import implements store.Durable.
func (s *Store) Import(ctx context.Context, content store.Content) error {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return s.explain(ctx, err)
	}
	defer conn.Release()
	var sourceErr error
	var committing bool
	fill := func(tx pgx.Tx) error {
		if err := claimEmpty(ctx, tx, content); err != nil {
			return err
		}
		const bytesPerStatement = 4 << 20
		pending, size := &columns{}, 0
		for row, readErr := range content.Rows {
			if readErr != nil {
				sourceErr = readErr
				return readErr
			}
			pending.addRow(&row)
			size += len(row.Value)
			if size > bytesPerStatement {
				if _, err := tx.Exec(ctx, insertRows, pending.arguments()...); err != nil {
					return err
				}
				pending, size = &columns{}, 0
			}
		}
		_, err := tx.Exec(ctx, insertRows, pending.arguments()...)
		committing = err == nil
		return err
	}
	err = confirmedCommit(conn.Conn(), func() error { return pgx.BeginFunc(ctx, conn, fill) })
	switch {
	case sourceErr != nil:
		return sourceErr
	case err != nil && committing:
		return s.explainCommit(ctx, err)
	case err == nil:
		s.hear(content.Position.Revision)
	}
	return s.explain(ctx, err)
}

// claimEmpty locks a store that has never been used, and gives it all of the content but the rows.
func claimEmpty(ctx context.Context, tx pgx.Tx, content store.Content) error {
	var batch pgx.Batch
	batch.Queue(patient)
	batch.Queue(`
		UPDATE coracle_position SET revision = $1, compacted = $2, kept = $3, forgotten = $4
		WHERE revision = $5 AND NOT EXISTS (SELECT FROM coracle_secrets) RETURNING true`,
		content.Position.Revision, content.Position.Compacted, content.Reach.Bytes, store.Nanoseconds(content.Reach.Forgotten), store.FirstRevision,
	).QueryRow(func(row pgx.Row) error { return row.Scan(nil) })
	for name, value := range content.Secrets {
		batch.Queue(`INSERT INTO coracle_secrets VALUES ($1, $2)`, name, value)
	}
	err := tx.SendBatch(ctx, &batch).Close()
	if errors.Is(err, pgx.ErrNoRows) {
		return store.ErrNotEmpty
	}
	return err
}

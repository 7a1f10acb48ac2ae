package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// patient lets a transaction wait for the other store of a copy.
const patient = `SET LOCAL idle_in_transaction_session_timeout = 0`

// inSnapshot runs use in a transaction that sees one state of the store, for as long as that takes.
func (s *Store) inSnapshot(ctx context.Context, use func(pgx.Tx) error) error {
	// The lock comes before the snapshot. A snapshot from before a migration would find the new tables empty.
	const begin = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; ` + patient + `; LOCK coracle_position IN ACCESS SHARE MODE`
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: begin}, func(tx pgx.Tx) error {
		if err := s.checkFormat(ctx, tx); err != nil {
			return err
		}
		return use(tx)
	})
}

// Export implements store.Durable.
func (s *Store) Export(ctx context.Context, use func(store.Content) error) error {
	var useErr error
	err := s.inSnapshot(ctx, func(tx pgx.Tx) error {
		content, err := reader{tx, s.layout, &s.codec}.content(ctx, func(err error) error { return s.explain(ctx, err) })
		if err != nil {
			return err
		}
		useErr = use(content)
		return useErr
	})
	if useErr != nil {
		return useErr
	}
	return s.explain(ctx, err)
}

// sourceError is an error of the rows that are imported.
type sourceError struct{ error }

func (e sourceError) Unwrap() error { return e.error }

// Import implements store.Durable.
func (s *Store) Import(ctx context.Context, content store.Content) error {
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return s.explain(ctx, err)
	}
	defer conn.Release()
	var committing bool
	transaction := func(tx pgx.Tx) error {
		err := s.claimEmpty(ctx, tx)
		if err == nil {
			err = fill(ctx, tx, store.Upgrade(content))
		}
		committing = err == nil
		return err
	}
	err = confirmedCommit(conn.Conn(), func() error { return pgx.BeginFunc(ctx, conn, transaction) })
	switch source, failed := errors.AsType[sourceError](err); {
	case failed:
		return source.error
	case err != nil && committing:
		return s.explainCommit(ctx, err)
	case err == nil:
		s.hear(content.Position.Revision)
	}
	return s.explain(ctx, err)
}

// claimEmpty locks a store that has never been used.
func (s *Store) claimEmpty(ctx context.Context, tx pgx.Tx) error {
	var format int
	var revision int64
	var hasKeys bool
	var batch pgx.Batch
	batch.Queue(patient)
	batch.Queue(`SELECT format, latest FROM coracle_position FOR UPDATE`).QueryRow(scanInto(&format, &revision))
	batch.Queue(`SELECT EXISTS (SELECT FROM coracle_keys)`).QueryRow(scanInto(&hasKeys))
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	if format != store.Format {
		return s.formatChanged(format)
	}
	if revision != store.FirstRevision || hasKeys {
		return store.ErrNotEmpty
	}
	return nil
}

// fill writes content of the current format into empty tables.
func fill(ctx context.Context, tx pgx.Tx, content store.Content) error {
	ids := &collectionIDs{known: map[store.Collection]int32{}}
	var batch pgx.Batch
	batch.Queue(`UPDATE coracle_position SET latest = $1, window_start = $2, floor = $3, replaced_bytes = $4, forgotten = $5`,
		content.Position.Revision, content.Position.Compacted, content.Floor,
		content.Reach.Bytes, store.Nanoseconds(content.Reach.Forgotten))
	for name, value := range content.Secrets {
		batch.Queue(`INSERT INTO coracle_keys (name, encoding, value) VALUES ($1, $2, $3)`, name, encodingOf(value), value)
	}
	for collection, floor := range content.Floors {
		ids.last++
		ids.known[collection] = ids.last
		batch.Queue(`INSERT INTO coracle_collections VALUES ($1, $2, $3, $4)`,
			ids.last, collection.Resource, collection.Definition, floor)
	}
	for _, removal := range content.Abandoned {
		batch.Queue(`INSERT INTO coracle_abandoned VALUES ($1, $2) ON CONFLICT DO NOTHING`, []byte(removal.UID), removal.Cause)
	}
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	if err := fillRows(ctx, tx, ids, content); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `
		UPDATE coracle_position
		SET time = greatest(forgotten, (SELECT time FROM coracle_log ORDER BY revision DESC LIMIT 1));
		INSERT INTO coracle_abandoned SELECT uid, cause FROM coracle_log l WHERE op = 3 AND `+isOwner("l.uid")+`
		ON CONFLICT DO NOTHING`)
	return err
}

func fillRows(ctx context.Context, tx pgx.Tx, ids *collectionIDs, content store.Content) error {
	// rowOverhead is about what a row takes in memory beside its value and its path.
	const rowOverhead = 1 << 10
	pending := newEdit(ids)
	var size int64
	flush := func() error {
		var batch pgx.Batch
		pending.queue(&batch)
		pending, size = newEdit(ids), 0
		return tx.SendBatch(ctx, &batch).Close()
	}
	for row, err := range content.Rows {
		if err != nil {
			return sourceError{err}
		}
		if row.Current && row.Lost() && len(row.Terms) == 0 {
			row.Terms = []string{store.Unindexed} // its labels are unknown, so no query may pass over it
		}
		row.Replaces.Deleted = row.Replaces.Deleted || (row.Op == store.Deleted && row.Damage == store.Sound)
		pending.setObject(pending.addRecord(&row), object{}, &row)
		size += storedSize(&row) + int64(pathLength(row.Key)) + rowOverhead
		if size > stepBytes {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

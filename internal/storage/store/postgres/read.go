package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// scanTimeout bounds the reads whose cost has no bound.
const scanTimeout = 5 * time.Minute

// collectionID is an SQL expression for the number of the collection that the first two arguments name, or NULL.
const collectionID = `(SELECT id FROM coracle_collections WHERE resource = $1 AND definition = $2)`

// extent is how far the log reached once a read had ended. Floors only rise, so what is above them then was whole.
type extent struct {
	store.Position
	// floor is that of the collection that was read.
	floor int64
}

// readUnconfirmed runs queries, and then reads the extent and checks the format, in one round trip.
// It may call queue twice. What it finds may be newer than what a synchronous standby has.
func (s *Store) readUnconfirmed(
	ctx context.Context, collection store.Collection, queue func(*pgx.Batch),
) (after extent, err error) {
	err = s.attempt(ctx, workTimeout, func(ctx context.Context) error {
		heard := s.Heard()
		var format int
		var batch pgx.Batch
		queue(&batch)
		batch.Queue(`
			SELECT format, latest, window_start,
				coalesce((SELECT floor FROM coracle_collections WHERE resource = $1 AND definition = $2), floor)
			FROM coracle_position`, collection.Resource, collection.Definition,
		).QueryRow(scanInto(&format, &after.Revision, &after.Compacted, &after.floor))
		if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		return s.checkPosition(format, after.Revision, heard)
	})
	return after, err
}

// read runs queries of the present state, and returns once no failover can lose what they saw.
func (s *Store) read(ctx context.Context, queue func(*pgx.Batch)) error {
	after, err := s.readUnconfirmed(ctx, store.Collection{}, queue)
	if err != nil {
		return err
	}
	return s.confirm(ctx, after.Revision)
}

// readAt runs queries of a collection as of a revision. Later writes do not show in
// their results, so it waits for no standby if the revision has been heard of.
func (s *Store) readAt(ctx context.Context, collection store.Collection, revision int64, queue func(*pgx.Batch)) error {
	after, err := s.readUnconfirmed(ctx, collection, queue)
	switch {
	case err != nil:
		return err
	case revision < after.floor:
		return store.ErrCompacted
	}
	return s.confirm(ctx, min(revision, after.Revision))
}

// query reads the rows of one statement, as read does.
func query[T any](ctx context.Context, s *Store, scan pgx.RowToFunc[T], sql string, args ...any) ([]T, error) {
	var all []T
	err := s.read(ctx, func(batch *pgx.Batch) { batch.Queue(sql, args...).Query(collectInto(&all, scan)) })
	if err != nil {
		return nil, err
	}
	return all, nil
}

func scanInto(targets ...any) func(pgx.Row) error {
	return func(row pgx.Row) error { return row.Scan(targets...) }
}

func collectInto[T any](all *[]T, scan pgx.RowToFunc[T]) func(pgx.Rows) error {
	return func(rows pgx.Rows) (err error) {
		*all, err = pgx.AppendRows([]T(nil), rows, scan)
		return err
	}
}

// recordHeader lists the columns of a layout's log that scanRow takes before the checksum and the value.
const recordHeader = `revision, transaction, resource, definition, path, split, op, time, uid, schema, terminating,
	username, impersonator, manager, audit_id, verb, cause, encoding`

const recordColumns = recordHeader + `, checksum, value`

// scanRow reads recordColumns, and withholds a damaged value.
func scanRow(row pgx.CollectableRow, codec *store.Codec) (r store.Row, err error) {
	var path string
	var split int32
	var nanoseconds int64
	var encoding int16
	var sum *int32
	err = row.Scan(&r.Revision, &r.Transaction, &r.Resource, &r.Definition, text{&path}, &split, (*int)(&r.Op),
		&nanoseconds, text{&r.UID}, &r.Schema, &r.Terminating, text{&r.User}, text{&r.Impersonator}, text{&r.Manager},
		text{&r.AuditID}, &r.Verb, &r.Cause, &encoding, &sum, &r.Value)
	if err != nil {
		return r, err
	}
	r.Namespace, r.Name = splitPath(path, split)
	r.Time = time.Unix(0, nanoseconds)
	if sum == nil {
		// Format 1 has no checksums, so the value has to speak for itself.
		r.Remains = r.Withhold(store.Verify(&r.Record))
		return r, nil
	}
	r.Remains, err = codec.Decode(&r.Record, store.Encoding(encoding), checksum(r.Value) == *sum)
	return r, err
}

func rowScanner(codec *store.Codec) pgx.RowToFunc[store.Row] {
	return func(row pgx.CollectableRow) (store.Row, error) { return scanRow(row, codec) }
}

func (s *Store) scanRecord(row pgx.CollectableRow) (store.Record, error) {
	read, err := scanRow(row, &s.codec)
	return read.Record, err
}

// Reach implements store.Store.
func (s *Store) Reach(ctx context.Context) (reach store.Reach, err error) {
	var forgotten int64
	err = s.read(ctx, func(batch *pgx.Batch) {
		batch.Queue(`SELECT replaced_bytes, forgotten FROM coracle_position`).QueryRow(scanInto(&reach.Bytes, &forgotten))
	})
	reach.Forgotten = store.TimeAt(forgotten)
	return reach, err
}

package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// Faults implements store.Durable. PostgreSQL's own structures are for pg_amcheck to check.
func (s *Store) Faults(ctx context.Context) (faults []string, err error) {
	scan := func(row pgx.CollectableRow) (string, error) {
		key, err := scanKey(row)
		return store.MissingRecord(key), err
	}
	err = s.attempt(ctx, scanTimeout, func(ctx context.Context) error {
		rows, _ := s.pool.Query(ctx, `
			SELECT resource, definition, path, split FROM `+s.layout.objects+` o
			WHERE (
				SELECT (l.resource, l.definition, l.path, l.split, l.uid) = (o.resource, o.definition, o.path, o.split, o.uid)
				FROM `+s.layout.log+` l WHERE l.revision = o.revision
			) IS NOT TRUE LIMIT 100`)
		faults, err = pgx.CollectRows(rows, scan) // it returns the query's error too
		return err
	})
	if isCorrupt(err) {
		return []string{refusal(err).Message}, nil
	}
	return faults, err
}

// Inspect implements store.Durable.
func (s *Store) Inspect(ctx context.Context, visit func(*store.Row) error) error {
	var visitErr error
	err := s.inSnapshot(ctx, func(tx pgx.Tx) error {
		return reader{tx, s.layout, &s.codec}.visit(ctx, func(row *store.Row) error {
			visitErr = visit(row)
			return visitErr
		})
	})
	if visitErr != nil {
		return visitErr
	}
	return s.explain(ctx, err)
}

// Erase implements store.Durable. It also puts back a row that is missing, or that is under another name than its object.
// It leaves out a record that compaction has dropped meanwhile, as nothing would drop it again.
func (s *Store) Erase(ctx context.Context, r *store.Record) error {
	path := pathOf(r.Key)
	return s.write(ctx, func(batch *pgx.Batch) {
		batch.Queue(`
			INSERT INTO coracle_log (revision, transaction, replaces, time, schema, collection, split, checksum, op, terminating,
				key, path, uid, username, impersonator, manager, audit_id, verb, cause, value)
			SELECT $3, $3, coalesce((SELECT revision FROM coracle_replaced WHERE successor = $3), 0),
				coalesce((SELECT time FROM coracle_log WHERE revision < $3 ORDER BY revision DESC LIMIT 1), 0),
				0, id, $4, $5, $6, $7, $8, $9, $10, '', '', '', '', '', '', ''
			FROM coracle_collections c WHERE resource = $1 AND definition = $2 AND (
				EXISTS (SELECT FROM coracle_objects WHERE collection = c.id AND key = $8 AND revision = $3)
				OR EXISTS (SELECT FROM coracle_log WHERE revision = $3)
				OR EXISTS (SELECT FROM coracle_replaced WHERE successor >= $3 AND (revision = $3 OR successor = $3)))
			ON CONFLICT (revision) DO UPDATE SET collection = excluded.collection, split = $4, checksum = $5,
				key = $8, path = $9, uid = $10, encoding = 0, value = ''`,
			r.Resource, r.Definition, r.Revision, len(r.Namespace), checksum(nil), int16(r.Op), r.Terminating,
			keyOf(path), []byte(path), []byte(r.UID))
	})
}

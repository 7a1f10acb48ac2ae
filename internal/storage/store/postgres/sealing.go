package postgres

import (
	"bytes"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/seal"
	"github.com/coracle/coracle/internal/storage/store"
)

// Every write reads the store's Sealing once it has the lock on the log, and so do the heartbeat and every query of
// the position. A server that lacks the key of that Sealing refuses all work, and gives up the lead.

// Unlock implements store.Sealable.
func (s *Store) Unlock(keys *seal.Keyring) { s.codec.Unlock(keys) }

// storedSealing is an SQL expression for the Sealing, or NULL.
func (l layout) storedSealing() string {
	return `(SELECT value FROM ` + l.keys + ` k WHERE name = '` + store.SealingName + `')`
}

// sealer breaks the store if it cannot write under the Sealing that a query has read.
func (s *Store) sealer(stored []byte) (*store.Sealer, error) {
	sealer, err := s.codec.Sealer(stored)
	if err != nil {
		return nil, s.breakDown("this server cannot follow the store's encryption; restart it with the right key file", err)
	}
	return sealer, nil
}

// Sealing implements store.Sealable.
func (s *Store) Sealing(ctx context.Context) (store.Sealing, error) {
	var stored []byte
	err := s.attempt(ctx, workTimeout, func(ctx context.Context) error {
		return s.pool.QueryRow(ctx, `SELECT `+s.layout.storedSealing()).Scan(&stored)
	})
	if err != nil {
		return store.Sealing{}, err
	}
	return store.ParseSealing(stored)
}

// writeSealed runs a transaction that has the lock on the log, and knows how to seal. work may be called twice.
func (s *Store) writeSealed(ctx context.Context, work func(context.Context, pgx.Tx, *store.Sealer) error) error {
	return s.attempt(ctx, workTimeout, func(ctx context.Context) error {
		return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
			var format int
			var revision int64
			var stored []byte
			var batch pgx.Batch
			floor := s.Heard()
			batch.Queue(`SELECT format, latest FROM coracle_position FOR UPDATE`).QueryRow(scanInto(&format, &revision))
			batch.Queue(`SELECT ` + s.layout.storedSealing()).QueryRow(scanInto(&stored))
			if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
				return err
			}
			if err := s.checkPosition(format, revision, floor); err != nil {
				return err
			}
			sealer, err := s.sealer(stored)
			if err != nil {
				return err
			}
			return work(ctx, tx, sealer)
		})
	})
}

// ChangeSealing implements store.Sealable.
func (s *Store) ChangeSealing(ctx context.Context, change func(store.Sealing) store.Sealing) (next store.Sealing, _ error) {
	err := s.writeSealed(ctx, func(ctx context.Context, tx pgx.Tx, current *store.Sealer) error {
		next = change(current.Sealing)
		if bytes.Equal(next.Stored(), current.Stored()) {
			return nil
		}
		sealer, err := s.codec.Sealer(next.Stored())
		if err == nil && next.Key != current.Key {
			err = resealCredentials(ctx, tx, sealer)
		}
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `
			INSERT INTO coracle_keys AS k (name, value) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET version = k.version + 1, value = $2`, store.SealingName, next.Stored())
		return err
	})
	return next, err
}

// resealCredentials leaves their versions alone, as what they say stays the same.
func resealCredentials(ctx context.Context, tx pgx.Tx, sealer *store.Sealer) error {
	var name string
	var stored []byte
	var updates pgx.Batch
	rows, _ := tx.Query(ctx, `SELECT name, value FROM coracle_keys`)
	_, err := pgx.ForEachRow(rows, []any{&name, &stored}, func() error { // it returns the query's error too
		value, err := sealer.ResealCredential(name, stored)
		updates.Queue(`UPDATE coracle_keys SET encoding = $2, value = $3 WHERE name = $1`, name, encodingOf(value), value)
		return err
	})
	if err != nil {
		return err
	}
	return tx.SendBatch(ctx, &updates).Close()
}

// createUnlessSealed is EditIndex for a new index. It takes the lock on the log, so that none appears after a change of
// the Sealing has begun to remove those of its resource.
func (s *Store) createUnlessSealed(ctx context.Context, edit store.IndexEdit) error {
	var sealed bool
	var created int64
	err := s.writeSealed(ctx, func(ctx context.Context, tx pgx.Tx, sealer *store.Sealer) error {
		if sealed = sealer.CoversIndex(edit.Index); sealed {
			return nil
		}
		return tx.QueryRow(ctx, createIndex, store.Format, []byte(edit.Index), []byte(edit.State)).Scan(&created)
	})
	switch {
	case err != nil:
		return err
	case sealed:
		return store.ErrSealedIndex
	case created == 0:
		return store.ErrConflict
	}
	return nil
}

// Marks implements store.Sealable.
func (s *Store) Marks(ctx context.Context, after int64, limit int) ([]store.Mark, error) {
	scan := func(row pgx.CollectableRow) (mark store.Mark, err error) {
		err = row.Scan(&mark.Revision, &mark.Size, &mark.Resource, &mark.Header)
		return mark, err
	}
	return query(ctx, s, scan, `
		SELECT revision, octet_length(value), resource, CASE WHEN encoding = $1 THEN substr(value, 1, $2) END
		FROM `+s.layout.log+` l WHERE revision > $3 ORDER BY revision LIMIT $4`,
		int16(store.Sealed), seal.HeaderSize, after, limit)
}

// Rewrite implements store.Sealable.
func (s *Store) Rewrite(ctx context.Context, revisions []int64) error {
	return s.writeSealed(ctx, func(ctx context.Context, tx pgx.Tx, sealer *store.Sealer) error {
		found, _ := tx.Query(ctx, s.recordsAt(`SELECT unnest($1::bigint[])`), revisions)
		// With no codec, the values come as they are stored.
		rows, err := pgx.CollectRows(found, rowScanner(nil)) // it returns the query's error too
		if err != nil {
			return err
		}
		var updates pgx.Batch
		var covered []int64
		for i := range rows {
			if err := queueReseal(&updates, sealer, &rows[i]); err != nil {
				return err
			}
			if sealer.Covers(rows[i].Resource) {
				covered = append(covered, rows[i].Revision)
			}
		}
		if err := queueConcealedTerms(ctx, tx, &updates, covered); err != nil {
			return err
		}
		return tx.SendBatch(ctx, &updates).Close()
	})
}

func queueReseal(updates *pgx.Batch, sealer *store.Sealer, row *store.Row) error {
	intact := row.Damage == store.Sound
	if !intact {
		row.Value = row.Remains
	}
	intact, err := sealer.Reseal(&row.Record, intact)
	value := row.StoredValue()
	sum := checksum(value)
	if !intact {
		sum = ^sum
	}
	updates.Queue(`UPDATE coracle_log SET encoding = $2, checksum = $3, value = $4 WHERE revision = $1`,
		row.Revision, encodingOf(value), sum, value)
	return err
}

// queueConcealedTerms applies store.ConcealTerms to the objects that are at some revisions.
func queueConcealedTerms(ctx context.Context, tx pgx.Tx, updates *pgx.Batch, revisions []int64) error {
	var id objectID
	var packed []byte
	var oldTerms, newTerms termColumns
	rows, _ := tx.Query(ctx, `
		SELECT o.collection, o.key, o.terms FROM coracle_log l,
		LATERAL (SELECT * FROM coracle_objects WHERE collection = l.collection AND key = l.key LIMIT 1) o
		WHERE l.revision = ANY ($1) AND o.revision = l.revision`, revisions)
	_, err := pgx.ForEachRow(rows, []any{&id.collection, &id.key, &packed}, func() error { // it returns the query's error too
		terms := store.UnpackTerms(packed)
		concealed := store.ConcealTerms(terms)
		if slices.Equal(terms, concealed) {
			return nil
		}
		for _, term := range difference(terms, concealed) {
			oldTerms.add(id, term)
		}
		for _, term := range difference(concealed, terms) {
			newTerms.add(id, term)
		}
		updates.Queue(`UPDATE coracle_objects SET terms = $3 WHERE collection = $1 AND key = $2`,
			id.collection, id.key, store.PackTerms(concealed))
		return nil
	})
	queueUnlessEmpty(updates, len(oldTerms.term), deleteTerms, oldTerms.arguments()...)
	queueUnlessEmpty(updates, len(newTerms.term), insertTerms, newTerms.arguments()...)
	return err
}

// Scrub implements store.Sealable. Only VACUUM FULL takes old row versions out of PostgreSQL's files, and that would stop
// all other servers for as long as it runs. So it is left to the operator, who also has the write-ahead log to see to.
func (s *Store) Scrub(context.Context) error {
	s.log.Info("PostgreSQL keeps the earlier values in dead rows and in its write-ahead log; " +
		"see docs/encryption.md for how to remove them")
	return nil
}

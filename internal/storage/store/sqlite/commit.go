package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"hash/crc32"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, batches []store.Batch) ([]store.Outcome, error) {
	if s.budget.allowance.Add(-spaceFor(batches)) >= 0 {
		// Another program may have filled the disk since it was measured.
		if outcomes, err := s.commit(ctx, batches); !errors.Is(err, store.ErrDiskFull) {
			return outcomes, err
		}
	}
	return s.commitMeasured(ctx, batches)
}

func (s *Store) commit(ctx context.Context, batches []store.Batch) ([]store.Outcome, error) {
	var (
		outcomes []store.Outcome
		position store.Position
	)
	err := s.writer.transact(ctx, func(tx *transaction) {
		position = *s.position.Load()
		var writes []store.Write
		var err error
		if writes, outcomes, err = store.Plan(tx, position.Revision, time.Now(), batches); err != nil {
			tx.err = err
		}
		var kept int64
		for i := range writes {
			row := writes[i].Row()
			if tx.insert(&row); row.Op == store.Deleted {
				tx.exec(`DELETE FROM objects WHERE resource = ? AND definition = ? AND namespace = ? AND name = ?`, row.Resource, row.Definition, row.Namespace, row.Name)
			}
			kept += row.Replaces.Size
		}
		if kept > 0 {
			tx.release(position.Revision)
		}
		if len(writes) > 0 {
			position.Revision += int64(len(writes))
			tx.exec(`UPDATE position SET revision = ?, kept = kept + ?`, position.Revision, kept)
		}
	}, func() { s.position.Store(&position) })
	if err != nil {
		return nil, s.explain(err)
	}
	s.changed.Raise()
	return outcomes, nil
}

// Head implements store.State.
func (tx *transaction) Head(key store.Key) (store.Head, error) {
	var head store.Head
	tx.row(`SELECT revision, uid, terminating, size FROM objects WHERE resource = ? AND definition = ? AND namespace = ? AND name = ?`,
		[]any{key.Resource, key.Definition, key.Namespace, key.Name},
		&head.Revision, &head.UID, &head.Terminating, &head.Size)
	return head, tx.err
}

// Claimant implements store.State.
func (tx *transaction) Claimant(claim string) (store.Key, bool, error) {
	var key store.Key
	held := tx.row(selectClaimant, []any{claim}, &key.Resource, &key.Definition, &key.Namespace, &key.Name)
	return key, held, tx.err
}

// release drops the owners and claims of the objects that were replaced after a revision.
func (tx *transaction) release(after int64) {
	tx.exec(`DELETE FROM owners WHERE revision IN (SELECT revision FROM replaced WHERE successor > ?)`, after)
	tx.exec(`DELETE FROM claims WHERE revision IN (SELECT revision FROM replaced WHERE successor > ?)`, after)
}

func (tx *transaction) insert(r *store.Row) {
	tx.exec(`INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.Revision, r.Resource, r.Definition, r.Namespace, r.Name, int64(r.Op), r.Time.UnixNano(),
		r.UID, r.Schema, r.Terminating, r.User, r.Verb, r.Cause, checksum(r.Value), r.StoredValue())
	if old := r.Replaces; old.Revision != 0 {
		tx.exec(`INSERT INTO replaced VALUES (?, ?, ?, ?, ?, ?)`, r.Revision, old.Revision, r.Resource, r.Time.UnixNano(), old.Size, old.Deleted)
	}
	if !r.Current {
		return
	}
	expires := sql.NullInt64{Int64: r.Expires.UnixNano(), Valid: !r.Expires.IsZero()}
	tx.exec(`INSERT OR REPLACE INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.Resource, r.Definition, r.Namespace, r.Name, r.Revision, r.UID, r.Terminating, len(r.Value), expires)
	for _, owner := range r.Owners {
		tx.exec(`INSERT OR IGNORE INTO owners VALUES (?, ?)`, r.Revision, owner)
	}
	for _, claim := range r.Claims {
		tx.exec(`INSERT OR REPLACE INTO claims VALUES (?, ?)`, claim, r.Revision)
	}
}

// checksum guards a value, as SQLite checks only the structure of its pages.
func checksum(value []byte) int64 {
	return int64(crc32.Checksum(value, crc32.MakeTable(crc32.Castagnoli)))
}

// Secret implements store.Store.
func (s *Store) Secret(ctx context.Context, name string, generate func() ([]byte, error)) ([]byte, error) {
	var value []byte
	var generateErr error
	err := s.writer.transact(ctx, func(tx *transaction) {
		if tx.row(`SELECT value FROM secrets WHERE name = ?`, []any{name}, &value) || tx.err != nil {
			return
		}
		if value, generateErr = generate(); generateErr == nil {
			tx.exec(`INSERT INTO secrets VALUES (?, ?)`, name, value)
		}
	}, nil)
	return value, errors.Join(generateErr, s.explain(err))
}

package sqlite

import (
	"bytes"
	"context"
	"slices"

	"github.com/coracle/coracle/internal/storage/seal"
	"github.com/coracle/coracle/internal/storage/store"
)

// Unlock implements store.Sealable.
func (s *Store) Unlock(keys *seal.Keyring) { s.codec.Unlock(keys) }

// storedSealing returns nil if the store has none.
func (tx *transaction) storedSealing(l *layout) []byte {
	for r := range tx.rows(`SELECT value FROM `+l.keys+` WHERE name = ?`, store.SealingName) {
		return r.blob()
	}
	return nil
}

// sealer returns the way to write in a transaction. It is nil if the transaction has failed.
func (s *Store) sealer(tx *transaction) *store.Sealer {
	sealer, err := s.codec.Sealer(tx.storedSealing(s.layout))
	tx.fail(err)
	if tx.err != nil {
		return nil
	}
	return sealer
}

// sealCredential returns a credential as it is to be stored, or fails the transaction.
func (s *Store) sealCredential(tx *transaction, name string, value []byte) []byte {
	sealer := s.sealer(tx)
	if sealer == nil {
		return nil
	}
	stored, err := sealer.Credential(name, value)
	tx.fail(err)
	return stored
}

func (s *Store) sealsIndex(tx *transaction, name string) bool {
	sealer := s.sealer(tx)
	return sealer != nil && sealer.CoversIndex(name)
}

// Sealing implements store.Sealable.
func (s *Store) Sealing(ctx context.Context) (store.Sealing, error) {
	var stored []byte
	if err := s.read(ctx, func(tx *transaction) { stored = tx.storedSealing(s.layout) }); err != nil {
		return store.Sealing{}, err
	}
	return store.ParseSealing(stored)
}

// ChangeSealing implements store.Sealable.
func (s *Store) ChangeSealing(ctx context.Context, change func(store.Sealing) store.Sealing) (next store.Sealing, _ error) {
	err := s.writer.transact(ctx, func(tx *transaction) {
		current := s.sealer(tx)
		if current == nil {
			return
		}
		next = change(current.Sealing)
		if bytes.Equal(next.Stored(), current.Stored()) {
			return
		}
		tx.exec(`INSERT INTO keys (name, version, encoding, value) VALUES (?1, 1, 0, ?2)
			ON CONFLICT DO UPDATE SET version = version + 1, value = ?2`, store.SealingName, next.Stored())
		if sealer := s.sealer(tx); sealer != nil && next.Key != current.Key {
			tx.resealCredentials(sealer)
		}
	}, nil)
	return next, s.explain(err)
}

// resealCredentials leaves their versions alone, as what they say stays the same.
func (tx *transaction) resealCredentials(sealer *store.Sealer) {
	for _, name := range tx.texts(`SELECT name FROM keys`) {
		var stored []byte
		for r := range tx.rows(`SELECT value FROM keys WHERE name = ?`, name) {
			stored = r.blob()
		}
		if len(stored) == 0 {
			continue
		}
		stored, err := sealer.ResealCredential(name, stored)
		tx.fail(err)
		tx.exec(`UPDATE keys SET encoding = ?, value = ? WHERE name = ?`, encodingOf(stored), stored, name)
	}
}

// Marks implements store.Sealable.
func (s *Store) Marks(ctx context.Context, after int64, limit int) (marks []store.Mark, err error) {
	const query = `SELECT revision, length(value), coalesce(resource, ''), iif(encoding = ?, substr(value, 1, ?), x'00')
		FROM log` + withCollection + `WHERE revision > ? ORDER BY revision LIMIT +?`
	err = s.read(ctx, func(tx *transaction) {
		for r := range tx.rows(query, int64(store.Sealed), int64(seal.HeaderSize), after, int64(limit)) {
			marks = append(marks, store.Mark{Revision: r.integer(), Size: r.integer(), Resource: r.text(), Header: r.blob()})
		}
	})
	return marks, err
}

// Rewrite implements store.Sealable.
func (s *Store) Rewrite(ctx context.Context, revisions []int64) error {
	return s.explain(s.writer.transact(ctx, func(tx *transaction) {
		sealer, e := s.sealer(tx), newEditor(tx)
		for _, revision := range revisions {
			if tx.err == nil {
				e.rewrite(sealer, revision)
			}
		}
	}, nil))
}

func (e *editor) rewrite(sealer *store.Sealer, revision int64) {
	// The transaction of the writer has no codec, so the value comes as it is stored.
	var row store.Row
	for r := range e.rows(currentRecordAt, revision) {
		row.Record, row.Remains = e.readRecord(r)
	}
	if row.Damage == store.Unreadable {
		e.fail(ErrDamaged)
	}
	if row.Revision == 0 {
		return
	}
	if sealer.Covers(row.Resource) {
		e.concealTerms(place{e.idOf(row.Collection), store.Path(row.Namespace, row.Name)}, revision)
	}
	intact := row.Damage == store.Sound
	if !intact {
		row.Value = row.Remains
	}
	intact, err := sealer.Reseal(&row.Record, intact)
	e.fail(err)
	value := row.StoredValue()
	sum := checksum(value)
	if !intact {
		sum ^= 1
	}
	e.exec(`UPDATE log SET encoding = ?, checksum = ?, value = ? WHERE revision = ?`, encodingOf(value), sum, value, revision)
}

// concealTerms changes the terms of an object, if it is at a revision. That needs
// no departure, as every query that found the object by a former term finds it by store.Unindexed.
func (e *editor) concealTerms(at place, revision int64) {
	var terms []string
	const query = `SELECT terms FROM objects WHERE collection = ? AND path = ? AND revision = ?`
	for r := range e.rows(query, at.collection, at.path, revision) {
		terms = store.UnpackTerms(r.blob())
	}
	concealed := store.ConcealTerms(terms)
	if slices.Equal(terms, concealed) {
		return
	}
	for _, term := range terms {
		e.exec(`DELETE FROM terms WHERE collection = ? AND term = ? AND path = ?`, at.collection, term, at.path)
	}
	e.changeTerms(at, revision, nil, concealed)
	e.exec(`UPDATE objects SET terms = ? WHERE collection = ? AND path = ?`, store.PackTerms(concealed), at.collection, at.path)
}

package sqlite

import (
	"context"
	"errors"

	"github.com/coracle/coracle/internal/storage/store"
)

// Secret implements store.Store.
func (s *Store) Secret(ctx context.Context, name string, generate func() ([]byte, error)) ([]byte, error) {
	var value []byte
	var generateErr error
	err := s.writer.transact(ctx, func(tx *transaction) {
		for r := range tx.rows(`SELECT encoding, value FROM `+s.layout.keys+` WHERE name = ?`, name) {
			var err error
			value, err = s.codec.DecodeCredential(name, store.Encoding(r.integer()), r.blob())
			tx.fail(err)
			return
		}
		if tx.err != nil {
			return
		}
		if value, generateErr = generate(); generateErr == nil {
			tx.insertKey(name, s.sealCredential(tx, name, value))
		}
	}, nil)
	if err := errors.Join(generateErr, s.explain(err)); err != nil {
		return nil, err
	}
	return value, nil
}

func (tx *transaction) insertKey(name string, value []byte) {
	tx.exec(`INSERT INTO keys VALUES (?, 1, ?, ?)`, name, encodingOf(value), value)
}

package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/coracle/coracle/internal/storage/store"
)

// Secret implements store.Store.
func (s *Store) Secret(ctx context.Context, name string, generate func() ([]byte, error)) ([]byte, error) {
	value, found, err := s.readSecret(ctx, name)
	if found || err != nil {
		return value, err
	}
	value, err = generate()
	if err != nil {
		return nil, err
	}
	// If another server has been quicker, its value stays.
	err = s.writeSealed(ctx, func(ctx context.Context, tx pgx.Tx, sealer *store.Sealer) error {
		stored, err := sealer.Credential(name, value)
		if err == nil {
			_, err = tx.Exec(ctx, `INSERT INTO coracle_keys (name, encoding, value) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
				name, encodingOf(stored), stored)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	value, found, err = s.readSecret(ctx, name)
	if err == nil && !found {
		err = fmt.Errorf("%w: a failover has lost the new key %q", store.ErrUnavailable, name)
	}
	return value, err
}

// readSecret returns no value that a failover could lose.
func (s *Store) readSecret(ctx context.Context, name string) (value []byte, found bool, err error) {
	var encoding int16
	err = s.attempt(ctx, workTimeout, func(ctx context.Context) error {
		return s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			err := conn.QueryRow(ctx, `SELECT encoding, value FROM `+s.layout.keys+` k WHERE name = $1`, name).
				Scan(&encoding, &value)
			found = err == nil
			switch {
			case errors.Is(err, pgx.ErrNoRows):
				return nil
			case found && s.replication.synchronous.Load():
				return s.awaitStandby(ctx, conn.Conn())
			}
			return err
		})
	})
	if err == nil {
		value, err = s.codec.DecodeCredential(name, store.Encoding(encoding), value)
	}
	if err != nil {
		return nil, false, err
	}
	return value, found, nil
}

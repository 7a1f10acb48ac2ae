package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Secret implements store.Store.
func (s *Store) Secret(ctx context.Context, name string, generate func() ([]byte, error)) ([]byte, error) {
	value, found, err := s.querySecret(ctx, `SELECT value FROM coracle_secrets WHERE name = $1`, name)
	if found || err != nil {
		return value, err
	}
	value, err = generate()
	if err != nil {
		return nil, err
	}
	// If another server has been quicker, the update returns its value.
	value, _, err = s.querySecret(ctx, `
		INSERT INTO coracle_secrets VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING value`,
		name, value)
	return value, err
}

// querySecret returns no value that a failover could lose.
func (s *Store) querySecret(ctx context.Context, sql string, args ...any) (value []byte, found bool, err error) {
	err = s.attempt(ctx, workTimeout, func(ctx context.Context) error {
		return s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
			err := conn.QueryRow(ctx, sql, args...).Scan(&value)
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
	if err != nil {
		return nil, false, err
	}
	return value, found, nil
}

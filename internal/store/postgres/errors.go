package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/coracle/coracle/internal/store"
)

// refusal returns the error with which the database refused a statement, and so undid its transaction.
// It is nil if the session was lost instead.
func refusal(err error) *pgconn.PgError {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	if refused, answered := errors.AsType[*pgconn.PgError](err); answered && !connecting && refused.SeverityUnlocalized == "ERROR" {
		return refused
	}
	return nil
}

// isPassing reports whether an error code tells of the database's condition, and not of the statement.
func isPassing(code string) bool {
	const readOnly, serialization, deadlock, outOfMemory, lockTimeout, cancelled = "25006", "40001", "40P01", "53200", "55P03", "57014"
	return slices.Contains([]string{readOnly, serialization, deadlock, outOfMemory, lockTimeout, cancelled}, code)
}

// explainCommit is explain for the error of a request that ended in COMMIT.
func (s *Store) explainCommit(ctx context.Context, err error) error {
	if refusal(err) != nil || pgconn.SafeToRetry(err) {
		return s.explain(ctx, err)
	}
	return fmt.Errorf("%s: %w: %v", s.name, store.ErrUnknownOutcome, err) //nolint:errorlint // a timeout in here is not the request's
}

// explain names the database in the error of something that had no effect.
func (s *Store) explain(ctx context.Context, err error) error {
	const diskFull = "53100"
	switch refused := refusal(err); {
	case err == nil, errors.Is(err, store.ErrCompacted), errors.Is(err, store.ErrUnavailable):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, store.ErrNotEmpty):
	case refused == nil, isPassing(refused.Code):
		err = fmt.Errorf("%w: %v", store.ErrUnavailable, err) //nolint:errorlint // a timeout in here is not the request's
	case refused.Code == diskFull:
		err = fmt.Errorf("%w; free some space and try again: %w", store.ErrDiskFull, err)
	}
	return fmt.Errorf("%s: %w", s.name, err)
}

// attempt runs something that has no effect if it fails. A connection that has died in
// the pool fails at once, and the others will have too, so that gets a second try on new ones.
func (s *Store) attempt(ctx context.Context, timeout time.Duration, run func(ctx context.Context) error) error {
	if broken := s.broken.Load(); broken != nil {
		return *broken
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := run(limited)
	if err != nil && refusal(err) == nil && ctx.Err() == nil && !errors.Is(err, store.ErrCompacted) && !errors.Is(err, store.ErrUnavailable) {
		if s.pool.Reset(); limited.Err() == nil {
			err = run(limited)
		}
	}
	return s.explain(ctx, err)
}

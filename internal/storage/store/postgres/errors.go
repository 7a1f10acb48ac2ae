package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/coracle/coracle/internal/storage/seal"
	"github.com/coracle/coracle/internal/storage/store"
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

// PostgreSQL's error codes.
const (
	readOnly    = "25006"
	deadlock    = "40P01"
	diskFull    = "53100"
	lockTimeout = "55P03"
)

// nameReadOnly adds the likely cause to PostgreSQL's refusal to write, which names none.
func nameReadOnly(err error) error {
	if refused := refusal(err); refused != nil && refused.Code == readOnly {
		return fmt.Errorf("%w; default_transaction_read_only is on for the server, the database or the role", err)
	}
	return err
}

// isPassing reports whether an error code tells of the database's condition, and not of the statement.
func isPassing(code string) bool {
	const serialization, outOfMemory, cancelled = "40001", "53200", "57014"
	return slices.Contains([]string{readOnly, serialization, deadlock, outOfMemory, lockTimeout, cancelled}, code)
}

// isUndecodable reports whether the database has answered with a value that this server cannot decode.
func isUndecodable(err error) bool {
	return errors.Is(err, store.ErrTooNew) || errors.Is(err, seal.ErrMissingKey) || errors.Is(err, store.ErrDamagedCredentials)
}

// explainCommit is explain for the error of a request that ended in COMMIT.
func (s *Store) explainCommit(ctx context.Context, err error) error {
	if refusal(err) != nil || pgconn.SafeToRetry(err) {
		return s.explain(ctx, err)
	}
	s.inDoubt.Store(true)
	s.suspectPrimary()
	return s.report(fmt.Errorf("%s: %w: %v", s.name, store.ErrUnknownOutcome, err)) //nolint:errorlint // a timeout in here is not the request's
}

// explain names the database in the error of something that had no effect.
func (s *Store) explain(ctx context.Context, err error) error {
	switch refused := refusal(err); {
	case err == nil, errors.Is(err, store.ErrCompacted):
		return err
	case errors.Is(err, store.ErrUnavailable):
		s.suspectPrimary()
		return s.report(err)
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, store.ErrNotEmpty), isUndecodable(err):
	case refused == nil, isPassing(refused.Code):
		s.suspectPrimary()
		err = fmt.Errorf("%w: %v", store.ErrUnavailable, nameReadOnly(err)) //nolint:errorlint // a timeout in here is not the request's
	case refused.Code == diskFull:
		err = fmt.Errorf("%w; free some space and try again: %w", store.ErrDiskFull, err)
	}
	return s.report(fmt.Errorf("%s: %w", s.name, err))
}

// attempt runs something that has no effect if it fails. A connection that has died in
// the pool fails at once, and the others will have too, so that gets a second try on new ones.
func (s *Store) attempt(ctx context.Context, timeout time.Duration, run func(ctx context.Context) error) error {
	if broken := s.broken.Load(); broken != nil {
		return *broken
	}
	if s.pooled.Load() {
		return s.explain(ctx, errPooled)
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := run(limited)
	answered := refusal(err) != nil || errors.Is(err, store.ErrUnavailable) || isUndecodable(err)
	if err != nil && !answered && ctx.Err() == nil {
		s.pool.Reset()
		if limited.Err() == nil {
			err = run(limited)
		}
	}
	return s.explain(ctx, s.blameFormat(limited, s.pool, err))
}

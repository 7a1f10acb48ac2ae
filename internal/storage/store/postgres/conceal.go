package postgres

import (
	"errors"

	"github.com/coracle/coracle/internal/storage/store"
)

// Conceal makes later errors tell only their kind, and sends their causes to the log. A server calls it before it
// takes requests: a cause names the database's host and user, and an error can end up in any answer.
func (s *Store) Conceal() { s.concealing.Store(true) }

// concealed is an error whose text is safe to show.
type concealed struct{ cause error }

func (c concealed) Unwrap() error { return c.cause }

func (c concealed) Error() string {
	switch {
	case errors.Is(c.cause, store.ErrUnknownOutcome):
		return store.ErrUnknownOutcome.Error()
	case errors.Is(c.cause, store.ErrDiskFull):
		return store.ErrDiskFull.Error() + "; free some space and try again"
	case errors.Is(c.cause, store.ErrUnavailable):
		return store.ErrUnavailable.Error()
	}
	return "the store has failed; the server's log has the cause"
}

// report is the last step of every error that names the database.
func (s *Store) report(err error) error {
	if _, done := errors.AsType[concealed](err); done || !s.concealing.Load() {
		return err
	}
	s.causes.Do(func() { s.log.Warn("the database has failed a request", "error", err) })
	return concealed{err}
}

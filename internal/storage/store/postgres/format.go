package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// Every read and write of a store also reads its format, so a server finds out at once that a
// newer one has migrated it. It then refuses all work, as it does after a rewind.

func tooNew(format int) error {
	return fmt.Errorf("%w (it has format %d, this build reads up to %d); upgrade Coracle", store.ErrTooNew, format, store.Format)
}

// formatChanged breaks the store, which has been found in another format than it was opened in.
func (s *Store) formatChanged(format int) error {
	cause := tooNew(format)
	if format <= store.Format {
		cause = fmt.Errorf("its format has changed from %d to %d; start again", s.layout.format, format)
	}
	return s.breakDown("the store has another format", cause)
}

// rowQuerier is a pool, a connection or a transaction.
type rowQuerier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// checkFormat breaks the store if it has been migrated. Every format keeps the column that it reads.
func (s *Store) checkFormat(ctx context.Context, session rowQuerier) error {
	var format int
	if err := session.QueryRow(ctx, `SELECT format FROM coracle_position`).Scan(&format); err != nil {
		return err
	}
	if format > s.layout.format {
		return s.formatChanged(format)
	}
	return nil
}

// blameFormat returns the store's breakage in place of a refusal that a newer format explains, and else the same error.
// A statement that does not fit the new tables fails before it can report their format.
func (s *Store) blameFormat(ctx context.Context, session rowQuerier, err error) error {
	if refused := refusal(err); refused == nil || isPassing(refused.Code) || isCorrupt(err) {
		return err
	}
	_ = s.checkFormat(ctx, session) // if it fails too, the first error stands
	if broken := s.broken.Load(); broken != nil {
		return *broken
	}
	return err
}

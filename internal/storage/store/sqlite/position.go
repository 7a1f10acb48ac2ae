package sqlite

import (
	"context"
	"fmt"

	"github.com/coracle/coracle/internal/storage/store"
)

// extent is the row of the table position.
type extent struct {
	store.Position
	reach store.Reach
	// floor is that of a collection with no row, and time that of the latest change.
	floor, time int64
}

func (tx *transaction) extent(l *layout) (e extent) {
	for r := range tx.rows(l.position) {
		e.Revision, e.Compacted = r.integer(), r.integer()
		e.reach = store.Reach{Bytes: r.integer(), Forgotten: store.TimeAt(r.integer())}
		e.floor, e.time = r.integer(), r.integer()
		return e
	}
	tx.fail(fmt.Errorf("%w: its revision is missing", ErrDamaged))
	return e
}

// Position implements store.Store. For the file's only writer it takes no query.
// It fails while a commit is in doubt, and so does every request, as each begins by asking for the position.
func (s *Store) Position(ctx context.Context) (store.Position, error) {
	if err := s.writer.confirm(ctx); err != nil {
		return store.Position{}, s.explain(err)
	}
	return *s.position.Load(), nil
}

// Heard implements store.Store.
func (s *Store) Heard() int64 { return s.position.Load().Revision }

// Changed implements store.Store.
func (s *Store) Changed() <-chan struct{} { return s.changed.Next() }

// Reach implements store.Store.
func (s *Store) Reach(ctx context.Context) (reach store.Reach, err error) {
	err = s.read(ctx, func(tx *transaction) { reach = tx.extent(s.layout).reach })
	return reach, err
}

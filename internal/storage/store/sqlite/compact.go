package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// vacuumStep is the most pages that one transaction returns to the file system, so that commits go on in between.
const vacuumStep = 512

// Compact implements store.Store.
func (s *Store) Compact(ctx context.Context, retention store.Retention) error {
	s.makeRoom(ctx, 0)
	before := s.position.Load().Compacted
	start, err := s.advanceWindow(ctx, retention)
	if err == nil {
		err = store.Trim(ctx, shelf{s}, before, start, retention)
	}
	for more := true; err == nil && more; {
		err = s.writer.transact(ctx, func(tx *transaction) { more = tx.isSparse() && tx.vacuum(vacuumStep) }, nil)
	}
	return s.explain(err)
}

// advanceWindow moves the start of the watch window as the retention asks, and returns it.
func (s *Store) advanceWindow(ctx context.Context, retention store.Retention) (int64, error) {
	position := *s.position.Load()
	start, err := s.windowStart(ctx, position, retention)
	if err != nil || start <= position.Compacted {
		return position.Compacted, err
	}
	return start, s.startWindowAt(ctx, start)
}

// startWindowAt commits before any record goes, so that no reader, and no restart, takes a gap for the whole log.
func (s *Store) startWindowAt(ctx context.Context, start int64) error {
	var position store.Position
	return s.writer.transact(ctx, func(tx *transaction) {
		position = *s.position.Load()
		position.Compacted = max(position.Compacted, start)
		tx.exec(`UPDATE position SET compacted = ?`, position.Compacted)
	}, func() { s.position.Store(&position) })
}

// windowStart returns the last revision before the watch window.
func (s *Store) windowStart(ctx context.Context, position store.Position, retention store.Retention) (int64, error) {
	var byTime, bySize int64
	if !retention.WatchSince.IsZero() {
		err := s.reads.QueryRowContext(ctx, `
			SELECT coalesce((SELECT revision - 1 FROM log WHERE revision > ? AND time >= ? ORDER BY revision LIMIT 1), ?)`,
			position.Compacted, retention.WatchSince.UnixNano(), position.Revision).Scan(&byTime)
		if err != nil {
			return 0, err
		}
	}
	if retention.WatchBytes <= 0 {
		return byTime, nil
	}
	err := s.reads.QueryRowContext(ctx, `
		SELECT coalesce(max(successor), 0) FROM (
			SELECT successor, sum(size) OVER (ORDER BY successor DESC) AS total FROM replaced WHERE successor > ?
		) WHERE total > ?`, max(position.Compacted, byTime), retention.WatchBytes).Scan(&bySize)
	return max(byTime, bySize), err
}

// shelf shows the store to store.Trim.
type shelf struct{ *Store }

func (s shelf) Replacements(ctx context.Context, after, through int64, limit int) ([]store.Replacement, error) {
	return readRows(ctx, s.reads, func(rows *sql.Rows) (r store.Replacement, err error) {
		var nanoseconds int64
		err = rows.Scan(&r.Successor, &r.Revision, &r.Resource, &nanoseconds, &r.Size, &r.Deleted)
		r.Time = time.Unix(0, nanoseconds)
		return r, err
	}, `SELECT * FROM replaced WHERE successor > ? AND successor <= ? ORDER BY successor LIMIT ?`, after, through, limit)
}

func (s shelf) Drop(ctx context.Context, replacements []store.Replacement, forgotten time.Time) error {
	return s.writer.transact(ctx, func(tx *transaction) {
		var freed int64
		for _, r := range replacements {
			if tx.row(`DELETE FROM replaced WHERE successor = ? RETURNING size`, []any{r.Successor}, &r.Size) {
				freed += r.Size
			}
			if tx.exec(`DELETE FROM log WHERE revision = ?`, r.Revision); r.Deleted {
				tx.exec(`DELETE FROM log WHERE revision = ?`, r.Successor)
			}
		}
		tx.exec(`UPDATE position SET kept = kept - ?, forgotten = max(forgotten, ?)`, freed, store.Nanoseconds(forgotten))
	}, nil)
}

// isSparse reports whether more than a quarter of the file is unused. Steady writes would only take less than that back.
func (tx *transaction) isSparse() bool {
	var free, total int64
	tx.row(`SELECT * FROM pragma_freelist_count, pragma_page_count`, nil, &free, &total)
	return free >= vacuumStep && free >= total/4
}

// vacuum returns up to so many unused pages to the file system, and reports whether it returned any.
func (tx *transaction) vacuum(pages int64) bool {
	var before, after int64
	tx.row(`PRAGMA freelist_count`, nil, &before)
	// The pragma frees one page for each row that is read.
	tx.each(fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, pages), nil, nil, func() bool { return true })
	tx.row(`PRAGMA freelist_count`, nil, &after)
	return after < before
}

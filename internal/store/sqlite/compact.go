package sqlite

import (
	"context"
	"database/sql"
	"time"

	"github.com/coracle/coracle/internal/store"
)

// Compaction works in short transactions, so that commits go on between them.
const (
	vacuumStep   = `PRAGMA incremental_vacuum(512)`
	vacuumedSize = 512 // pages, as in vacuumStep
)

// Compact implements store.Store.
func (s *Store) Compact(ctx context.Context, retention store.Retention) error {
	before := s.position.Load().Compacted
	start, err := s.advanceWindow(ctx, retention)
	if err == nil {
		err = store.Trim(ctx, shelf{s}, before, start, retention)
	}
	for more := true; err == nil && more; {
		err = s.writer.transact(ctx, func(tx *transaction) { more = tx.vacuum() }, nil)
	}
	return s.explain(err)
}

// advanceWindow moves the start of the watch window. It commits before any
// record goes, so that no reader, and no restart, takes a gap for the whole log.
func (s *Store) advanceWindow(ctx context.Context, retention store.Retention) (int64, error) {
	position := *s.position.Load()
	start, err := s.windowStart(ctx, position, retention)
	if err != nil || start <= position.Compacted {
		return position.Compacted, err
	}
	return start, s.writer.transact(ctx, func(tx *transaction) {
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

// vacuum returns some free pages to the file system, and reports whether it did.
// It leaves a quarter of the file free, which steady writes would only take back.
func (tx *transaction) vacuum() bool {
	var free, total int64
	tx.row(`SELECT * FROM pragma_freelist_count, pragma_page_count`, nil, &free, &total)
	if free < vacuumedSize || free < total/4 {
		return false
	}
	// The pragma frees one page for each row that is read.
	tx.each(vacuumStep, nil, nil, func() bool { return true })
	var left int64
	tx.row(`PRAGMA freelist_count`, nil, &left)
	return left < free
}

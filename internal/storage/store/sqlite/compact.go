package sqlite

import (
	"context"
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
		err = store.Trim(ctx, replacedRecords{s}, before, start, retention)
	}
	if err == nil {
		err = s.writer.transact(ctx, func(tx *transaction) {
			tx.exec(`DELETE FROM abandoned WHERE NOT EXISTS (SELECT 1 FROM owners WHERE owner = uid)`)
		}, nil)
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
func (s *Store) windowStart(
	ctx context.Context, position store.Position, retention store.Retention,
) (start int64, err error) {
	start = position.Compacted
	err = s.readers.snapshot(ctx, func(tx *transaction) {
		if !retention.WatchSince.IsZero() {
			start = tx.lastBefore(retention.WatchSince, start, position.Revision)
		}
		if retention.WatchBytes <= 0 {
			return
		}
		var total int64
		for r := range tx.rows(`SELECT successor, size FROM replaced WHERE successor > ? ORDER BY successor DESC`, start) {
			successor := r.integer()
			total += r.integer()
			if total > retention.WatchBytes {
				start = successor
				return
			}
		}
	})
	return start, err
}

// lastBefore returns the revision, from low to high, after which the retained records are no earlier than a time.
// It is a binary search, as times never go back.
func (tx *transaction) lastBefore(t time.Time, low, high int64) int64 {
	for low < high && tx.err == nil {
		middle := low + (high-low+1)/2
		if tx.integer(`SELECT time < ? FROM log WHERE revision >= ? ORDER BY revision LIMIT 1`, t.UnixNano(), middle) != 0 {
			low = middle
		} else {
			high = middle - 1
		}
	}
	return low
}

// replacedRecords shows the store to store.Trim.
type replacedRecords struct{ *Store }

func (s replacedRecords) Replacements(
	ctx context.Context, after, through int64, limit int,
) (found []store.Replacement, err error) {
	err = s.readers.snapshot(ctx, func(tx *transaction) {
		for r := range tx.rows(`SELECT successor, revision, coalesce(resource, ''), time, size, deleted
			FROM replaced LEFT JOIN collections ON id = collection
			WHERE successor > ? AND successor <= ? ORDER BY successor LIMIT +?`, after, through, int64(limit)) {
			found = append(found, store.Replacement{
				Successor: r.integer(), Revision: r.integer(), Resource: r.text(),
				Time: time.Unix(0, r.integer()), Size: r.integer(), Deleted: r.flag(),
			})
		}
	})
	return found, err
}

func (s replacedRecords) LeadingTo(ctx context.Context, revision int64, limit int) ([]store.Record, error) {
	var found store.Row
	retained := false
	err := s.read(ctx, func(tx *transaction) { found, retained = tx.recordAt(s.layout, revision) })
	if err != nil || !retained {
		return nil, err
	}
	return s.History(ctx, store.HistoryQuery{
		Resource: found.Resource, Namespace: found.Namespace, Name: found.Name, Through: revision, Limit: limit,
	})
}

func (s replacedRecords) Drop(ctx context.Context, replacements []store.Replacement, forgotten time.Time) error {
	return s.writer.transact(ctx, func(tx *transaction) {
		var freed int64
		floors := map[int64]int64{}
		for _, dropped := range replacements {
			// The freeing of disk space may have dropped it already.
			for r := range tx.rows(`SELECT collection, size FROM replaced WHERE successor = ?`, dropped.Successor) {
				collection := r.integer()
				floors[collection] = max(floors[collection], dropped.Successor)
				freed += r.integer()
			}
			tx.exec(`DELETE FROM replaced WHERE successor = ?`, dropped.Successor)
			tx.exec(`DELETE FROM log WHERE revision = ?`, dropped.Revision)
			if dropped.Deleted {
				tx.exec(`DELETE FROM log WHERE revision = ?`, dropped.Successor)
			}
		}
		for collection, floor := range floors {
			tx.raiseFloor(collection, floor)
		}
		tx.exec(`UPDATE position SET kept = kept - ?, forgotten = max(forgotten, ?)`, freed, store.Nanoseconds(forgotten))
	}, nil)
}

// raiseFloor drops the departures that no read needs any more, and a custom collection once it has no record.
// A built-in one stays: see store.Floors.
func (tx *transaction) raiseFloor(collection, floor int64) {
	tx.exec(`UPDATE collections SET floor = max(floor, ?) WHERE id = ?`, floor, collection)
	tx.exec(`DELETE FROM departures INDEXED BY departures_by_revision
		WHERE collection = ? AND revision <= ?`, collection, floor)
	const inUse = `SELECT EXISTS (SELECT 1 FROM log WHERE collection = ?1)
		OR EXISTS (SELECT 1 FROM objects WHERE collection = ?1)
		OR EXISTS (SELECT 1 FROM collections WHERE id = ?1 AND definition = '')`
	if tx.integer(inUse, collection) != 0 {
		return
	}
	tx.exec(`UPDATE position
		SET floor = max(position.floor, coalesce((SELECT floor FROM collections WHERE id = ?), 0))`, collection)
	tx.exec(`DELETE FROM tallies WHERE namespace = '' AND collection = ?`, collection)
	tx.exec(`DELETE FROM collections WHERE id = ?`, collection)
}

// isSparse reports whether more than a quarter of the file is unused. Steady writes would only take less than that back.
func (tx *transaction) isSparse() bool {
	free := tx.integer(`PRAGMA freelist_count`)
	return free >= vacuumStep && free >= tx.integer(`PRAGMA page_count`)/4
}

// vacuum returns up to so many unused pages to the file system, and reports whether it returned any.
func (tx *transaction) vacuum(pages int64) bool {
	before := tx.integer(`PRAGMA freelist_count`)
	tx.exec(fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, pages))
	return tx.integer(`PRAGMA freelist_count`) < before
}

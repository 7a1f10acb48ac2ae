package sqlite

import (
	"context"

	"github.com/coracle/coracle/internal/storage/store"
)

const (
	// countSince gives the objects that were created after ?2 less those that were deleted, and the size of the latter.
	// The pluses keep SQLite off the index by path.
	countSince = `SELECT coalesce(sum((op = 1) - (op = 3)), 0), coalesce(sum(iif(op = 3, length(value), 0)), 0) FROM log
		WHERE revision > ?2 AND revision <= ?6 AND +collection = ?1 AND +path >= ?3 AND +path < ?4`

	countListed = `SELECT count(*), coalesce(sum(size), 0) FROM objects WHERE` + inObjects + `AND created <= ?2
		AND (created > 0 OR revision <= ?2 OR ` + objectThen + ` IS NOT NULL)`

	notListed = ` AND NOT EXISTS (
		SELECT 1 FROM objects WHERE objects.collection = ?1 AND objects.path = departures.path AND created <= ?2)`
	// A delete's replacement has the size of two values.
	selectDeparted = `SELECT count(*),
		coalesce(sum((SELECT size / 2 FROM replaced WHERE successor = departures.revision)), 0) FROM`

	countDeparted    = selectDeparted + departuresByPath + whereDeparted + notListed
	countFewDeparted = selectDeparted + departuresByRevision + whereDeparted + notListed
)

// Count implements store.Index.
func (s *Store) Count(ctx context.Context, query store.Query) (tally store.Tally, err error) {
	err = s.read(ctx, func(tx *transaction) {
		v, paths := s.view(tx, query.Collection, query.Revision), spanOf(query)
		counted := false
		if query.From == "" {
			tally, counted = v.countFromTally(query.Namespace, paths)
		}
		if !counted {
			tx.ctx = ctx
			tally = v.countPaths(paths)
		}
	})
	return tally, err
}

// countFromTally takes the changes since the view's revision back out of the stored tally.
// It reports false if counting paths would be cheaper, or if the log is broken.
func (v *view) countFromTally(namespace string, paths span) (tally store.Tally, counted bool) {
	lastChange := v.lastChange
	const query = `SELECT objects, bytes, revision FROM tallies WHERE namespace = ? AND collection = ?`
	for r := range v.rows(query, namespace, v.id) {
		tally.Objects, tally.Bytes, lastChange = r.integer(), r.integer(), r.integer()
	}
	// These are the costs of a row of the log and of a departure, in rows of objects.
	const fewChanges, changeCost, departureCost = 1024, 4, 16
	switch changes := lastChange - v.revision; {
	case changes <= 0:
		return tally, true
	case changes > fewChanges && changes*changeCost > tally.Objects+v.departures(changes)*departureCost:
		return tally, false
	}
	for r := range v.rows(countSince, v.args(paths, deletion, lastChange)...) {
		tally.Objects -= r.integer()
		tally.Bytes += r.integer()
	}
	return tally, !v.forgiveCorruption()
}

func (v *view) countPaths(paths span) (tally store.Tally) {
	queries := []string{countListed}
	switch departures := v.departures(fewDepartures + 1); {
	case departures > fewDepartures:
		queries = append(queries, countDeparted)
	case departures > 0:
		queries = append(queries, countFewDeparted)
	}
	for _, query := range queries {
		for r := range v.rows(query, v.args(paths, deletion)...) {
			tally.Objects += r.integer()
			tally.Bytes += r.integer()
		}
	}
	return tally
}

// Tallies implements store.Index.
func (s *Store) Tallies(ctx context.Context) (map[store.Collection]store.Tally, error) {
	tallies := map[store.Collection]store.Tally{}
	err := s.read(ctx, func(tx *transaction) {
		for r := range tx.rows(`SELECT resource, definition, objects, bytes FROM tallies CROSS JOIN collections ON id = collection
			WHERE namespace = '' AND objects > 0`) {
			name := store.Collection{Resource: r.text(), Definition: r.text()}
			tallies[name] = store.Tally{Objects: r.integer(), Bytes: r.integer()}
		}
	})
	return tallies, err
}

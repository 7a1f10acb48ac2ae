package sqlite

import (
	"context"
	"slices"

	"github.com/coracle/coracle/internal/storage/store"
)

const (
	// fewDepartures is the most departures since a revision that are read by revision and sorted, for each page.
	// More are read by path, which passes over the earlier departures between a page's objects instead.
	fewDepartures int64 = 4096
	// mostProbedTerms bounds the work of choosing a term.
	mostProbedTerms = 16
)

// Range implements store.Index.
func (s *Store) Range(ctx context.Context, query store.Query) (page store.Page, err error) {
	err = s.read(ctx, func(tx *transaction) {
		v, paths := s.view(tx, query.Collection, query.Revision), spanOf(query)
		if query.Paths != nil {
			page = v.pick(query.PathsLeft(), query.Limit)
			return
		}
		// A page can come out empty where everything is younger than the revision.
		for tx.err == nil {
			page = v.page(paths, query.Terms, query.Limit)
			if len(page.Records) > 0 || page.Next == "" {
				return
			}
			paths.from = page.Next
			tx.fail(ctx.Err())
		}
	})
	if err != nil {
		return store.Page{}, err
	}
	store.LogLost(s.log, page.Records)
	return page, nil
}

// pick returns the objects at the first of some paths.
func (v *view) pick(paths []string, limit int) store.Page {
	page := pageBuilder{limit: limit}
	for _, path := range paths {
		if !page.accepts(path) {
			break
		}
		page.add(v.object(path))
	}
	return page.Page
}

// pageBuilder fills a page within its bounds.
type pageBuilder struct {
	store.Page
	limit, bytes int
}

// accepts reports whether there is room for the object at a path. If not, the next page starts there.
func (b *pageBuilder) accepts(path string) bool {
	if len(b.Records) < b.limit && b.bytes < store.ReadBytes {
		return true
	}
	b.Next = path
	return false
}

// add ignores nil.
func (b *pageBuilder) add(record *store.Record) {
	if record == nil {
		return
	}
	// Records are large, so a page that has more than a few gets its room at once.
	const few, usual = 8, 512
	if len(b.Records) == few && b.limit > few {
		b.Records = slices.Grow(b.Records, min(b.limit, usual)-few)
	}
	b.Records = append(b.Records, *record)
	b.bytes += len(record.Value)
}

// page reads the objects that are listed now, and adds those that were then.
func (v *view) page(paths span, terms []string, limit int) store.Page {
	const leastPaths, mostPaths = 256, 4096
	g := gathering{view: v, span: paths, limit: limit, step: int64(min(max(limit, leastPaths), mostPaths))}
	term, records, listing := deletion, objectRecords, objectPaths
	if len(terms) > 0 {
		term, records, listing = v.rarest(paths, terms, g.step), termRecords, termPaths
	}
	departures := v.departures(fewDepartures + 1)
	if departures > fewDepartures {
		// If departures fill the pages, each would otherwise pass over the same objects that are younger than the view.
		g.firstPaths(listing, term)
	}
	g.addRecords(records, listing, term)
	g.addDeparted(term, departures)
	if len(terms) > 0 {
		g.addPaths(termPaths, store.Unindexed)
		g.addDeparted(store.Unindexed, departures)
	}
	page := g.merge()
	if page.Next == "" && g.end != paths.end {
		page.Next = g.end
	}
	return page
}

// rarest returns the term that has the fewest objects in a span or, of those that have many, the sparsest at its start.
func (v *view) rarest(paths span, terms []string, enough int64) string {
	if len(terms) == 1 {
		return terms[0]
	}
	best, fewest, furthest := "", enough+1, ""
	for _, term := range terms[:min(len(terms), mostProbedTerms)] {
		args := v.args(paths, term, min(enough, fewest+1))
		for r := range v.rows(`SELECT count(*), coalesce(max(path), '') FROM (`+termPaths+`)`, args...) {
			count, last := r.integer(), r.text()
			if count < fewest || (count == fewest && last > furthest) {
				best, fewest, furthest = term, count, last
			}
		}
	}
	return best
}

// departures counts the collection's departures since the view's revision, up to a bound.
func (v *view) departures(most int64) int64 {
	if v.isCurrent() {
		return 0
	}
	const query = `SELECT count(*) FROM (
		SELECT 1 FROM` + departuresByRevision + `WHERE collection = ? AND revision > ? LIMIT +?)`
	return v.integer(query, v.id, v.revision, most)
}

// readListed reads a page with one query, which fails on a broken page of the log.
func (v *view) readListed(query string, paths span, term string, limit int) store.Page {
	b := pageBuilder{limit: limit}
	for r := range v.rows(query, v.args(paths, term)...) {
		record := store.Record{Key: store.Key{Collection: v.name}}
		path := r.place(&record.Key)
		if !b.accepts(path) {
			break
		}
		record.Revision, record.Op = r.integer(), store.Op(r.integer())
		record.UID, record.Schema, record.Terminating, record.Cause = r.text(), r.integer(), r.flag(), r.text()
		v.readValue(r, &record)
		if record.Damage == store.Unreadable {
			// Either the record is damaged, or the object did not exist yet.
			b.add(v.object(path))
		} else {
			b.add(&record)
		}
	}
	return b.Page
}

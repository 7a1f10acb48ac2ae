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

// The queries of a range. ?6 is a number of rows.
const (
	inObjects = ` objects.collection = ?1 AND objects.path >= ?3 AND objects.path < ?4 `
	inTerms   = ` terms.collection = ?1 AND terms.term = ?5 AND terms.path >= ?3 AND terms.path < ?4 `

	// A record that is missing, or is another object's, gives NULLs.
	joinRecord = ` LEFT JOIN log
		ON log.revision = iif(objects.revision <= ?2, objects.revision, ` + replacedSinceStart + `objects.path` + replacedSinceEnd + `)
		AND +log.collection = ?1 AND +log.path = objects.path AND (log.uid = objects.uid OR objects.revision > ?2) `
	selectListed = `SELECT objects.path, objects.namespace_size, log.revision, op, log.uid, schema, log.terminating, cause,
		encoding, checksum, value FROM `

	recordsByPath = selectListed + `objects` + joinRecord + `WHERE` + inObjects + `AND created <= ?2 ORDER BY objects.path`
	recordsByTerm = selectListed + `terms CROSS JOIN objects ON objects.collection = ?1 AND objects.path = terms.path` +
		joinRecord + `WHERE` + inTerms + `AND created <= ?2 ORDER BY terms.path`

	pathsByPath = `SELECT path FROM objects WHERE` + inObjects + `ORDER BY path LIMIT +?6`
	pathsByTerm = `SELECT path FROM terms WHERE` + inTerms + `ORDER BY path LIMIT +?6`

	inDepartures = ` departures.collection = ?1 AND departures.revision > ?2 AND term = ?5
		AND departures.path >= ?3 AND departures.path < ?4 AND ` + replacedSinceStart + `departures.path` + replacedSinceEnd + ` IS NOT NULL `
	departuresByRevision = `SELECT path FROM departures INDEXED BY departures_by_revision WHERE` + inDepartures + `ORDER BY path LIMIT +?6`
	departuresByPath     = `SELECT path FROM departures INDEXED BY sqlite_autoindex_departures_1 WHERE` + inDepartures + `ORDER BY path LIMIT +?6`
)

// Range implements store.Index.
func (s *Store) Range(ctx context.Context, query store.Query) (page store.Page, err error) {
	err = s.read(ctx, func(tx *transaction) {
		v, paths := s.view(tx, query.Collection, query.Revision), spanOf(query)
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
	// Each query of paths takes one more than a page holds, to learn where the next starts.
	const leastPaths, mostPaths = 256, 4096
	count := int64(min(max(limit, leastPaths), mostPaths) + 1)
	wholeEnd := paths.end
	term, records, listing := deletion, recordsByPath, pathsByPath
	if len(terms) > 0 {
		term, records, listing = v.rarest(paths, terms, count), recordsByTerm, pathsByTerm
	}
	departures := v.departuresQuery()
	if departures == departuresByPath {
		// If departures fill the pages, each would otherwise pass over the same objects that are younger than the view.
		v.firstPaths(listing, &paths, term, count)
	}

	var others []string
	listed := v.readListed(records, paths, term, limit)
	if v.forgiveCorruption() {
		listed = store.Page{}
		others = v.firstPaths(listing, &paths, term, count)
	}
	if listed.Next != "" {
		paths.end = listed.Next
	}
	if len(terms) > 0 {
		others = append(others, v.firstPaths(pathsByTerm, &paths, store.Unindexed, count)...)
	}
	if departures != "" {
		others = append(others, v.firstPaths(departures, &paths, term, count)...)
	}
	if departures != "" && len(terms) > 0 {
		others = append(others, v.firstPaths(departures, &paths, store.Unindexed, count)...)
	}

	page := store.Page{Records: listed.Records}
	if len(others) > 0 {
		page = v.merge(listed.Records, others, paths, limit)
	}
	if page.Next == "" && paths.end != wholeEnd {
		page.Next = paths.end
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
		for r := range v.rows(`SELECT count(*), coalesce(max(path), '') FROM (`+pathsByTerm+`)`, v.args(paths, term, enough)...) {
			count, last := r.integer(), r.text()
			if count < fewest || (count == fewest && last > furthest) {
				best, fewest, furthest = term, count, last
			}
		}
	}
	return best
}

// departuresQuery returns the cheaper query for the departures since the view's revision, or nothing if there are none.
func (v *view) departuresQuery() string {
	const query = `SELECT 1 FROM departures INDEXED BY departures_by_revision
		WHERE collection = ? AND revision > ? LIMIT 1 OFFSET +?`
	switch {
	case v.isCurrent(), v.integer(query, v.id, v.revision, int64(0)) == 0:
		return ""
	case v.integer(query, v.id, v.revision, fewDepartures) == 0:
		return departuresByRevision
	}
	return departuresByPath
}

// firstPaths returns fewer than count paths of a query. If there are more, it ends the span where those begin.
func (v *view) firstPaths(query string, paths *span, term string, count int64) []string {
	found := v.texts(query, v.args(*paths, term, count)...)
	if int64(len(found)) < count {
		return found
	}
	paths.end = found[count-1]
	return found[:count-1]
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

// merge makes a page of the listed records and the objects at other paths, as far as they are within a span.
func (v *view) merge(listed []store.Record, others []string, paths span, limit int) store.Page {
	known := make(map[string]*store.Record, len(listed))
	for i := range listed {
		path := store.Path(listed[i].Namespace, listed[i].Name)
		known[path] = &listed[i]
		others = append(others, path)
	}
	slices.Sort(others)
	b := pageBuilder{limit: limit}
	for _, path := range slices.Compact(others) {
		if !paths.endsAfter(path) || !b.accepts(path) {
			break
		}
		record := known[path]
		if record == nil {
			record = v.object(path)
		}
		b.add(record)
	}
	return b.Page
}

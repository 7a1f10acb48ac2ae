package sqlite

import (
	"cmp"
	"slices"

	"github.com/coracle/coracle/internal/storage/store"
)

// gathering collects the candidates for a page from several queries.
// A query that has more than it may give moves the end of the span to where it has stopped.
type gathering struct {
	*view
	span
	// limit is that of the page, and step the most paths that one query gives.
	limit int
	step  int64
	// runs are records in order of path, and paths name objects that have yet to be read.
	runs  [][]store.Record
	paths []string
}

// addRecords runs a query of records. If that meets a broken page of the log, it falls back on one of their paths.
func (g *gathering) addRecords(records, paths, term string) {
	page := g.readListed(records, g.span, term, g.limit)
	if g.forgiveCorruption() {
		g.addPaths(paths, term)
		return
	}
	if len(page.Records) > 0 {
		g.runs = append(g.runs, page.Records)
	}
	g.end = cmp.Or(page.Next, g.end)
}

func (g *gathering) addPaths(query, term string) {
	g.paths = append(g.paths, g.firstPaths(query, term)...)
}

func (g *gathering) addDeparted(term string, departures int64) {
	switch {
	case departures > fewDepartures:
		g.addRecords(departedRecords, departedPaths, term)
	case departures > 0:
		g.addPaths(fewDepartedPaths, term)
	}
}

func (g *gathering) firstPaths(query, term string) []string {
	found := g.texts(query, g.args(g.span, term, g.step+1)...)
	if int64(len(found)) <= g.step {
		return found
	}
	g.end = found[g.step]
	return found[:g.step]
}

// merge makes a page of the candidates that are within the span.
func (g *gathering) merge() store.Page {
	if len(g.runs) == 1 && len(g.paths) == 0 {
		return store.Page{Records: g.runs[0]}
	}
	known := map[string]*store.Record{}
	for _, run := range g.runs {
		for i := range run {
			path := store.Path(run[i].Namespace, run[i].Name)
			known[path] = &run[i]
			g.paths = append(g.paths, path)
		}
	}
	slices.Sort(g.paths)
	b := pageBuilder{limit: g.limit}
	for _, path := range slices.Compact(g.paths) {
		if !g.endsAfter(path) || !b.accepts(path) {
			break
		}
		record := known[path]
		if record == nil {
			record = g.object(path)
		}
		b.add(record)
	}
	return b.Page
}

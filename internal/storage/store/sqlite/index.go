package sqlite

import (
	"context"
	"strings"

	"github.com/coracle/coracle/internal/storage/store"
)

// A read as of a revision starts from the current objects. One that has changed since was then what its first later
// change replaced. Those that have been deleted since, or have lost the term that is asked for, are in departures.
// So no read passes over the retained revisions of an object.
//
// The queries of a view share their parameters: ?1 is the collection, ?2 the revision, ?3 a path, which may be
// the first of a range, ?4 the end of that range, and ?5 a term.

// With a path between them, these are an expression for the revision that the path's first change after ?2 replaced.
// It is NULL if that change is a create, or if there is none.
const (
	replacedSinceStart = `(SELECT replaced.revision FROM replaced WHERE successor = (
		SELECT later.revision FROM log AS later INDEXED BY log_by_path WHERE later.collection = ?1 AND later.path = `
	replacedSinceEnd = ` AND later.revision > ?2 ORDER BY later.revision LIMIT 1))`
)

// view is one collection as of one revision.
type view struct {
	*transaction
	layout *layout
	name   store.Collection
	// id is 0 if the collection has no record. lastChange is the revision of its latest.
	id, revision, lastChange int64
}

// view fails the transaction if the revision is below the collection's floor.
func (s *Store) view(tx *transaction, name store.Collection, revision int64) *view {
	v := &view{transaction: tx, layout: s.layout, name: name, revision: revision}
	var floor int64
	for r := range tx.rows(`SELECT id, floor, revision FROM collections LEFT JOIN tallies ON namespace = '' AND collection = id
		WHERE resource = ? AND definition = ?`, name.Resource, name.Definition) {
		v.id, floor, v.lastChange = r.integer(), r.integer(), r.integer()
	}
	if v.id == 0 {
		floor = tx.extent(s.layout).floor
	}
	if revision < floor {
		tx.fail(store.ErrCompacted)
	}
	return v
}

// isCurrent reports whether the collection is still as it was at the view's revision.
func (v *view) isCurrent() bool { return v.lastChange <= v.revision }

// Get implements store.Index.
func (s *Store) Get(ctx context.Context, key store.Key, revision int64) (record *store.Record, err error) {
	err = s.read(ctx, func(tx *transaction) {
		record = s.view(tx, key.Collection, revision).object(store.Path(key.Namespace, key.Name))
	})
	if err != nil || record == nil || record.Key != key {
		return nil, err
	}
	if record.Lost() {
		store.LogLost(s.log, []store.Record{*record})
	}
	return record, nil
}

// object returns the object at a path, or nil. Damage to its record is not an error.
func (v *view) object(path string) *store.Record {
	listed := store.Row{Current: true}
	listed.Collection = v.name
	const query = `SELECT revision, path, namespace_size, uid, terminating FROM objects
		WHERE collection = ?1 AND revision <= ?2 AND path = ?3`
	for r := range v.rows(query, v.id, v.revision, path) {
		listed.Revision = r.integer()
		r.place(&listed.Key)
		listed.UID, listed.Terminating = r.text(), r.flag()
	}
	switch {
	case listed.Revision != 0:
		v.salvage(v.layout, &listed)
		return &listed.Record
	case v.isCurrent():
		return nil
	}
	return v.replacedObject(path)
}

// replacedObject is object for a path that has no current object as old as the view.
func (v *view) replacedObject(path string) *store.Record {
	revision := v.integer(`SELECT coalesce(`+replacedSinceStart+`?3`+replacedSinceEnd+`, 0)`, v.id, v.revision, path)
	if revision == 0 {
		return nil
	}
	read, found := v.recordAt(v.layout, revision)
	if found && read.Collection == v.name && store.Path(read.Namespace, read.Name) == path {
		return &read.Record
	}
	lost := &store.Record{Revision: revision, Op: store.Updated, Damage: store.Unreadable}
	lost.Collection, lost.Name = v.name, path
	if namespace, name, namespaced := strings.Cut(path, "/"); namespaced {
		lost.Namespace, lost.Name = namespace, name
	}
	return lost
}

// CollectionsIn implements store.Index.
func (s *Store) CollectionsIn(ctx context.Context, namespace string) (names []store.Collection, err error) {
	err = s.read(ctx, func(tx *transaction) {
		for r := range tx.rows(`SELECT resource, definition FROM tallies CROSS JOIN collections ON id = collection
			WHERE namespace = ? AND objects > 0`, namespace) {
			names = append(names, store.Collection{Resource: r.text(), Definition: r.text()})
		}
	})
	return names, err
}

// span is the paths from one on, up to but without another. An empty end is no bound.
type span struct{ from, end string }

func spanOf(query store.Query) span {
	if query.Namespace == "" {
		return span{from: query.From}
	}
	// The byte after the slash is the digit 0.
	return span{from: max(query.From, query.Namespace+"/"), end: query.Namespace + "0"}
}

func (s span) endsAfter(path string) bool { return s.end == "" || path < s.end }

// args returns the parameters of the view's queries, and then any others.
func (v *view) args(paths span, term string, others ...any) []any {
	var end any = paths.end
	if paths.end == "" {
		end = []byte{0} // SQLite sorts every blob after all text
	}
	return append([]any{v.id, v.revision, paths.from, end, term}, others...)
}

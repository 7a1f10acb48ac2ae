package sqlite

import (
	"slices"

	"github.com/coracle/coracle/internal/storage/store"
)

// deletion is the term of the departure that a delete leaves, beside those of the object's terms.
const deletion = ""

// editor writes records, and all that goes with them, for one commit or import.
type editor struct {
	*transaction
	// ids has the collections that have been looked up, with 0 for one that has no row.
	ids map[store.Collection]int64
	// tallies has the changes that flushTallies has yet to write.
	tallies map[scope]tallyChange
}

// scope is the key of a tally.
type scope struct {
	namespace  string
	collection int64
}

type tallyChange struct {
	store.Tally
	revision int64
}

// place is the key of an object.
type place struct {
	collection int64
	path       string
}

func newEditor(tx *transaction) *editor {
	return &editor{transaction: tx, ids: map[store.Collection]int64{}, tallies: map[scope]tallyChange{}}
}

// idOf returns 0 for a collection that has no row.
func (e *editor) idOf(name store.Collection) int64 {
	id, known := e.ids[name]
	if !known {
		id = e.integer(`SELECT id FROM collections WHERE resource = ? AND definition = ?`, name.Resource, name.Definition)
		e.ids[name] = id
	}
	return id
}

// placeOf gives the key's collection a row, if it has none.
func (e *editor) placeOf(key store.Key) place {
	id := e.idOf(key.Collection)
	if id == 0 {
		id = e.integer(`SELECT coalesce(max(id), 0) + 1 FROM collections`)
		e.exec(`INSERT OR FAIL INTO collections VALUES (?, ?, ?, (SELECT floor FROM position))`, key.Resource, key.Definition, id)
		e.ids[key.Collection] = id
	}
	return place{collection: id, path: store.Path(key.Namespace, key.Name)}
}

// appendRecord writes a row to the log with the given value and checksum, and then its owners and claims.
func (e *editor) appendRecord(at place, r *store.Row, value []byte, sum int64) {
	e.exec(`INSERT OR FAIL INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.Revision, at.collection, at.path, int64(len(r.Namespace)), int64(r.Op), r.Time.UnixNano(),
		r.UID, r.Schema, r.Terminating, r.User, r.Verb, r.Cause,
		r.Transaction, r.Impersonator, r.Manager, r.AuditID, encodingOf(value), sum, value)
	if old := r.Replaces; old.Revision != 0 {
		e.exec(`INSERT OR FAIL INTO replaced VALUES (?, ?, ?, ?, ?, ?)`,
			r.Revision, old.Revision, at.collection, r.Time.UnixNano(), old.Size, old.Deleted)
	}
	if !r.Current {
		return
	}
	for _, owner := range r.Owners {
		e.exec(`INSERT OR IGNORE INTO owners VALUES (?, ?)`, r.Revision, owner)
	}
	for _, claim := range r.Claims {
		e.exec(`INSERT OR REPLACE INTO claims VALUES (?, ?)`, claim, r.Revision)
	}
}

func (e *editor) insertObject(at place, r *store.Row, created, size int64) {
	e.exec(`INSERT OR FAIL INTO objects VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, at.collection, at.path,
		r.Revision, created, int64(len(r.Namespace)), r.UID, r.Terminating, size, expiry(r), store.PackTerms(r.Terms))
}

// expiry is the column objects.expires.
func expiry(r *store.Row) any {
	if r.Expires.IsZero() {
		return nil
	}
	return r.Expires.UnixNano()
}

// changeTerms writes only the terms that differ.
func (e *editor) changeTerms(at place, revision int64, before, after []string) {
	for _, term := range before {
		if !slices.Contains(after, term) {
			e.exec(`DELETE FROM terms WHERE collection = ? AND term = ? AND path = ?`, at.collection, term, at.path)
			e.depart(at, term, revision)
		}
	}
	for _, term := range after {
		if !slices.Contains(before, term) {
			e.exec(`INSERT OR IGNORE INTO terms VALUES (?, ?, ?)`, at.collection, term, at.path)
		}
	}
}

func (e *editor) depart(at place, term string, revision int64) {
	e.exec(`INSERT OR FAIL INTO departures VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET revision = ?4`,
		at.collection, term, at.path, revision)
}

// count notes a change for the tallies of its namespace and of its whole collection.
func (e *editor) count(at place, r *store.Row, change store.Tally) {
	add := func(to scope) {
		sum := e.tallies[to]
		sum.Objects += change.Objects
		sum.Bytes += change.Bytes
		sum.revision = r.Revision
		e.tallies[to] = sum
	}
	add(scope{collection: at.collection})
	if r.Namespace != "" {
		add(scope{namespace: r.Namespace, collection: at.collection})
	}
}

func (e *editor) flushTallies() {
	for to, change := range e.tallies {
		e.exec(`INSERT OR FAIL INTO tallies VALUES (?1, ?2, ?3, ?4, ?5)
			ON CONFLICT DO UPDATE SET objects = objects + ?3, bytes = bytes + ?4, revision = ?5`,
			to.namespace, to.collection, change.Objects, change.Bytes, change.revision)
		if to.namespace != "" && change.Objects <= 0 {
			e.exec(`DELETE FROM tallies WHERE namespace = ? AND collection = ? AND objects = 0`, to.namespace, to.collection)
		}
	}
	clear(e.tallies)
}

// noteAbandoned records the objects that were deleted after a revision and still have dependents.
func (e *editor) noteAbandoned(after int64) {
	e.exec(`INSERT OR REPLACE INTO abandoned SELECT uid, cause FROM replaced CROSS JOIN log ON log.revision = successor
		WHERE successor > ? AND deleted AND EXISTS (SELECT 1 FROM owners WHERE owner = uid)`, after)
}

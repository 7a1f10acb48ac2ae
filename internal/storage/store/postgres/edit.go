package postgres

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// collectionIDs gives collections their numbers. It is valid only while its transaction has the lock on the log.
type collectionIDs struct {
	known map[store.Collection]int32
	// last is the highest number in use.
	last int32
}

// object is a current object, as a commit needs to know it.
type object struct {
	store.Head
	terms []string
}

type tallyID struct {
	collection int32
	namespace  string
}

// edit gathers the changes to all tables that some rows make.
type edit struct {
	ids *collectionIDs
	// added lists the collections that are new to the store.
	added              []store.Collection
	log                logColumns
	replaced           replacedColumns
	created, updated   objectColumns
	deleted            idColumns
	newTerms, oldTerms termColumns
	tags               tagColumns
	// vacated has the revisions that are no longer current.
	vacated []int64
	tallies map[tallyID]store.Tally
	// removedUIDs and removedCauses describe the deletes.
	removedUIDs   byteas
	removedCauses []string
}

func newEdit(ids *collectionIDs) *edit { return &edit{ids: ids, tallies: map[tallyID]store.Tally{}} }

// editOf returns the edit of a commit. An object that it writes several times goes straight to its last state.
func editOf(state *lockedState, writes []store.Write) (*edit, error) {
	last := make(map[store.Key]int, len(writes))
	for i := range writes {
		last[writes[i].Record.Key] = i
	}
	e := newEdit(&state.ids)
	for i := range writes {
		row := writes[i].Row()
		if err := state.sealer.Row(&row); err != nil {
			return nil, err
		}
		id := e.addRecord(&row)
		if last[row.Key] == i {
			e.setObject(id, state.objects[row.Key], &row)
		}
		if row.Op == store.Deleted {
			e.removedUIDs = append(e.removedUIDs, []byte(row.UID))
			e.removedCauses = append(e.removedCauses, row.Cause)
		}
	}
	return e, nil
}

func (e *edit) collectionID(collection store.Collection) int32 {
	if _, known := e.ids.known[collection]; !known {
		e.ids.last++
		e.ids.known[collection] = e.ids.last
		e.added = append(e.added, collection)
	}
	return e.ids.known[collection]
}

// addRecord appends a row to the log, and returns the ID of its object.
func (e *edit) addRecord(row *store.Row) objectID {
	id := objectID{e.collectionID(row.Collection), keyOf(pathOf(row.Key))}
	e.log.add(id, row)
	if row.Replaces.Revision != 0 {
		e.replaced.add(id.collection, row)
	}
	return id
}

// setObject takes an object from its stored state, which is zero if it has none, to that of a row.
func (e *edit) setObject(id objectID, old object, row *store.Row) {
	existed := old.Revision != 0
	switch {
	case existed && row.Current:
		e.updated.add(id, row)
	case existed:
		e.deleted.add(id)
	case row.Current:
		e.created.add(id, row)
	}
	if existed {
		e.vacated = append(e.vacated, old.Revision)
		e.count(id, row.Namespace, -1, int64(old.Size))
	}
	var terms []string
	if row.Current {
		terms = row.Terms
		e.count(id, row.Namespace, 1, storedSize(row))
		e.addTags(id, row)
	}
	for _, term := range difference(old.terms, terms) {
		e.oldTerms.add(id, term)
	}
	for _, term := range difference(terms, old.terms) {
		e.newTerms.add(id, term)
	}
}

func (e *edit) addTags(id objectID, row *store.Row) {
	e.tags.add(id, row.Revision, ownerKind, row.Owners...)
	e.tags.add(id, row.Revision, claimKind, row.Claims...)
	if row.Terminating {
		e.tags.add(id, row.Revision, terminatingKind, "")
	}
	if !row.Expires.IsZero() {
		e.tags.add(id, row.Revision, expiryKind, string(expiryTag(row.Expires.UnixNano())))
	}
}

func (e *edit) count(id objectID, namespace string, sign, size int64) {
	for _, scope := range slices.Compact([]string{"", namespace}) {
		tally := e.tallies[tallyID{id.collection, scope}]
		tally.Objects += sign
		tally.Bytes += sign * size
		e.tallies[tallyID{id.collection, scope}] = tally
	}
}

func distinct(values []string) []string {
	if len(values) < 2 {
		return values
	}
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// difference returns the distinct values that are not among others.
func difference(values, others []string) (rest []string) {
	for _, value := range values {
		if !slices.Contains(others, value) {
			rest = append(rest, value)
		}
	}
	return distinct(rest)
}

// queue adds the statements that make the edit to a batch.
func (e *edit) queue(batch *pgx.Batch) {
	for _, added := range e.added {
		batch.Queue(`INSERT INTO coracle_collections SELECT $1, $2, $3, floor FROM coracle_position`,
			e.ids.known[added], added.Resource, added.Definition)
	}
	queueUnlessEmpty(batch, len(e.log.key), insertLog, e.log.arguments()...)
	queueUnlessEmpty(batch, len(e.replaced.size), insertReplaced, e.replaced.arguments()...)
	queueUnlessEmpty(batch, len(e.created.key), insertObjects, e.created.arguments()...)
	queueUnlessEmpty(batch, len(e.updated.key), updateObjects, e.updated.arguments()...)
	queueUnlessEmpty(batch, len(e.deleted.key), deleteObjects, e.deleted.arguments()...)
	queueUnlessEmpty(batch, len(e.oldTerms.term), deleteTerms, e.oldTerms.arguments()...)
	queueUnlessEmpty(batch, len(e.newTerms.term), insertTerms, e.newTerms.arguments()...)
	queueUnlessEmpty(batch, len(e.vacated), `DELETE FROM coracle_tags WHERE revision = ANY ($1)`, e.vacated)
	queueUnlessEmpty(batch, len(e.tags.tag), insertTags, e.tags.arguments()...)
	queueUnlessEmpty(batch, len(e.removedUIDs), `
		INSERT INTO coracle_abandoned SELECT * FROM unnest($1::bytea[], $2::text[]) removed (uid, cause)
		WHERE `+isOwner("removed.uid")+` ON CONFLICT DO NOTHING`, e.removedUIDs, e.removedCauses)
	e.queueTallies(batch)
}

func (e *edit) queueTallies(batch *pgx.Batch) {
	var scopes, shrunk idColumns
	var objects, bytes []int64
	for scope, change := range e.tallies {
		if change == (store.Tally{}) {
			continue
		}
		id := objectID{scope.collection, keyOf(scope.namespace)}
		scopes.add(id)
		objects = append(objects, change.Objects)
		bytes = append(bytes, change.Bytes)
		if change.Objects < 0 {
			shrunk.add(id)
		}
	}
	queueUnlessEmpty(batch, len(objects), `
		INSERT INTO coracle_tallies AS t (collection, namespace, objects, bytes)
		SELECT unnest($1::integer[]), unnest($2::bytea[]), unnest($3::bigint[]), unnest($4::bigint[])
		ON CONFLICT (namespace, collection)
		DO UPDATE SET objects = t.objects + excluded.objects, bytes = t.bytes + excluded.bytes`,
		scopes.collection, scopes.key, objects, bytes)
	queueUnlessEmpty(batch, len(shrunk.key), `
		DELETE FROM coracle_tallies WHERE objects = 0 AND ctid = ANY (ARRAY(
			SELECT (SELECT ctid FROM coracle_tallies WHERE namespace = shrunk.namespace AND collection = shrunk.collection)
			FROM unnest($1::integer[], $2::bytea[]) shrunk (collection, namespace)))`, shrunk.arguments()...)
}

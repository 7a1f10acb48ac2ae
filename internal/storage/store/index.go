package store

import (
	"context"
	"iter"
	"slices"
	"time"
)

// Path returns an object's place in its collection. Lists are in the byte order of paths, as
// in Kubernetes, so a-b/x comes before a/x. A namespace has no slash, and a collection's objects
// either all have one or all have none.
func Path(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "/" + name
}

// Index reads the objects as they were at a revision, which must be no later than Heard.
//
// Each collection has a floor: the revision of the latest change whose replaced record compaction has
// dropped. A read at an earlier revision fails with ErrCompacted. Any other is exact, whatever has become
// of other collections. The cost of a read grows with its result, and not with the size of the collection.
//
// The records have their Key, Attributes, Cause, Revision, Op and Value. Other fields may be empty.
type Index interface {
	// Get returns one object, or nil.
	Get(ctx context.Context, key Key, revision int64) (*Record, error)
	// Range returns the first objects of a query, in order of path.
	Range(ctx context.Context, query Query) (Page, error)
	// Count counts the objects of a query, whose Terms and Limit it ignores. Without From, it reads none of them.
	Count(ctx context.Context, query Query) (Tally, error)
	// CollectionsIn returns the collections that now have an object in a namespace, or anywhere if that is empty.
	CollectionsIn(ctx context.Context, namespace string) ([]Collection, error)
	// Tallies returns the present size of each collection that has an object, in one read.
	Tallies(ctx context.Context) (map[Collection]Tally, error)
}

// Query selects objects of one collection.
type Query struct {
	Collection Collection
	// Namespace, if set, holds the objects, and From is the first path.
	Namespace, From string
	// Terms lets the store leave out objects that lack one of them and do not have the term Unindexed.
	// A store uses the term that has the fewest objects, so the caller still has to check.
	Terms []string
	// Paths, if not nil, makes Range return the objects at those paths alone, and ignore Namespace and Terms.
	// They are in order, and have at most 1,024 bytes each.
	Paths    []string
	Revision int64
	// Limit, which is positive, is the most records to return. ReadBytes bounds them too.
	Limit int
}

// PathsLeft returns those of the query's Paths that do not lie before From.
func (q Query) PathsLeft() []string {
	first, _ := slices.BinarySearch(q.Paths, q.From)
	return q.Paths[first:]
}

// Page is a run of a query's objects.
type Page struct {
	Records []Record
	// Next is the From at which the query goes on. It is empty only if there are no further objects.
	Next string
}

// Tally is the size of a set of objects.
type Tally struct {
	Objects int64
	// Bytes is about the size of their values. It may be that of a later revision.
	Bytes int64
}

// Relations finds current objects by what ties them to others, across collections.
type Relations interface {
	// Search returns the first objects that match and have a revision after the given one, in order of revision.
	// A search by expiry may instead take those that expire first, as its index has them, so that a page costs the same
	// however many have expired. Its later pages can then pass over some, which a new search finds.
	Search(ctx context.Context, filter Filter, after int64, limit int) ([]Match, error)
	// Owners returns those of the UIDs that some object names as its owner.
	Owners(ctx context.Context, uids []string) ([]string, error)
	// Abandoned returns the first deleted owners after a UID, in byte order of UID, that current objects still name.
	// The delete of an object that has dependents records it in the same commit, so the collector's work outlasts
	// a restart, compaction, and the owner's kind. Compact forgets those that no object names any more.
	Abandoned(ctx context.Context, after string, limit int) ([]Removal, error)
	// Claimants returns the objects that hold any of the claims, all as of one revision.
	Claimants(ctx context.Context, claims ...string) (map[string]Key, error)
}

// Filter selects current objects. Exactly one field is set.
type Filter struct {
	// Owner is a UID among the object's owners.
	Owner string
	// Owned selects every object that has an owner.
	Owned bool
	// Terminating selects the objects whose deletion has begun.
	Terminating bool
	// ExpiredAt is a time at or after the object's expiry.
	ExpiredAt time.Time
}

// Match is an object that a search has found.
type Match struct {
	Key
	Revision int64
}

// Removal is an object that has been deleted.
type Removal struct {
	UID string
	// Cause is that of its delete. See Origin.
	Cause string
}

// Matches yields all the objects that a filter selects, in bounded reads. search is Relations.Search.
// An object that changes meanwhile may come again, at its new revision.
func Matches(
	ctx context.Context,
	search func(context.Context, Filter, int64, int) ([]Match, error),
	filter Filter,
) iter.Seq2[Match, error] {
	const perRead = 1024
	return func(yield func(Match, error) bool) {
		for after := int64(0); ; {
			found, err := search(ctx, filter, after, perRead)
			if err != nil {
				yield(Match{}, err)
				return
			}
			for _, match := range found {
				if !yield(match, nil) {
					return
				}
			}
			if len(found) < perRead {
				return
			}
			after = found[perRead-1].Revision
		}
	}
}

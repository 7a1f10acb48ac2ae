package storetest

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// RunIndex runs the tests of store.Index and store.Relations.
func RunIndex(t *testing.T, open func(t *testing.T) store.Store) {
	t.Helper()
	for name, test := range map[string]func(*fixture){
		"index model": indexModel, "floors": floors, "selective terms": selectiveTerms, "large pages": largePages, "long paths": longPaths,
		"search": search, "abandoned": abandoned, "origins": origins,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(&fixture{T: t, Store: open(t)})
		})
	}
}

// all reads a query to its end, page by page.
func (f *fixture) all(query store.Query) (records []store.Record, err error) {
	f.Helper()
	for {
		page, err := f.Range(f.Context(), query)
		if len(page.Records) > query.Limit || (page.Next != "" && page.Next <= query.From) {
			f.Fatalf("%+v gives %d records, and goes on at %q", query, len(page.Records), page.Next)
		}
		records = append(records, page.Records...)
		if err != nil || page.Next == "" {
			return records, err
		}
		query.From = page.Next
	}
}

// modelled is an object's value and terms.
type modelled struct {
	value    string
	revision int64
	terms    []string
}

// indexModel holds random reads of random revisions to a record of every state.
func indexModel(f *fixture) {
	seed := rand.Uint64()
	f.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	anyKey := func() store.Key {
		return store.Key{Collection: widgets(), Namespace: pick("a", "a-b", "a0", "b"), Name: pick("x", "x-", "x.y", "y", "\xff")}
	}
	current, states := map[string]modelled{}, map[int64]map[string]modelled{store.FirstRevision: {}}
	for range 300 {
		k := anyKey()
		path := store.Path(k.Namespace, k.Name)
		change := create(path)
		change.Key, change.Terms = k, strings.Fields(pick("", "l1", "l2", "l1 l2", "l1 p", store.Unindexed))
		if old, exists := current[path]; exists {
			change.Op, change.Expect = []store.Op{store.Updated, store.Updated, store.Deleted}[random.IntN(3)], old.revision
		}
		written := f.put(change)
		current[path] = modelled{value: string(written.Value), revision: written.Revision, terms: change.Terms}
		if change.Op == store.Deleted {
			delete(current, path)
		}
		states[written.Revision] = maps.Clone(current)
		if random.IntN(25) == 0 {
			f.check(f.Compact(f.Context(), store.Retention{WatchBytes: 1 + random.Int64N(400)}))
		}
		revision := max(f.position().Compacted, written.Revision-random.Int64N(2)*random.Int64N(40))
		f.checkState(states[revision], anyKey(), store.Query{
			Collection: widgets(), Namespace: pick("", "", "a", "a0"), From: pick("", "", "a/", "a/x\x00", "a0/y", "c"),
			Terms: strings.Fields(pick("", "", "l1", "l1 l2", "p")), Revision: revision, Limit: 1 + random.IntN(8),
		})
	}
}

func (f *fixture) checkState(state map[string]modelled, k store.Key, query store.Query) {
	f.Helper()
	var inRange, matching []string
	for _, path := range slices.Sorted(maps.Keys(state)) {
		if path < query.From || !strings.HasPrefix(path, store.Path(query.Namespace, "")) {
			continue
		}
		inRange = append(inRange, state[path].value)
		lacks := func(term string) bool { return !slices.Contains(state[path].terms, term) }
		if !slices.ContainsFunc(query.Terms, lacks) || !lacks(store.Unindexed) {
			matching = append(matching, state[path].value)
		}
	}
	// The store may return further objects of the range.
	got := slices.DeleteFunc(f.values(f.all(query)), func(value string) bool {
		return slices.Contains(inRange, value) && !slices.Contains(matching, value)
	})
	f.equal(fmt.Sprintf("the objects of %+v", query), got, matching)
	tally, err := f.Count(f.Context(), query)
	f.equal(fmt.Sprintf("the count of %+v", query), []any{tally.Objects, err}, []any{int64(len(inRange)), nil})
	record, err := f.Get(f.Context(), k, query.Revision)
	f.check(err)
	var value string
	if record != nil {
		value = string(record.Value)
		f.equal("the key", record.Key, k)
	}
	f.equal(fmt.Sprintf("%v at %d", k, query.Revision), value, state[store.Path(k.Namespace, k.Name)].value)
}

// floors shows that dropping one collection's records leaves the past of another readable.
func floors(f *fixture) {
	leases := store.Collection{Resource: "leases"}
	lease := func(change store.Change) store.Change {
		change.Collection = leases
		return change
	}
	f.try(store.Batch{create("a"), lease(create("a")), update("a", 2), lease(update("a", 3)), update("a", 4)})
	ephemeral := func(resource string) bool { return resource == leases.Resource }
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: later(), HistorySince: time.Unix(1, 0), Ephemeral: ephemeral}))
	at := func(collection store.Collection, revision int64) store.Query {
		return store.Query{Collection: collection, Revision: revision, Limit: 10}
	}
	f.equal("what history keeps", f.values(f.all(at(widgets(), 3))), []string{"a@2."})
	f.equal("its changes", f.values(f.changesAfter(3)), []string{"a@4. was a@2.", "a@6. was a@4."})
	f.equal("the other at its floor", f.values(f.all(at(leases, 5))), []string{"a@5."})
	_, rangeErr := f.all(at(leases, 4))
	_, countErr := f.Count(f.Context(), at(leases, 4))
	_, getErr := f.Get(f.Context(), lease(create("a")).Key, 4)
	_, changesErr := f.Changes(f.Context(), store.Span{After: 4, Through: 6, Collection: &leases})
	_, logErr := f.Changes(f.Context(), store.Span{After: 5, Through: 6})
	f.equal("below the floor", []error{rangeErr, countErr, getErr, changesErr, logErr}, slices.Repeat([]error{store.ErrCompacted}, 5))

	// A collection's floor outlasts its last record.
	f.put(lease(remove("a", 5)))
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: later(), HistorySince: time.Unix(1, 0), Ephemeral: ephemeral}))
	_, err := f.all(at(leases, 6))
	f.equal("a collection that has no record left", err, store.ErrCompacted)
	f.put(lease(create("b")))
	_, err = f.all(at(leases, 6))
	f.equal("and once it has one again", err, store.ErrCompacted)
}

func selectiveTerms(f *fixture) {
	var batch store.Batch
	for i := range 3000 {
		change := create(fmt.Sprintf("o%04d", i))
		change.Terms = []string{"lcommon"}
		if i%1000 == 999 {
			change.Terms = append(change.Terms, "lrare")
		}
		batch = append(batch, change)
	}
	f.try(batch)
	for _, terms := range [][]string{{"lrare"}, {"lcommon", "lrare"}, {"lrare", "lcommon"}} {
		records, err := f.all(store.Query{Collection: widgets(), Terms: terms, Revision: f.Heard(), Limit: 500})
		f.equal(fmt.Sprint("objects read for ", terms), len(f.values(records, err)), 3)
	}
	for namespace, want := range map[string][]store.Collection{"": {widgets()}, "ns": {widgets()}, "n": nil} {
		names, err := f.CollectionsIn(f.Context(), namespace)
		f.equal("the collections in "+namespace, []any{names, err}, []any{want, nil})
	}
}

func largePages(f *fixture) {
	for _, name := range []string{"a", "b", "c"} {
		change := create(name)
		change.Value.Before = bytes.Repeat([]byte("x"), store.ReadBytes/2)
		f.put(change)
	}
	query := store.Query{Collection: widgets(), Revision: f.Heard(), Limit: 10}
	page, err := f.Range(f.Context(), query)
	f.equal("the first page", []any{revisions(page.Records), page.Next != "", err}, []any{[]int64{2, 3}, true, nil})
	tally, err := f.Count(f.Context(), query)
	f.equal("the tally", []any{tally, err}, []any{store.Tally{Objects: 3, Bytes: 3 * (store.ReadBytes/2 + 2)}, nil})
	tallies, err := f.Tallies(f.Context())
	f.equal("all tallies", []any{tallies, err}, []any{map[store.Collection]store.Tally{widgets(): tally}, nil})
}

// longPaths orders names that are too long for an entry of PostgreSQL's indexes, and differ only at their ends.
func longPaths(f *fixture) {
	var long strings.Builder
	for random := rand.New(rand.NewPCG(1, 1)); long.Len() < 6000; {
		fmt.Fprintf(&long, "%x", random.Uint64())
	}
	for _, end := range []string{"c", "a", "d", "b"} {
		change := create(end)
		change.Name, change.Terms = long.String()+end, []string{"l" + long.String()[:380]}
		f.put(change)
	}
	for _, terms := range [][]string{nil, {"l" + long.String()[:380]}} {
		query := store.Query{Collection: widgets(), Terms: terms, Revision: f.Heard(), Limit: 1}
		f.equal("the order", f.values(f.all(query)), []string{"a@3.", "b@5.", "c@2.", "d@4."})
	}
}

func search(f *fixture) {
	now := time.Now()
	with := func(change store.Change) store.Change {
		change.Owners, change.Terminating, change.Expires = []string{"owner", "other"}, true, now
		return change
	}
	f.try(store.Batch{with(create("a")), create("plain"), with(create("b")), with(create("c")), with(update("a", 2)), with(create("d")), update("d", 7)})
	for _, filter := range []store.Filter{{Owner: "owner"}, {Owned: true}, {Terminating: true}, {ExpiredAt: now}} {
		first, err := f.Search(f.Context(), filter, 0, 2)
		f.equal(fmt.Sprintf("the first of %+v", filter), []any{first, err}, []any{[]store.Match{{Key: key("b"), Revision: 4}, {Key: key("c"), Revision: 5}}, nil})
		rest, err := f.Search(f.Context(), filter, 5, 2)
		f.equal(fmt.Sprintf("the rest of %+v", filter), []any{rest, err}, []any{[]store.Match{{Key: key("a"), Revision: 6}}, nil})
	}
}

func abandoned(f *fixture) {
	ownedBy := func(change store.Change, owners ...string) store.Change {
		change.Owners = owners
		return change
	}
	because := func(change store.Change, cause string) store.Change {
		change.Cause = cause
		return change
	}
	list := func(after string, limit int) []store.Removal {
		found, err := f.Abandoned(f.Context(), after, limit)
		f.check(err)
		return found
	}
	// The dependent is made in the same commit as the deletes.
	f.try(store.Batch{create("a"), create("b"), create("childless"), create("alive")})
	f.try(store.Batch{ownedBy(create("dependent"), "uid-a", "uid-b", "uid-alive")},
		store.Batch{because(remove("b", 3), "second"), because(remove("a", 2), "first"), remove("childless", 4)})
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: later()}))
	f.equal("the first", list("", 1), []store.Removal{{UID: "uid-a", Cause: "first"}})
	f.equal("the rest", list("uid-a", 10), []store.Removal{{UID: "uid-b", Cause: "second"}})
	f.put(ownedBy(update("dependent", 6), "uid-b"))
	f.equal("once one is no longer named", list("", 10), []store.Removal{{UID: "uid-b", Cause: "second"}})
}

// origins checks what a record says of its request, and a change that follows another in its batch.
func origins(f *fixture) {
	origin := store.Origin{User: "ann", Verb: "delete", Cause: "cause", Impersonator: "root\x00", Manager: "helm\xff", AuditID: "id"}
	marked, removed := update("a", 2), remove("a", store.Preceding)
	marked.Origin, removed.Origin = origin, origin
	f.try(store.Batch{create("a")}, store.Batch{marked, removed})
	records, err := f.Changes(f.Context(), store.Span{After: store.FirstRevision, Through: f.Heard()})
	f.equal("the changes", f.values(records, err), []string{"a@2.", "a@3.", "a@4."})
	f.equal("the transactions", []int64{records[0].Transaction, records[1].Transaction, records[2].Transaction}, []int64{2, 3, 3})
	f.equal("the origin", records[2].Origin, origin)
	f.put(create("b"))
	f.refuses(update("b", store.Preceding), store.ErrConflict)
}

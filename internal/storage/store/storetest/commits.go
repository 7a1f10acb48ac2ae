package storetest

import (
	"errors"
	"slices"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

func conditions(f *fixture) {
	f.refuses(update("a", 0), store.ErrConflict)
	changed := f.Changed()
	first := f.put(create("a"))
	<-changed
	f.equal("first value", string(first.Value), "a@2.")
	f.refuses(create("a"), store.ErrExists)
	f.put(update("a", first.Revision))
	f.refuses(update("a", first.Revision), store.ErrConflict)
	f.refuses(remove("a", first.Revision), store.ErrConflict)
	f.put(remove("a", first.Revision+1))
	f.refuses(update("a", first.Revision+2), store.ErrConflict)
	f.equal("revision after refusals", f.put(create("a")).Revision, int64(5))

	successor := create("a")
	successor.Definition = "crd-2"
	f.put(successor)
	loaded, err := f.all(store.Query{Collection: widgets(), Revision: f.Heard(), Limit: 10})
	f.equal("objects of the first definition", f.values(loaded, err), []string{"a@5."})
}

func batches(f *fixture) {
	f.equal("outcomes", f.try(
		store.Batch{create("a"), create("b")},
		store.Batch{create("c"), create("a")},
		store.Batch{update("a", 2), create("c")},
		store.Batch{update("a", 2)},
	), []error{nil, store.ErrExists, nil, store.ErrConflict})
	f.equal("log", f.values(f.changesAfter(store.FirstRevision)), []string{"a@2.", "b@3.", "a@4. was a@2.", "c@5."})
	f.equal("part of the log", f.values(f.Changes(f.Context(), store.Span{After: 2, Through: 4})), []string{"b@3.", "a@4."})
	f.equal("limited log", f.values(f.Changes(f.Context(), store.Span{After: 3, Through: 5, Limit: 1, Collection: new(widgets())})), []string{"a@4. was a@2."})
}

func requirements(f *fixture) {
	child := func(name, parentUID string) store.Change {
		change := create(name)
		change.Requires = []store.Requirement{{Key: key("parent"), UID: parentUID}}
		return change
	}
	f.refuses(child("early", ""), store.ErrRequirement)
	parent := f.put(create("parent"))
	f.refuses(child("stranger", "another"), store.ErrRequirement)
	ending := update("parent", parent.Revision)
	ending.Terminating = true
	f.equal("around the start of a deletion", f.try(store.Batch{child("in time", parent.UID)}, store.Batch{ending}, store.Batch{child("late", "")}),
		[]error{nil, nil, store.ErrRequirement})
	f.refuses(child("later", ""), store.ErrRequirement)
}

func claims(f *fixture) {
	claiming := func(change store.Change, claims ...string) store.Change {
		change.Claims = claims
		return change
	}
	holder := func(claim string) string {
		holders, err := f.Claimants(f.Context(), "free", claim)
		f.check(err)
		return holders[claim].Name
	}
	f.equal("one commit", f.try(store.Batch{claiming(create("a"), "x", "y", "y")}, store.Batch{claiming(create("b"), "y")}), []error{nil, store.ErrClaimed})
	f.refuses(claiming(create("b"), "z", "x"), store.ErrClaimed)
	f.equal("holders", []string{holder("x"), holder("z")}, []string{"a", ""})
	f.equal("handing over", f.try(store.Batch{claiming(update("a", 2), "x")}, store.Batch{claiming(create("b"), "y")}), []error{nil, nil})
	f.put(claiming(remove("a", 3), "x"))
	f.put(claiming(create("c"), "x"))
	f.equal("holders", []string{holder("x"), holder("y")}, []string{"c", "b"})
}

func records(f *fixture) {
	change := create("it's \"; DROP TABLE log; --\x00%")
	change.Attributes = store.Attributes{UID: "u", Schema: 7, Terminating: true}
	change.Origin = store.Origin{User: "ü", Verb: "delete", Cause: "cause"}
	before := time.Now()
	written := f.put(change)
	if written.Time.Before(before) || written.Time.After(time.Now()) {
		f.Errorf("the record's time %v is not that of its commit", written.Time)
	}
	f.put(create("unrelated"))
	want := []store.Record{{
		Key: change.Key, Attributes: change.Attributes, Origin: change.Origin, Revision: 2, Transaction: 2,
		Op: store.Created, Time: written.Time, Value: written.Value,
	}}
	byCause, err := f.Caused(f.Context(), "cause", 0, 100)
	f.check(err)
	f.equal("by cause", byCause, want)
	byName, err := f.History(f.Context(), store.HistoryQuery{Resource: change.Resource, Namespace: change.Namespace, Name: change.Name, Through: f.Heard(), Limit: 100})
	f.check(err)
	f.equal("by name", byName, want)
	f.equal("by no cause", f.values(f.Caused(f.Context(), "", 0, 100)), []string{})
}

func indexes(f *fixture) {
	find := func(filter store.Filter) []string {
		keys, err := f.Search(f.Context(), filter, 0, 10)
		f.check(err)
		var names []string
		for _, key := range keys {
			names = append(names, key.Name)
		}
		return slices.Sorted(slices.Values(names))
	}
	now := time.Now()
	a, b, c := create("a"), create("b"), create("c")
	a.Owners, a.Expires = []string{"o1", "o2"}, now
	b.Owners, b.Expires, b.Terminating = []string{"o1"}, now.Add(time.Second), true
	c.Namespace, c.Collection = "ns2", store.Collection{Resource: "secrets"}
	f.try(store.Batch{a, b, c})
	f.equal("by owner", find(store.Filter{Owner: "o1"}), []string{"a", "b"})
	f.equal("owners", f.owners("o2", "a", "o1"), []string{"o1", "o2"})
	f.equal("owners among none", f.owners(), []string{})
	f.equal("owned", find(store.Filter{Owned: true}), []string{"a", "b"})
	f.equal("terminating", find(store.Filter{Terminating: true}), []string{"b"})
	f.equal("expired", find(store.Filter{ExpiredAt: now}), []string{"a"})

	c.Op, c.Expect = store.Deleted, 4
	f.try(store.Batch{update("a", 2), remove("b", 3), c})
	for _, filter := range []store.Filter{{Owner: "o1"}, {Owned: true}, {Terminating: true}, {ExpiredAt: now.Add(time.Hour)}} {
		f.equal("after the changes", find(filter), []string{})
	}
	f.equal("owners after the changes", f.owners("o1", "o2"), []string{})
	collections, err := f.CollectionsIn(f.Context(), "")
	f.check(err)
	f.equal("collections", collections, []store.Collection{widgets()})
}

func (f *fixture) owners(uids ...string) []string {
	owners, err := f.Owners(f.Context(), uids)
	f.check(err)
	return slices.Sorted(slices.Values(owners))
}

func secrets(f *fixture) {
	failure := errors.New("no entropy")
	_, err := f.Secret(f.Context(), "key", func() ([]byte, error) { return nil, failure })
	f.equal("failed generation", err, failure)
	for _, candidate := range []string{"first", "second"} {
		value, err := f.Secret(f.Context(), "key", func() ([]byte, error) { return []byte(candidate), nil })
		f.check(err)
		f.equal("secret", string(value), "first")
	}
}

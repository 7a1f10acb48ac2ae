package storetest

import "github.com/coracle/coracle/internal/storage/store"

func fieldIndexes(f *fixture) {
	const name = "index\x00\xff"
	edit := func(edit store.IndexEdit) error { return f.EditIndex(f.Context(), edit) }
	expectRange := func(wanted store.EntryRange, state string, entries ...store.Entry) {
		f.Helper()
		wanted.Index = name
		gotState, got, err := f.RangeEntries(f.Context(), wanted)
		f.check(err)
		f.equal("state", gotState, state)
		f.equal("entries", got, entries)
	}
	a, b, c := store.Entry{Key: "a", Value: "1"}, store.Entry{Key: "a\x00", Value: "\x00"}, store.Entry{Key: "\xfe", Value: "3"}
	all := store.EntryRange{From: "\x00", To: "\xff", Limit: 9}
	expectRange(all, "")
	for _, index := range []string{name, "other"} {
		f.check(edit(store.IndexEdit{Index: index, State: "1"}))
		f.check(edit(store.IndexEdit{Index: index, Expect: "1", State: "2", Put: []store.Entry{c, a, b}}))
	}
	f.equal("a second create", edit(store.IndexEdit{Index: name, State: "1"}), store.ErrConflict)
	f.equal("a stale edit", edit(store.IndexEdit{Index: name, Expect: "1", State: "3", Delete: []string{"a"}}), store.ErrConflict)
	f.equal("a stale removal", edit(store.IndexEdit{Index: name, Expect: "1"}), store.ErrConflict)
	expectRange(all, "2", a, b, c)
	expectRange(store.EntryRange{From: a.Key, To: c.Key, Limit: 9}, "2", a, b)
	expectRange(store.EntryRange{From: b.Key, To: c.Key, Limit: 9, Reverse: true}, "2", b)
	expectRange(store.EntryRange{From: a.Key, To: "\xff", Limit: 2, Reverse: true}, "2", c, b)
	expectRange(store.EntryRange{}, "2")

	replaced := store.Entry{Key: b.Key, Value: "new"}
	f.check(edit(store.IndexEdit{Index: name, Expect: "2", State: "3", Put: []store.Entry{replaced}, Delete: []string{a.Key}}))
	values, err := f.GetEntries(f.Context(), name, []string{a.Key, b.Key})
	f.check(err)
	f.equal("values", values, map[string]string{b.Key: "new"})

	f.check(edit(store.IndexEdit{Index: name, Expect: "3"}))
	states, err := f.IndexStates(f.Context())
	f.check(err)
	f.equal("states", states, map[string]string{"other": "2"})
	f.check(edit(store.IndexEdit{Index: "other", Expect: "2"}))
	f.check(edit(store.IndexEdit{Index: name, State: "1"}))
	expectRange(all, "1")
}

func chosenPaths(f *fixture) {
	a, b := f.put(create("a")), f.put(create("b"))
	f.put(create("c"))
	before := f.put(create("d")).Revision
	f.put(update("a", a.Revision))
	f.put(remove("b", b.Revision))
	latest := f.put(create("e")).Revision
	for revision, want := range map[int64][]string{
		before: {"a@2.", "b@3.", "d@5."},
		latest: {"a@6.", "d@5.", "e@8."},
	} {
		query := store.Query{
			Collection: widgets(), Paths: []string{"ns/a", "ns/b", "ns/d", "ns/e", "ns/f"}, Revision: revision, Limit: 2,
		}
		var got []string
		for more := true; more; more = query.From != "" {
			page, err := f.Range(f.Context(), query)
			got, query.From = append(got, f.values(page.Records, err)...), page.Next
		}
		f.equal("objects", got, want)
	}
}

package storetest

import (
	"bytes"
	"math"

	"github.com/coracle/coracle/internal/storage/store"
)

func revisions(records []store.Record) (all []int64) {
	for _, record := range records {
		all = append(all, record.Revision)
	}
	return all
}

// largeValues checks that each read of the log stops at store.ReadBytes, previous values included.
func largeValues(f *fixture) {
	read := func(records []store.Record, err error) []int64 {
		f.Helper()
		f.check(err)
		return revisions(records)
	}
	large := func(change store.Change) store.Change {
		change.Value.Before, change.Cause = bytes.Repeat([]byte("x"), store.ReadBytes/2), "large"
		return change
	}
	for _, name := range []string{"a", "b", "c"} {
		f.put(large(create(name)))
	}
	for i, name := range []string{"a", "b", "c"} {
		f.put(update(name, int64(i+2)))
	}
	f.put(large(update("a", 5)))
	f.put(large(update("a", 8)))
	f.equal("changes", read(f.Changes(f.Context(), store.Span{After: 1, Through: 9})), []int64{2, 3})
	f.equal("small changes", read(f.Changes(f.Context(), store.Span{After: 4, Through: 7})), []int64{5, 6, 7})
	f.equal("small changes with large previous values", read(f.changesAfter(4)), []int64{5, 6})
	f.equal("a cause", read(f.Caused(f.Context(), "large", 3, 100)), []int64{4, 8})
	query := store.HistoryQuery{Resource: widgets().Resource, Namespace: "ns", Name: "a", Through: math.MaxInt64, Limit: 100}
	f.equal("history", read(f.History(f.Context(), query)), []int64{8, 9})
	var all []store.Record
	for record, err := range store.Backward(f.Context(), f.History, query) {
		f.check(err)
		all = append(all, record)
	}
	f.equal("all of history", revisions(all), []int64{9, 8, 5, 2})
}

package storetest

import (
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

func churnGoesFirst(f *fixture) {
	machine := func(change store.Change) store.Change {
		change.User = "machine"
		return change
	}
	f.try(store.Batch{
		create("a"), update("a", 2), machine(update("a", 3)), machine(update("a", 4)), machine(update("a", 5)),
		machine(create("b")), machine(update("b", 7)), machine(remove("b", 8)),
		create("c"), machine(update("c", 10)), machine(remove("c", 11)),
	})
	before, err := f.Reach(f.Context())
	f.check(err)
	retention := store.Retention{WatchSince: later(), HistorySince: time.Unix(1, 0), HistoryBytes: before.Bytes}
	retention.Churn = &store.Churn{Is: func(replaced, successor *store.Record) bool {
		return replaced.User == "machine" && successor.User == "machine"
	}}
	f.check(f.Compact(f.Context(), retention))
	f.equal("churn that fits", f.history("b"), []string{"b@7.", "b@8.", "b@9."})

	for revision := f.put(machine(create("d"))).Revision; revision < 30; revision++ {
		f.put(machine(update("d", revision)))
	}
	f.check(f.Compact(f.Context(), retention))
	f.equal("churn that fits but for the watch window", f.history("b"), []string{"b@7.", "b@8.", "b@9."})

	retention.WatchSince = later()
	f.check(f.Compact(f.Context(), retention))
	f.equal("history that was full", [][]string{f.history("a"), f.history("b"), f.history("c"), f.history("d")},
		[][]string{{"a@2.", "a@3.", "a@6."}, {}, {"c@10.", "c@11.", "c@12."}, {"d@30."}})

	f.check(f.Compact(f.Context(), store.Retention{}))
	reach, err := f.Reach(f.Context())
	f.equal("what is left once all has aged", []any{reach.Bytes, f.history("a"), err}, []any{int64(0), []string{"a@6."}, nil})
}

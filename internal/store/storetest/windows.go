package storetest

import (
	"time"

	"github.com/coracle/coracle/internal/store"
)

// later returns a time after every commit so far, and before or at every further one.
func later() time.Time {
	for start := time.Now(); ; {
		if now := time.Now(); now.UnixNano() > start.UnixNano() {
			return now
		}
	}
}

func watchWindow(f *fixture) {
	f.try(store.Batch{create("a"), update("a", 2), create("gone"), remove("gone", 4), create("b")})
	start := later()
	f.try(store.Batch{remove("b", 6), update("a", 3)})
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: start}))

	f.equal("position", f.position(), store.Position{Revision: 8, Compacted: 6})
	f.equal("changes from the boundary", f.values(f.changesAfter(6)), []string{"b@7. was b@6.", "a@8. was a@3."})
	_, err := f.changesAfter(5)
	f.equal("changes from before it", err, store.ErrCompacted)
	f.equal("history of a", f.history("a"), []string{"a@3.", "a@8."})
	f.equal("history of what is gone", f.history("gone"), []string{})

	// The revision outlives the last record that bore it.
	f.put(remove("a", 8))
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: later()}))
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: start}))
	f.equal("position of the empty log", f.position(), store.Position{Revision: 9, Compacted: 9})
	f.equal("next revision", f.put(create("a")).Revision, int64(10))
}

func windowSize(f *fixture) {
	f.try(store.Batch{create("a"), update("a", 2), update("a", 3), update("a", 4), update("a", 5)})
	f.check(f.Compact(f.Context(), store.Retention{WatchBytes: int64(2 * len("a@2."))}))
	f.equal("position", f.position(), store.Position{Revision: 6, Compacted: 4})
	f.equal("history", f.history("a"), []string{"a@4.", "a@5.", "a@6."})
}

func historyWindow(f *fixture) {
	lease := func(change store.Change) store.Change {
		change.Resource = "leases"
		return change
	}
	f.try(store.Batch{create("a"), update("a", 2)})
	since := later()
	f.try(store.Batch{update("a", 3), remove("a", 4), lease(create("a")), lease(update("a", 6))})
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: later(), HistorySince: func(resource string) time.Time {
		if resource == "leases" {
			return time.Time{}
		}
		return since
	}}))
	f.equal("history", f.history("a"), []string{"a@3.", "a@4.", "a@5."})
	f.equal("history of a kind that keeps none", f.values(f.History(f.Context(), "leases", "ns", "a")), []string{"a@7."})
	_, err := f.changesAfter(3)
	f.equal("history is not replayed", err, store.ErrCompacted)
	f.check(f.Compact(f.Context(), store.Retention{}))
	f.equal("history once its window has passed", f.history("a"), []string{})
}

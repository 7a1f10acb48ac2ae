package storetest

import (
	"crypto/rand"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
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
	_, err := f.changesAfter(4)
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
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: later(), HistorySince: since, Ephemeral: func(resource string) bool { return resource == "leases" }}))
	f.equal("history", f.history("a"), []string{"a@3.", "a@4.", "a@5."})
	f.equal("history of a kind that keeps none", f.values(f.History(f.Context(), store.HistoryQuery{Resource: "leases", Namespace: "ns", Name: "a", Through: 9, Limit: 9})), []string{"a@7."})
	f.check(f.Compact(f.Context(), store.Retention{}))
	f.equal("history once its window has passed", f.history("a"), []string{})
}

func historySize(f *fixture) {
	const size = int64(len("a@2."))
	f.try(store.Batch{create("a"), update("a", 2), update("a", 3)})
	lastLost := f.put(update("a", 4))
	f.try(store.Batch{update("a", 5), remove("a", 6)})
	reach, err := f.Reach(f.Context())
	f.equal("reach", []any{reach, err}, []any{store.Reach{Bytes: 6 * size}, nil})
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: later(), HistorySince: time.Unix(1, 0), HistoryBytes: 3 * size}))
	f.equal("history", f.history("a"), []string{"a@5.", "a@6.", "a@7."})
	reach, err = f.Reach(f.Context())
	f.equal("reach at the cap", []any{reach, err}, []any{store.Reach{Bytes: 3 * size, Forgotten: lastLost.Time}, nil})
}

func historyPages(f *fixture) {
	const updates = 700 // several steps of a compaction
	batch := store.Batch{create("a"), create("b")}
	for i := range int64(updates) {
		change := update("b", 3+i)
		change.Cause = "loop"
		batch = append(batch, change)
	}
	f.try(batch)
	page := store.HistoryQuery{Resource: widgets().Resource, Namespace: "ns", Name: "b", Through: 10, Limit: 2}
	f.equal("a page of history", f.values(f.History(f.Context(), page)), []string{"b@9.", "b@10."})
	f.equal("a page of a cause", f.values(f.Caused(f.Context(), "loop", 10, 2)), []string{"b@11.", "b@12."})
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: later()}))
	f.equal("what is left", append(f.history("a"), f.history("b")...), []string{"a@2.", "b@703."})
}

// anyText stores what users can put in a name, a user's name or an owner's UID.
func anyText(f *fixture) {
	odd := "'; DROP TABLE log; -- \x00\xff\\" + rand.Text()
	for range 200 {
		odd += rand.Text() // too long for an index, even compressed
	}
	change := create(odd)
	change.User, change.Owners, change.Claims = odd, []string{odd}, []string{odd}
	f.put(change)
	f.refuses(create(odd), store.ErrExists)
	keys, err := f.Search(f.Context(), store.Filter{Owner: odd}, 0, 10)
	f.equal("found by its owner", []any{keys, err}, []any{[]store.Match{{Key: key(odd), Revision: 2}}, nil})
	f.equal("its owner", f.owners(odd, odd[:20]), []string{odd})
	records, err := f.changesAfter(store.FirstRevision)
	f.check(err)
	f.equal("its user", records[0].User, odd)
	f.equal("its history", f.history(odd), []string{odd + "@2."})
}

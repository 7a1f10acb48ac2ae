package storetest

import (
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// transactions checks the conditions on objects that a batch only reads, and the search for a batch's end.
func transactions(f *fixture) {
	read := f.put(create("read"))
	provided := func(name string, revision int64) store.Change {
		change := create("written")
		change.Requires = []store.Requirement{{Key: key(name), Exact: true, Revision: revision}}
		return change
	}
	f.refuses(provided("read", 0), store.ErrConflict)
	f.refuses(provided("read", read.Revision+1), store.ErrConflict)
	f.refuses(provided("absent", read.Revision), store.ErrConflict)
	batch := store.Batch{
		provided("read", read.Revision), update("written", store.Preceding), remove("written", store.Preceding),
		provided("absent", 0),
	}
	f.equal("a batch", f.try(batch, store.Batch{create("later")}), []error{nil, nil})
	var ends []int64
	for revision := int64(2); revision <= 7; revision++ {
		end, err := store.TransactionEnd(f.Context(), f.Scan, revision, 7)
		f.check(err)
		ends = append(ends, end)
	}
	f.equal("the ends of the transactions", ends, []int64{2, 6, 6, 6, 6, 7})
}

// emptiedCollection checks that a built-in collection which loses its last record takes no other's past with it.
func emptiedCollection(f *fixture) {
	events := store.Collection{Resource: "events"}
	created, deleted := create("event"), remove("event", 2)
	created.Collection, deleted.Collection = events, events
	f.put(created)
	f.put(deleted)
	f.check(f.Compact(f.Context(), store.Retention{
		WatchSince: time.Now().Add(time.Hour), HistorySince: time.Now().Add(-time.Hour),
		Ephemeral: func(resource string) bool { return resource == events.Resource },
	}))
	f.put(create("later"))
	_, err := f.Get(f.Context(), created.Key, 2)
	f.equal("a read of the emptied collection", err, store.ErrCompacted)
	_, err = f.Get(f.Context(), key("later"), 2)
	f.equal("a read of a newer collection", err, nil)
	found, err := f.Floors(f.Context())
	f.check(err)
	f.equal("the floors", found, store.Floors{Known: map[store.Collection]int64{events: 3, widgets(): 0}})
}

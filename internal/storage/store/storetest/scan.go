package storetest

import (
	"fmt"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

func scans(f *fixture) {
	origin := store.Origin{User: "ann", Verb: "patch", Cause: "c", Impersonator: "bo", Manager: "tool", AuditID: "id"}
	edit := update("a", 2)
	edit.Origin = origin
	f.put(create("a"))
	f.try(store.Batch{create("b"), edit})
	last := f.put(remove("b", 3))
	scan := func(stretch store.Stretch) (found []string) {
		for h, err := range store.Headers(f.Context(), f.Scan, stretch) {
			f.check(err)
			found = append(found, fmt.Sprintf("%s%s@%d<%d in %d", h.Value, h.Name, h.Revision, h.Replaces, h.Transaction))
		}
		return found
	}
	f.equal("forward", scan(store.Stretch{After: 2, Through: 9, Limit: 2}), []string{"b@3<0 in 3", "a@4<2 in 3", "b@5<3 in 5"})
	f.equal("backward", scan(store.Stretch{Through: 4, Limit: 2, Backward: true}), []string{"a@4<2 in 3", "b@3<0 in 3", "a@2<0 in 2"})
	headers, err := f.Scan(f.Context(), store.Stretch{After: 3, Through: 5, Limit: 1})
	f.check(err)
	f.equal("a header", []any{len(headers), headers[0].Key, headers[0].Origin, headers[0].UID, headers[0].Op},
		[]any{1, key("a"), origin, "uid-a", store.Updated})
	f.equal("records", f.values(f.Records(f.Context(), []int64{2, 4, 9})), []string{"a@2.", "a@4."})

	revisionAt := func(at time.Time) int64 {
		revision, err := store.RevisionAt(f.Context(), f.Scan, last.Revision, at)
		f.check(err)
		return revision
	}
	f.equal("the revisions at two times", []int64{revisionAt(time.Unix(1, 0)), revisionAt(last.Time)}, []int64{1, 5})

	f.check(f.Compact(f.Context(), store.Retention{WatchSince: later()}))
	f.equal("after compaction", scan(store.Stretch{Through: 9, Limit: 9}), []string{"a@4<0 in 3"})
	f.equal("records after compaction", f.values(f.Records(f.Context(), []int64{2, 4, 5})), []string{"a@4."})
	f.equal("the revision at a time after compaction", revisionAt(last.Time), int64(4))
}

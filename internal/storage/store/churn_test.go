package store_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

func TestACopyCanDropWhatCameBeforeDroppedChurn(t *testing.T) {
	source := open(t, filepath.Join(t.TempDir(), "db"))
	var revision int64
	for _, user := range []string{"person", "machine", "machine", "machine"} {
		next := change("a", revision, 100)
		next.User = user
		outcomes, err := source.Commit(t.Context(), []store.Batch{{next}})
		check(t, err)
		check(t, outcomes[0].Err)
		revision = outcomes[0].Records[0].Revision
	}
	later := time.Now().Add(time.Hour)
	check(t, source.Compact(t.Context(), store.Retention{
		WatchSince: later, HistorySince: time.Now().Add(-time.Hour), HistoryBytes: 150,
		Churn: &store.Churn{Is: func(replaced, _ *store.Record) bool { return replaced.User == "machine" }},
	}))
	requireContent := func(s store.Durable, records int, replacedBytes int64) {
		t.Helper()
		got := dumpOf(t, s)
		if len(got.Rows) != records || got.Reach.Bytes != replacedBytes {
			t.Errorf("the store has %d records and %d bytes of history, want %d and %d",
				len(got.Rows), got.Reach.Bytes, records, replacedBytes)
		}
	}
	for _, target := range []store.Durable{open(t, filepath.Join(t.TempDir(), "db")), connect(t, startPostgres(t).empty(t))} {
		check(t, source.Export(t.Context(), func(content store.Content) error { return target.Import(t.Context(), content) }))
		requireContent(target, 2, 101)
		check(t, target.Compact(t.Context(), store.Retention{WatchSince: later}))
		requireContent(target, 1, 0)
	}
}

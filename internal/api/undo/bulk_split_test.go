package undo

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/memory"
)

// meteredLog counts the headers that are read from a store.
type meteredLog struct {
	Log
	headers int
}

func (l *meteredLog) Scan(ctx context.Context, stretch store.Stretch) ([]store.Header, error) {
	headers, err := l.Log.Scan(ctx, stretch)
	l.headers += len(headers)
	return headers, err
}

func TestTheSearchForSplitTransactionsReadsOnlySuspectsAndKeepsToTheLimit(t *testing.T) {
	// The log has a transaction of two objects, a thousand single writes, and a transaction longer than one read.
	create := func(prefix string, count int) (batch store.Batch) {
		for i := range count {
			name := fmt.Sprint(prefix, i)
			batch = append(batch, store.Change{
				Key: store.Key{Collection: store.Collection{Resource: "configmaps"}, Namespace: "ns", Name: name},
				Op:  store.Created, Attributes: store.Attributes{UID: name}, Origin: store.Origin{User: "ann"},
			})
		}
		return batch
	}
	batches := []store.Batch{create("pair-", 2)}
	for _, single := range create("single-", 1000) {
		batches = append(batches, store.Batch{single})
	}
	objects := memory.New()
	if _, err := objects.Commit(t.Context(), append(batches, create("long-", changesPerRead+1))); err != nil {
		t.Fatal(err)
	}
	span := store.Stretch{Through: objects.Heard(), Limit: headersPerRead}

	for name, each := range map[string]struct {
		// left is the name of the one object in a transaction that is not selected.
		left    string
		scanned bool
		work    int64
		want    string
	}{
		"whole":                 {scanned: true},
		"the first is split":    {left: "pair-1", scanned: true, want: "a part of a transaction (1 in all)"},
		"the last is split":     {left: fmt.Sprint("long-", changesPerRead), want: "a part of a transaction (1 in all)"},
		"with no work to spend": {left: "pair-1", work: planWork, want: "too many changes to check"},
	} {
		log := &meteredLog{Log: objects}
		b := &bulk{sight: &sight{Past: &Past{Log: log}}, through: span.Through, queued: map[history.Ref]bool{}, work: each.work}
		if each.scanned {
			b.splits.compound = map[int64]bool{}
		}
		var selected []store.Record
		for header, err := range store.Headers(t.Context(), objects.Scan, span) {
			if err != nil {
				t.Fatal(err)
			}
			if each.scanned {
				b.splits.noteScanned(&header.Record)
			}
			if header.Name != each.left && (each.scanned || !strings.HasPrefix(header.Name, "single-")) {
				selected = append(selected, header.Record)
			}
		}
		for i := range selected {
			b.queued[refOf(selected[i].Key)] = true
			b.items = append(b.items, newItem(&selected[i], history.Delete))
			b.splits.noteSelected(&selected[i])
		}
		warnings, err := b.splitWarnings(t.Context())
		if got := strings.Join(warnings, " "); err != nil || !strings.Contains(got, each.want) || (got == "") != (each.want == "") {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, each.want)
		}
		if log.headers > 3*changesPerRead {
			t.Errorf("%s: read %d headers", name, log.headers)
		}
	}
}

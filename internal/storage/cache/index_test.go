package cache_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coracle/coracle/internal/storage/cache"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/memory"
)

// indexed is an index of objects whose terms are the letters of their values, beside a model of it.
type indexed struct {
	t     *testing.T
	cache *cache.Cache
	index *cache.Index
	// letters and revisions are those of the current objects, by name.
	letters   map[string]string
	revisions map[string]int64
	// derived counts the objects that the index has read.
	derived int
}

func newIndexed(t *testing.T) *indexed {
	objects, err := cache.New(t.Context(), memory.New(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { objects.Run(ctx, func(*store.Record) {}) })
	t.Cleanup(running.Wait)
	t.Cleanup(stop)
	x := &indexed{t: t, cache: objects, letters: map[string]string{}, revisions: map[string]int64{}}
	x.index = cache.NewIndex(objects, "things", func(obj *cache.Object) []string {
		x.derived++
		letters, _, _ := strings.Cut(string(obj.Value[2:]), `"`)
		return strings.Split(letters, "")
	})
	return x
}

// write creates or updates an object, or deletes it if it exists and remove is set.
func (x *indexed) write(name, letters string, remove bool) {
	x.t.Helper()
	change := store.Change{
		Key: store.Key{Collection: store.Collection{Resource: "things"}, Name: name},
		Op:  store.Updated, Expect: x.revisions[name],
		Value: store.Template{Before: fmt.Appendf(nil, `{"%s":`, letters), After: []byte("}")},
	}
	if change.Expect == 0 {
		change.Op = store.Created
	} else if remove {
		change.Op = store.Deleted
	}
	records, err := x.cache.Commit(x.t.Context(), store.Batch{change})
	if err != nil {
		x.t.Fatal(err)
	}
	x.letters[name], x.revisions[name] = letters, records[0].Revision
	if change.Op == store.Deleted {
		delete(x.letters, name)
		delete(x.revisions, name)
	}
}

func (x *indexed) check(terms ...string) {
	x.t.Helper()
	found, err := x.index.Find(x.t.Context(), terms...)
	if err != nil {
		x.t.Fatal(err)
	}
	for i, term := range terms {
		var got, want []string
		for _, obj := range found[i] {
			got = append(got, fmt.Sprint(obj.Name, "@", obj.Revision))
		}
		for _, name := range slices.Sorted(maps.Keys(x.letters)) {
			if strings.Contains(x.letters[name], term) {
				want = append(want, fmt.Sprint(name, "@", x.revisions[name]))
			}
		}
		if !slices.Equal(got, want) {
			x.t.Fatalf("the objects with %q: got %v, want %v", term, got, want)
		}
	}
}

func TestIndexSeesEveryChange(t *testing.T) {
	x, random := newIndexed(t), rand.New(rand.NewPCG(1, 2))
	values := []string{"", "a", "b", "ab", "aa", "cab"}
	for range 300 {
		// Some stretches are longer than one read of the log, and some longer than what the cache keeps of it.
		for range []int{0, 1, 1, 3, 3, 10, 10, 300, 2500}[random.IntN(9)] {
			x.write(fmt.Sprint("o", random.IntN(12)), values[random.IntN(len(values))], random.IntN(4) == 0)
		}
		switch random.IntN(6) {
		case 0:
			x.cache.Drop(store.Collection{Resource: "things"})
		case 1:
			if err := x.cache.Compact(t.Context(), store.Retention{WatchSince: time.Now().Add(time.Hour)}); err != nil {
				t.Fatal(err)
			}
		}
		x.check("a", "b", "c", "d")
	}
}

func TestIndexReadsOnlyWhatHasChanged(t *testing.T) {
	x := newIndexed(t)
	for i := range 500 {
		x.write(fmt.Sprint("o", i), "a", false)
	}
	x.check("a")
	x.derived = 0
	x.write("o7", "b", false)
	x.check("a", "b")
	x.check("a", "b")
	if x.derived != 2 {
		t.Errorf("the index read %d objects, want the old and the new state of one", x.derived)
	}
}

package view_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/commit"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/memory"
	"github.com/coracle/coracle/internal/storage/view"
)

// watchedStore counts what is read from a real store, can hold its ranges up, and can make its next commit panic.
type watchedStore struct {
	store.Store
	gets, ranged, replayed atomic.Int64
	gate                   chan struct{}
	panicsNext             atomic.Bool
}

func (s *watchedStore) Get(ctx context.Context, key store.Key, revision int64) (*store.Record, error) {
	s.gets.Add(1)
	return s.Store.Get(ctx, key, revision)
}

func (s *watchedStore) Range(ctx context.Context, query store.Query) (store.Page, error) {
	if s.gate != nil {
		<-s.gate
	}
	page, err := s.Store.Range(ctx, query)
	s.ranged.Add(int64(len(page.Records)))
	return page, err
}

func (s *watchedStore) Changes(ctx context.Context, span store.Span) ([]store.Record, error) {
	records, err := s.Store.Changes(ctx, span)
	s.replayed.Add(int64(len(records)))
	return records, err
}

func (s *watchedStore) Commit(ctx context.Context, batches []store.Batch) ([]store.Outcome, error) {
	if s.panicsNext.Swap(false) {
		panic("in a commit")
	}
	return s.Store.Commit(ctx, batches)
}

type rig struct {
	*testing.T
	store     *watchedStore
	feed      *feed.Feed
	cache     *view.Cache
	committer *commit.Committer
}

const window = 5 * time.Minute

// run gives a test a server's storage, on a clock that moves only when everything waits.
func run(t *testing.T, budget int64, test func(r rig)) {
	synctest.Test(t, func(t *testing.T) {
		r, logger := rig{T: t, store: &watchedStore{Store: memory.New()}}, slog.New(slog.DiscardHandler)
		var err error
		r.feed, err = feed.New(t.Context(), feed.Config{Log: r.store, Logger: logger, Window: window, Bytes: 32 << 20})
		r.check(err)
		pinned := func(name store.Collection) bool { return name.Resource == "pinned" }
		r.cache = view.New(view.Config{Index: r.store, Feed: r.feed, Logger: logger, Bytes: budget, Pinned: pinned})
		r.committer = commit.New(r.store, r.feed, logger)
		var running sync.WaitGroup
		running.Go(func() { r.feed.Run(t.Context()) })
		running.Go(func() { r.committer.Run(t.Context()) })
		t.Cleanup(running.Wait)
		defer func() { r.check(r.cache.Close()) }()
		test(r)
	})
}

func (r rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func keyOf(resource string, name any) store.Key {
	return store.Key{Collection: store.Collection{Resource: resource}, Name: fmt.Sprint(name)}
}

// create makes objects with the names from first to before end.
func (r rig) create(resource string, first, end, size int) error {
	var batch store.Batch
	for i := first; i < end; i++ {
		batch = append(batch, store.Change{Key: keyOf(resource, i), Op: store.Created, Value: store.Template{Before: bytes.Repeat([]byte("x"), size)}})
	}
	_, err := r.committer.Commit(r.Context(), batch)
	return err
}

// inMemory reads an object twice, with time for a load between, and reports whether the second read left the store alone.
func (r rig) inMemory(resource string) bool {
	r.Helper()
	var before int64
	for range 2 {
		synctest.Wait()
		before = r.store.gets.Load()
		obj, err := r.cache.Latest().Get(r.Context(), keyOf(resource, 0))
		if obj == nil {
			r.Fatalf("%s has no first object: %v", resource, err)
		}
	}
	return r.store.gets.Load() == before
}

func (r rig) expectInMemory(want map[string]bool) {
	r.Helper()
	for _, resource := range slices.Sorted(maps.Keys(want)) {
		if got := r.inMemory(resource); got != want[resource] {
			r.Errorf("%s in memory: got %v, want %v", resource, got, want[resource])
		}
	}
}

func TestTheCacheKeepsToItsBudget(t *testing.T) {
	const budget, size = 1 << 20, 10 << 10
	run(t, budget, func(r rig) {
		r.check(errors.Join(r.create("a", 0, 60, size), r.create("b", 0, 60, size), r.create("large", 0, 200, size), r.create("pinned", 0, 200, size)))
		r.expectInMemory(map[string]bool{"a": true, "b": false, "large": false, "pinned": true})
		if got := r.store.ranged.Load(); got != 260 {
			r.Errorf("%d objects were loaded, want only the 260 that are kept", got)
		}

		time.Sleep(time.Minute) // on the bubble's clock
		r.expectInMemory(map[string]bool{"b": true})
		r.expectInMemory(map[string]bool{"a": false, "pinned": true})

		r.check(r.create("b", 60, 200, size))
		r.expectInMemory(map[string]bool{"b": false})
		if got := r.cache.Bytes(); got != 0 {
			r.Errorf("with nothing cached, %d bytes are counted", got)
		}
	})
}

func TestEncodingsCountAgainstTheBudget(t *testing.T) {
	run(t, 1<<20, func(r rig) {
		r.check(r.create("a", 0, 50, 10<<10))
		for obj, err := range r.cache.Latest().Range(r.Context(), view.Query{Collection: keyOf("a", "").Collection}) {
			r.check(err)
			_, err = obj.Encoded(storage.EncodingKey{}, func() ([]byte, error) { return make([]byte, 20<<10), nil })
			r.check(err)
		}
		r.expectInMemory(map[string]bool{"a": false})
	})
}

func TestALongLoadHoldsUpNoReadAndMissesNoWrite(t *testing.T) {
	run(t, 64<<20, func(r rig) {
		r.check(r.create("a", 0, 3000, 1))
		r.store.gate = make(chan struct{})
		ctx, leave := context.WithCancel(r.Context())
		if obj, err := r.cache.Latest().Get(ctx, keyOf("a", 0)); obj == nil {
			r.Fatalf("a get during the load: %v", err)
		}
		leave()
		r.check(r.create("a", 3000, 6000, 1))
		close(r.store.gate)
		r.expectInMemory(map[string]bool{"a": true})
		count, err := r.cache.Latest().Count(r.Context(), view.Query{Collection: keyOf("a", "").Collection})
		if count != 6000 || r.store.ranged.Load() != 3000 {
			r.Errorf("%d objects from a load of %d, want 6000 and 3000: %v", count, r.store.ranged.Load(), err)
		}
	})
}

func TestThePastLeavesTheWindowByTime(t *testing.T) {
	run(t, 1<<20, func(r rig) {
		r.check(r.create("a", 0, 2, 1))
		for _, step := range []struct {
			wait time.Duration
			want error
		}{{window - time.Second, nil}, {2 * window / 5, store.ErrCompacted}} {
			time.Sleep(step.wait) // on the bubble's clock
			if _, err := r.cache.At(2); !errors.Is(err, step.want) {
				r.Errorf("after a further %v: got %v, want %v", step.wait, err, step.want)
			}
		}
	})
}

func TestFollowersInThePastShareOneBoundedRead(t *testing.T) {
	const objects, followers = 30, 20
	run(t, 1<<20, func(r rig) {
		r.check(r.create("a", 0, objects, 1<<20))
		var all []*feed.Follower
		for range followers {
			all = append(all, r.feed.Follow(keyOf("a", "")))
		}
		for after := int64(store.FirstRevision); after < r.feed.Revision(); after++ {
			for _, follower := range all {
				changes, err := follower.Changes(r.Context(), after)
				if err != nil || len(changes.Events) != 1 || changes.Through != after+1 || changes.Events[0].Object.Revision != after+1 {
					r.Fatalf("after %d: %d events through %d, %v", after, len(changes.Events), changes.Through, err)
				}
			}
		}
		if got := r.store.replayed.Load(); got != objects {
			r.Errorf("%d records were read from the store, want %d", got, objects)
		}
	})
}

type panicking struct{ resets atomic.Int64 }

func (*panicking) Apply([]*feed.Event) { panic("in an observer") }
func (p *panicking) Reset(int64)       { p.resets.Add(1) }

func TestAPanicCostsOnlyItsOwnCommit(t *testing.T) {
	run(t, 1<<20, func(r rig) {
		observer := &panicking{}
		r.feed.Observe(observer)
		r.store.panicsNext.Store(true)
		if err := r.create("a", 0, 1, 1); !errors.Is(err, store.ErrUnknownOutcome) {
			r.Errorf("a commit that panics: %v", err)
		}
		r.check(r.create("a", 0, 1, 1))
		r.expectInMemory(map[string]bool{"a": true})
		if got := observer.resets.Load(); got != 1 {
			r.Errorf("the observer was told of %d gaps, want 1", got)
		}
	})
}

// TestAnIndexSeesEveryChange indexes objects by the letters of their values, beside a model.
func TestAnIndexSeesEveryChange(t *testing.T) {
	for _, budget := range []int64{1, 1 << 20} {
		run(t, budget, func(r rig) {
			derived := 0
			index := view.NewIndex(r.cache, "a", func(obj *storage.Object) ([]string, string) {
				derived++
				letters, _, _ := strings.Cut(string(obj.Value), " ")
				return strings.Split(letters, ""), fmt.Sprint(obj.Name, "@", obj.Revision)
			})
			random, current := rand.New(rand.NewPCG(1, 2)), map[string]store.Record{}
			for round := range 100 {
				// Some stretches are longer than one read of the log, and some longer than what the feed keeps of it.
				writes := []int{0, 1, 1, 3, 3, 10, 10, 300, 2500}[random.IntN(9)]
				for range writes {
					r.writeLetters(random, current)
				}
				compacts := random.IntN(6) == 0
				if compacts {
					r.cache.Drop(keyOf("a", "").Collection)
					r.check(r.store.Compact(r.Context(), store.Retention{WatchSince: time.Now().Add(time.Hour)}))
				}
				derived = 0
				r.checkLetters(index, current)
				if round > 0 && !compacts && derived > writes {
					r.Errorf("the index read %d objects after %d writes", derived, writes)
				}
			}
		})
	}
}

func (r rig) writeLetters(random *rand.Rand, current map[string]store.Record) {
	change := store.Change{Key: keyOf("a", random.IntN(12)), Op: store.Created}
	change.Value.Before = []byte([]string{"", "a", "b", "ab", "aa", "cab"}[random.IntN(6)] + " ")
	if old, exists := current[change.Name]; exists {
		change.Op, change.Expect = []store.Op{store.Updated, store.Updated, store.Deleted}[random.IntN(3)], old.Revision
	}
	records, err := r.committer.Commit(r.Context(), store.Batch{change})
	r.check(err)
	current[change.Name] = records[0]
	if change.Op == store.Deleted {
		delete(current, change.Name)
	}
}

func (r rig) checkLetters(index *view.Index[string], current map[string]store.Record) {
	r.Helper()
	terms := []string{"a", "b", "c", "d"}
	found, err := index.Find(r.Context(), r.cache.Latest(), terms...)
	r.check(err)
	for i, term := range terms {
		var want []string
		for _, name := range slices.Sorted(maps.Keys(current)) {
			if bytes.Contains(current[name].Value, []byte(term)) {
				want = append(want, fmt.Sprint(name, "@", current[name].Revision))
			}
		}
		if !slices.Equal(found[i], want) {
			r.Fatalf("the objects with %q: got %v, want %v", term, found[i], want)
		}
	}
}

package cache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/memory"
)

// watchedStore counts what is read from a real store, and can make its next commit panic.
type watchedStore struct {
	store.Store
	replayed    atomic.Int64
	panicsFirst atomic.Bool
}

func (s *watchedStore) Changes(ctx context.Context, span store.Span) ([]store.Record, error) {
	records, err := s.Store.Changes(ctx, span)
	s.replayed.Add(int64(len(records)))
	return records, err
}

func (s *watchedStore) Commit(ctx context.Context, batches []store.Batch) ([]store.Outcome, error) {
	if s.panicsFirst.Swap(false) {
		panic("in a commit")
	}
	return s.Store.Commit(ctx, batches)
}

func start(t *testing.T, observe func(*store.Record)) (*Cache, *watchedStore) {
	watched := &watchedStore{Store: memory.New()}
	c, err := New(t.Context(), watched, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { c.Run(t.Context(), observe) })
	t.Cleanup(running.Wait)
	return c, watched
}

func keyOf(name string) store.Key {
	return store.Key{Collection: store.Collection{Resource: "things"}, Name: name}
}

func create(ctx context.Context, c *Cache, name string, size int) error {
	_, err := c.Commit(ctx, store.Batch{{Key: keyOf(name), Op: store.Created, Value: store.Template{Before: bytes.Repeat([]byte("x"), size)}}})
	return err
}

func TestFollowersInThePastShareOneBoundedRead(t *testing.T) {
	const objects, followers = 30, 20
	c, watched := start(t, func(*store.Record) {})
	for i := range objects {
		if err := create(t.Context(), c, fmt.Sprint(i), 1<<20); err != nil {
			t.Fatal(err)
		}
	}
	var all []*Follower
	for range followers {
		all = append(all, c.Follow(keyOf("")))
	}
	for after := int64(store.FirstRevision); after < c.Revision(); after++ {
		var shared *Object
		for _, follower := range all {
			changes, err := follower.Changes(t.Context(), after)
			if err != nil || len(changes.Events) != 1 || changes.Through != after+1 || changes.Events[0].Object.Revision != after+1 {
				t.Fatalf("after %d: %d events through %d, %v", after, len(changes.Events), changes.Through, err)
			}
			if shared != nil && shared != changes.Events[0].Object {
				t.Fatalf("after %d, two followers have a copy each", after)
			}
			shared = changes.Events[0].Object
		}
	}
	if got := watched.replayed.Load(); got != objects {
		t.Errorf("%d records were read from the store, want %d", got, objects)
	}
}

func TestAPanicCostsOnlyItsOwnCommit(t *testing.T) {
	c, watched := start(t, func(record *store.Record) {
		if record != nil && record.Name == "observed" {
			panic("in the observer")
		}
	})
	watched.panicsFirst.Store(true)
	if err := create(t.Context(), c, "lost", 1); !errors.Is(err, store.ErrUnknownOutcome) {
		t.Errorf("a commit that panics: %v", err)
	}
	for _, name := range []string{"observed", "later"} {
		if err := create(t.Context(), c, name, 1); err != nil {
			t.Fatal(err)
		}
		if obj, err := c.Get(t.Context(), keyOf(name)); obj == nil {
			t.Errorf("%s cannot be read: %v", name, err)
		}
	}
}

// Package cache is one server's view of a store. It groups concurrent commits,
// follows the log, and keeps the current objects and recent changes of the
// collections that have been read.
package cache

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// ErrStopped is the answer to a call that Run is no longer there to serve.
var ErrStopped = errors.New("the server is shutting down")

// Cache serves reads from memory and sends writes to the store. Its methods
// need Run to be running.
type Cache struct {
	// WatchWindow is how long changes in memory outlast their compaction in the store. It is set before first use.
	WatchWindow time.Duration

	store  store.Store
	log    *slog.Logger
	replay *replay

	commits chan *commit
	behind  chan chan error // asks Run to catch up
	stopped chan struct{}
	// crowd is the size of a recent large group of commits. It fades with each smaller one. Only Run uses it.
	crowd int

	// revision is the latest change applied. Only Run writes it, holding mu.
	revision atomic.Int64
	advanced store.Signal
	observer func(*store.Record)

	mu          sync.RWMutex
	collections map[store.Collection]*collection
	// followers are kept by their scope, so that a change costs only those that it concerns.
	followers map[store.Key]map[*Follower]struct{}
	// lastChanges has the latest revision of each collection, loaded or not, that has changed after followedFrom.
	lastChanges  map[store.Collection]int64
	followedFrom int64
	// expired is the start of the watch window, which marks help to move by time alone.
	expired int64
	marks   []mark
}

// New returns a cache that starts at the store's current revision.
func New(ctx context.Context, s store.Store, log *slog.Logger) (*Cache, error) {
	position, err := s.Position(ctx)
	if err != nil {
		return nil, err
	}
	c := &Cache{
		store: s, log: log, replay: &replay{},
		lastChanges: map[store.Collection]int64{}, followedFrom: position.Revision, expired: position.Compacted,
		commits: make(chan *commit), behind: make(chan chan error), stopped: make(chan struct{}),
		collections: map[store.Collection]*collection{}, followers: map[store.Key]map[*Follower]struct{}{},
	}
	c.revision.Store(position.Revision)
	return c, nil
}

// Run commits writes and applies the log until ctx ends. It calls observe for
// every change, of any collection and any writer, once reads can see it.
// observe must not block. It gets nil when changes were missed.
func (c *Cache) Run(ctx context.Context, observe func(*store.Record)) {
	defer close(c.stopped)
	c.observer = observe
	for ctx.Err() == nil {
		if err := c.contain(func() { c.step(ctx) }); err != nil {
			c.recoverFrom(ctx, err)
		}
	}
}

// step catches up with the store, and then waits for one thing to do.
func (c *Cache) step(ctx context.Context) {
	changed := c.store.Changed()
	var again <-chan time.Time
	if err := c.catchUp(ctx); err != nil && ctx.Err() == nil {
		c.log.Error("cannot follow the store", "error", err)
		again = time.After(time.Second)
	}
	select {
	case <-again:
	case first := <-c.commits:
		c.commitGroup(ctx, first)
	case done := <-c.behind:
		err := store.ErrUnavailable // the answer if catchUp panics
		defer func() { done <- err }()
		err = c.catchUp(ctx)
	case <-changed:
	case <-ctx.Done():
	}
}

// contain turns a panic into an error, as one would end the program that embeds the server.
func (c *Cache) contain(work func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.log.Error("panic in the cache", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	work()
	return nil
}

// recoverFrom drops what a panic may have left half changed. Reads load it again from the store.
func (c *Cache) recoverFrom(ctx context.Context, cause error) {
	c.log.Warn("dropping the cache", "cause", cause)
	if c.contain(func() { c.restartAt(c.store.Heard()) }) != nil {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}

// Revision returns the revision that reads see now.
func (c *Cache) Revision() int64 { return c.revision.Load() }

// Sync returns once reads see every change that any writer has committed.
// Under [ForRequest], that holds as of the first call.
func (c *Cache) Sync(ctx context.Context) error {
	synced, _ := ctx.Value(syncedKey{}).(*atomic.Bool)
	if synced != nil && synced.Load() {
		return c.reach(ctx, c.store.Heard())
	}
	position, err := c.store.Position(ctx)
	if err == nil {
		err = c.reach(ctx, position.Revision)
	}
	if err == nil && synced != nil {
		synced.Store(true)
	}
	return err
}

type syncedKey struct{}

// ForRequest returns a context under which only the first Sync asks the store. A request
// must see what was acknowledged before it began, and once is enough for that.
func ForRequest(ctx context.Context) context.Context {
	return context.WithValue(ctx, syncedKey{}, new(atomic.Bool))
}

// reach returns once reads see a revision that is known to be committed.
func (c *Cache) reach(ctx context.Context, revision int64) error {
	if c.Revision() >= revision {
		return nil
	}
	// Usually Run is just applying its own commit, and needs no asking.
	ask, answer := c.behind, make(chan error, 1)
	for {
		advanced := c.advanced.Next()
		if c.Revision() >= revision {
			return nil
		}
		select {
		case <-advanced:
		case ask <- answer:
			ask = nil
		case err := <-answer:
			if err != nil {
				return err
			}
			ask = c.behind
		case <-c.stopped:
			return ErrStopped
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Await returns once reads see a revision, which may still lie in the future.
func (c *Cache) Await(ctx context.Context, revision int64) error {
	if c.Revision() >= revision {
		return nil
	}
	if err := c.Sync(ctx); err != nil {
		return err
	}
	for {
		advanced := c.advanced.Next()
		if c.Revision() >= revision {
			return nil
		}
		select {
		case <-advanced:
		case <-c.stopped:
			return ErrStopped
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// catchUp applies what other writers have committed.
func (c *Cache) catchUp(ctx context.Context) error {
	const recordsPerRead = 1024
	for heard := c.store.Heard(); c.Revision() < heard; {
		records, err := c.store.Changes(ctx, store.Span{After: c.Revision(), Through: heard, Limit: recordsPerRead})
		switch {
		case errors.Is(err, store.ErrCompacted):
			c.restartAt(c.store.Heard())
			return nil
		case err != nil:
			return err
		case len(records) == 0:
			return errors.New("the log ends before its revision")
		}
		c.apply(records)
	}
	return nil
}

// restartAt forgets everything, for a cache that fell behind the watch window.
func (c *Cache) restartAt(revision int64) {
	c.mu.Lock()
	for name := range c.collections {
		c.dropLocked(name)
	}
	c.followedFrom = revision
	c.revision.Store(revision)
	c.mu.Unlock()
	c.advanced.Raise()
	c.observer(nil)
}

// apply makes consecutive records visible, all at once.
func (c *Cache) apply(records []store.Record) {
	if len(records) == 0 {
		return
	}
	c.publish(records)
	c.advanced.Raise()
	for i := range records {
		c.observer(&records[i])
	}
}

func (c *Cache) publish(records []store.Record) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range records {
		c.lastChanges[records[i].Collection] = records[i].Revision
		if loaded := c.collections[records[i].Collection]; loaded != nil {
			loaded.apply(records[i])
			c.alert(&records[i])
		}
	}
	c.revision.Store(records[len(records)-1].Revision)
}

// Loaded returns the collections that are in memory.
func (c *Cache) Loaded() []store.Collection {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Keys(c.collections))
}

// Drop frees the memory of a collection. A later read loads it again.
func (c *Cache) Drop(name store.Collection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropLocked(name)
}

func (c *Cache) dropLocked(name store.Collection) {
	delete(c.collections, name)
	for scope, followers := range c.followers {
		if scope.Collection != name {
			continue
		}
		for f := range followers {
			f.caughtUp = false
			f.wake()
		}
	}
}

package view

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/google/btree"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
)

// Config is what a Cache reads, and how much of it it may hold.
type Config struct {
	Index  store.Index
	Feed   *feed.Feed
	Logger *slog.Logger
	// Bytes is the budget of the collections that are not pinned.
	Bytes int64
	// Pinned reports the collections that every request consults. Once read, they stay in memory, whatever their size.
	Pinned func(store.Collection) bool
	// DisableFastPaths makes a range in memory ignore its terms.
	DisableFastPaths bool
}

// Cache makes views. It holds whole collections in memory, as many as fit in its budget, and keeps them current from the feed.
type Cache struct {
	index        store.Index
	feed         *feed.Feed
	logger       *slog.Logger
	budget       int64
	pinned       func(store.Collection) bool
	ignoresTerms bool

	latest atomic.Pointer[snapshot]
	// used is charged with the collections that count against the budget.
	used storage.Account
	// loads runs each load under the lifetime of the cache, and not under that of the request which caused it.
	loads    sync.WaitGroup
	lifetime context.Context
	end      context.CancelFunc
	// longLoad is held by the one large collection that is being loaded.
	longLoad chan struct{}

	// mu guards the rest, and the publishing of snapshots.
	mu        sync.Mutex
	images    *btree.BTreeG[*image]
	residents map[store.Collection]*resident
	attempts  map[store.Collection]*attempt
}

// resident is a collection in memory.
type resident struct {
	name store.Collection
	// objects is the writer's copy of the tree. Readers get clones.
	objects    *btree.BTreeG[entry]
	lastChange int64
	account    storage.Account
	// lastRead is in seconds since 1970.
	lastRead atomic.Int64
}

// New returns a cache, and subscribes it to the feed. It must be closed.
func New(config Config) *Cache {
	c := &Cache{
		index: config.Index, feed: config.Feed, logger: config.Logger, budget: config.Bytes, pinned: config.Pinned,
		ignoresTerms: config.DisableFastPaths, longLoad: make(chan struct{}, 1), images: newImageTree(),
		residents: map[store.Collection]*resident{}, attempts: map[store.Collection]*attempt{},
	}
	c.lifetime, c.end = context.WithCancel(context.Background())
	c.publish(config.Feed.Revision())
	config.Feed.SetCache(c)
	return c
}

// Close ends the loads under way.
func (c *Cache) Close() error {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.loads.Wait()
	return nil
}

// Fresh returns a source of current views for one request or task.
func (c *Cache) Fresh() *Fresh { return &Fresh{cache: c} }

// Current returns a view with every write that any server has acknowledged. It asks the store.
func (c *Cache) Current(ctx context.Context) (View, error) { return c.Fresh().View(ctx) }

// Latest returns a view with every write that this server has acknowledged or observed. It may lack those of others.
func (c *Cache) Latest() View { return c.latest.Load() }

// At returns the view of a revision no later than that of Latest, or store.ErrCompacted if that has left the watch window.
func (c *Cache) At(revision int64) (View, error) {
	if revision < c.feed.WindowStart() {
		return nil, store.ErrCompacted
	}
	return c.InHistory(revision), nil
}

// InHistory is At for any revision. A read fails with store.ErrCompacted if the store no longer has what it needs.
func (c *Cache) InHistory(revision int64) View {
	return &snapshot{cache: c, revision: revision, images: c.latest.Load().images}
}

// WindowStart returns the earliest revision that At takes.
func (c *Cache) WindowStart() int64 { return c.feed.WindowStart() }

// Bytes returns how much of the budget is in use.
func (c *Cache) Bytes() int64 { return c.used.Bytes() }

// Apply implements feed.Subscriber.
func (c *Cache) Apply(events []*feed.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	first := events[0].Object.Revision
	var changed []*resident
	for _, event := range events {
		r := c.residents[event.Object.Collection]
		if r == nil {
			continue
		}
		if r.lastChange < first {
			changed = append(changed, r)
		}
		event.SetPrevious(r.apply(event.Object))
	}
	for _, r := range changed {
		c.images.ReplaceOrInsert(r.image())
	}
	c.trim()
	c.publish(events[len(events)-1].Object.Revision)
}

// Reset implements feed.Subscriber.
func (c *Cache) Reset(revision int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.residents {
		c.unload(r)
	}
	c.publish(revision)
}

func (c *Cache) publish(revision int64) {
	c.latest.Store(&snapshot{cache: c, revision: revision, images: c.images.Clone()})
}

// apply returns the object that a change replaces, or nil.
func (r *resident) apply(obj *storage.Object) *storage.Object {
	r.lastChange = max(r.lastChange, obj.Revision)
	var replaced entry
	if obj.Op == store.Deleted {
		replaced, _ = r.objects.Delete(entry{path: obj.Path()})
	} else {
		obj.ChargeTo(&r.account)
		replaced, _ = r.objects.ReplaceOrInsert(entry{path: obj.Path(), object: obj, labels: bitsOfObject(obj)})
	}
	if replaced.object != nil {
		replaced.object.ChargeTo(nil)
	}
	return replaced.object
}

func (r *resident) image() *image {
	return &image{name: r.name, resident: r, objects: r.objects.Clone(), lastChange: r.lastChange}
}

// Collections returns those of which the cache or the feed holds anything.
func (c *Cache) Collections() []store.Collection { return c.feed.Collections() }

// Drop frees all memory of a collection whose definition has gone. A later read would load it again.
func (c *Cache) Drop(name store.Collection) {
	c.feed.Drop(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	if a := c.attempts[name]; a != nil && a.finished() {
		delete(c.attempts, name)
	}
	if r := c.residents[name]; r != nil {
		c.unload(r)
		c.publish(c.latest.Load().revision)
	}
}

package cache

import (
	"context"
	"sync"

	"github.com/google/btree"

	"github.com/coracle/coracle/internal/storage/store"
)

// The most recent changes kept in memory for one collection. Older ones come from the store.
const (
	recentEvents = 2048
	recentBytes  = 8 << 20
)

// Event is one change to an object.
type Event struct {
	// Object is the new state, or for a delete the last one.
	Object *Object
	// Previous is nil for a create.
	Previous *Object
}

// size is what keeping the event costs. A previous state is mostly the object of an earlier event too.
func (e Event) size() int {
	if e.Previous == nil {
		return len(e.Object.Value)
	}
	return max(len(e.Object.Value), len(e.Previous.Value))
}

// collection is the loaded part of the cache for one resource. Cache.mu guards it.
type collection struct {
	// While objects is nil the collection is loading, and changes wait in pending.
	loaded  chan struct{}
	pending []store.Record

	objects *btree.BTreeG[*Object]
	// cloning orders the readers that clone objects, which writes to the tree's header.
	cloning sync.Mutex
	// recent holds every change after the revision floor.
	recent []Event
	floor  int64
	size   int
	// replaying is held by the reader that asks the store for older changes.
	replaying chan struct{}
}

func (c *collection) apply(record store.Record) {
	if c.objects == nil {
		c.pending = append(c.pending, record)
		return
	}
	event := Event{Object: NewObject(record)}
	if record.Op == store.Deleted {
		event.Previous, _ = c.objects.Delete(event.Object)
	} else {
		event.Previous, _ = c.objects.ReplaceOrInsert(event.Object)
	}
	c.recent = append(c.recent, event)
	c.size += event.size()
	for len(c.recent) > recentEvents || c.size > recentBytes {
		c.forgetOldest()
	}
}

func (c *collection) forgetOldest() {
	oldest := c.recent[0]
	c.floor, c.size = oldest.Object.Revision, c.size-oldest.size()
	c.recent[0] = Event{}
	c.recent = c.recent[1:]
}

// lastChange returns a revision at or after the collection's latest change.
func (c *collection) lastChange() int64 {
	if len(c.recent) == 0 {
		return c.floor
	}
	return c.recent[len(c.recent)-1].Object.Revision
}

// read calls use with the loaded collection, holding the read lock.
func (c *Cache) read(ctx context.Context, name store.Collection, use func(*collection)) error {
	for {
		if c.readLoaded(name, use) {
			return nil
		}
		if err := c.load(ctx, name); err != nil {
			return err
		}
	}
}

func (c *Cache) readLoaded(name store.Collection, use func(*collection)) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	found := c.collections[name]
	if found == nil || found.objects == nil {
		return false
	}
	use(found)
	return true
}

// load reads a collection from the store, or waits for the caller that is doing so.
func (c *Cache) load(ctx context.Context, name store.Collection) error {
	c.mu.Lock()
	loading, begun := c.collections[name]
	if !begun {
		loading = &collection{loaded: make(chan struct{}), replaying: make(chan struct{}, 1), floor: max(c.followedFrom, c.lastChanges[name])}
		c.collections[name] = loading
	}
	c.mu.Unlock()
	if begun {
		select {
		case <-loading.loaded:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer close(loading.loaded)

	var records []store.Record
	var revision int64
	var err error
	if panicked := c.contain(func() { records, revision, err = c.store.Load(ctx, name) }); panicked != nil {
		err = panicked
	}
	if err == nil {
		err = c.reach(ctx, revision)
	}
	const degree = 16
	objects := btree.NewG(degree, func(a, b *Object) bool { return a.path < b.path })
	for _, record := range records {
		// Share the names, rather than keep the copy that each row came with.
		record.Collection = name
		objects.ReplaceOrInsert(NewObject(record))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		if c.collections[name] == loading {
			delete(c.collections, name)
		}
		return err
	}
	// The objects are those of any revision from the collection's last change on, so that is the floor.
	loading.objects = objects
	for _, record := range loading.pending {
		if record.Revision > revision {
			loading.apply(record)
		} else {
			loading.floor = record.Revision
		}
	}
	loading.pending = nil
	return nil
}

package cache

import (
	"context"
	"sync"

	"github.com/google/btree"

	"github.com/coracle/coracle/internal/store"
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
	c.size += len(record.Value)
	for len(c.recent) > recentEvents || c.size > recentBytes {
		c.forgetOldest()
	}
}

func (c *collection) forgetOldest() {
	oldest := c.recent[0].Object
	c.floor, c.size = oldest.Revision, c.size-len(oldest.Value)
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
		c.mu.RLock()
		found := c.collections[name]
		ready := found != nil && found.objects != nil
		if ready {
			use(found)
		}
		c.mu.RUnlock()
		if ready {
			return nil
		}
		if err := c.load(ctx, name); err != nil {
			return err
		}
	}
}

// load reads a collection from the store, or waits for the caller that is doing so.
func (c *Cache) load(ctx context.Context, name store.Collection) error {
	c.mu.Lock()
	loading, begun := c.collections[name]
	if !begun {
		loading = &collection{loaded: make(chan struct{})}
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

	records, revision, err := c.store.Load(ctx, name)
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
	loading.objects, loading.floor = objects, revision
	for _, record := range loading.pending {
		if record.Revision > revision {
			loading.apply(record)
		}
	}
	loading.pending = nil
	return nil
}

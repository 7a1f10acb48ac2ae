package controller

import (
	"bytes"
	"context"
	"sync"

	"github.com/coracle/coracle/internal/auth/rbac"
	"github.com/coracle/coracle/internal/cache"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/store"
)

// Observe queues the work that a change calls for. A nil record means that changes were missed.
func (c *Controller) Observe(record *store.Record) {
	if record == nil || record.Collection == definitions() {
		c.queue.Add(task{job: refresh})
	}
	if !c.leading.Load() {
		return
	}
	if record == nil {
		c.queue.Add(task{job: resume})
		return
	}
	if c.written.Add(int64(len(record.Value))) > compactAfterBytes {
		c.written.Store(0)
		c.queue.Add(task{job: compact})
	}
	c.wake(record.Key)
	switch record.Collection {
	case definitions():
		c.wake(anyDefinition())
		c.queue.Add(task{job: reviewCRDs})
		if record.Op == store.Deleted {
			c.queue.Add(task{job: dropOrphans})
		}
	case store.Collection{Resource: rbac.ClusterRoles}:
		c.queue.Add(task{job: aggregateRoles})
	}
	switch {
	case record.Op == store.Deleted:
		c.queueRemoved(record)
	case record.Terminating:
		c.queueTerminating(record.Key)
	case !c.KeepGarbage && bytes.Contains(record.Value, []byte(`"ownerReferences":`)):
		c.queue.Add(task{job: checkOwners, key: record.Key})
	}
}

func definitions() store.Collection { return store.Collection{Resource: kind.Definitions} }

// anyDefinition is what a task waits for if any new CRD may let it go on.
func anyDefinition() store.Key { return store.Key{Collection: definitions()} }

func (c *Controller) queueRemoved(record *store.Record) {
	// This may have been the last object that its CRD or its namespace waited for.
	if record.Definition != "" {
		c.queue.Add(task{job: cleanUpCRD, key: kind.BuiltinKey(kind.Definitions, "", record.Resource)})
	}
	if c.KeepGarbage {
		return
	}
	if record.Namespace != "" {
		c.queue.Add(task{job: cleanUpNamespace, key: kind.BuiltinKey(kind.Namespaces, "", record.Namespace)})
	}
	c.removals.add(task{job: followOwner, key: record.Key, gone: removal{uid: record.UID, cause: record.Cause}})
	c.queue.Add(task{job: siftRemovals})
}

func (c *Controller) queueTerminating(key store.Key) {
	if key.Collection == definitions() {
		c.queue.Add(task{job: cleanUpCRD, key: key})
	}
	if c.KeepGarbage {
		return
	}
	c.queue.Add(task{job: settleDependents, key: key})
	switch key.Resource {
	case kind.Namespaces:
		c.queue.Add(task{job: cleanUpNamespace, key: key})
	case volumes, claims:
		c.queue.Add(task{job: releaseVolume, key: key})
	}
}

func (c *Controller) resume(ctx context.Context) error {
	for _, each := range []job{reviewCRDs, dropOrphans, aggregateRoles, compact} {
		c.queue.Add(task{job: each})
	}
	terminating, err := c.Store.Find(ctx, store.Filter{Terminating: true})
	for _, key := range terminating {
		c.queueTerminating(key)
	}
	if err != nil || c.KeepGarbage {
		return err
	}
	owned, err := c.Store.Find(ctx, store.Filter{Owned: true})
	for _, key := range owned {
		c.queue.Add(task{job: checkOwners, key: key})
	}
	return err
}

// waitingList has the tasks that can go on once an object changes.
type waitingList struct {
	mu    sync.Mutex
	tasks map[store.Key]map[task]struct{}
}

func (w *waitingList) add(key store.Key, next task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tasks == nil {
		w.tasks = map[store.Key]map[task]struct{}{}
	}
	if w.tasks[key] == nil {
		w.tasks[key] = map[task]struct{}{}
	}
	w.tasks[key][next] = struct{}{}
}

func (c *Controller) wake(key store.Key) {
	c.waiting.mu.Lock()
	defer c.waiting.mu.Unlock()
	for next := range c.waiting.tasks[key] {
		c.queue.Add(next)
	}
	delete(c.waiting.tasks, key)
}

// whenChanged queues a task once an object is no longer at the revision that it is given in.
func (c *Controller) whenChanged(ctx context.Context, obj *cache.Object, next task) error {
	c.waiting.add(obj.Key, next)
	now, err := c.Cache.Get(ctx, obj.Key)
	if now == nil || now.Revision != obj.Revision {
		c.wake(obj.Key)
	}
	return err
}

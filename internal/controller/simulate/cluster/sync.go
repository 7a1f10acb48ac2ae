package cluster

import (
	"context"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// follower is a table or a resource of any kind.
type follower interface {
	// read decodes a change.
	read(ctx context.Context, change *storage.Object) update
	// wantsAll reports whether it is to be given the objects that exist when the term begins.
	wantsAll() bool
}

// update is a change that has been decoded. It runs under the cluster's lock, and returns the calls to the handlers.
type update func() (notify func())

// Observe implements controller.Extension. It runs in the path of every commit, so it leaves the decoding to sync.
func (c *Cluster) Observe(change *storage.Object) {
	if change.Definition != "" || c.followed[change.Resource] == nil {
		return
	}
	c.observedMu.Lock()
	first := c.observed == nil
	if first {
		c.observed = map[store.Key]*storage.Object{}
	}
	c.observed[change.Key] = change
	c.observedMu.Unlock()
	if first {
		c.updates.Add(struct{}{})
	}
}

// sync gives the tables every change that has been observed, all at once, and then calls the handlers.
func (c *Cluster) sync(ctx context.Context) error {
	c.syncing.Lock()
	defer c.syncing.Unlock()
	if c.doubtful.Swap(false) {
		if _, err := c.Cache.Current(ctx); err != nil {
			c.doubtful.Store(true)
			return err
		}
	}
	var updates []update
	if c.loadedAt == 0 {
		v, err := c.Cache.Current(ctx)
		if err != nil {
			return err
		}
		if updates, err = c.load(ctx, v); err != nil {
			return err
		}
		c.loadedAt = v.Revision()
	}
	for _, change := range c.takeObserved() {
		if change.Revision > c.loadedAt {
			updates = append(updates, c.followed[change.Resource].read(ctx, change))
		}
	}
	for _, notify := range c.apply(updates) {
		notify()
	}
	return nil
}

func (c *Cluster) takeObserved() map[store.Key]*storage.Object {
	c.observedMu.Lock()
	defer c.observedMu.Unlock()
	taken := c.observed
	c.observed = nil
	return taken
}

// load reads the objects that exist when the term begins.
func (c *Cluster) load(ctx context.Context, v view.View) (updates []update, _ error) {
	for resource, f := range c.followed {
		if !f.wantsAll() {
			continue
		}
		for stored, err := range v.Range(ctx, view.Query{Collection: store.Collection{Resource: resource}}) {
			if err != nil {
				return nil, err
			}
			updates = append(updates, f.read(ctx, stored))
		}
	}
	return updates, nil
}

func (c *Cluster) apply(updates []update) (notifications []func()) {
	if len(updates) == 0 {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, u := range updates {
		notifications = append(notifications, u())
	}
	return notifications
}

package cache

import (
	"context"

	"github.com/coracle/coracle/internal/storage/store"
)

// Follower reads a collection's log at its own pace. It holds only its place, so a slow one costs nothing.
type Follower struct {
	cache *Cache
	scope store.Key
	more  chan struct{}
	// Once it has caughtUp, nothing concerns it before the revision next, or at all while that is 0.
	// Its reader uses these under the cache's read lock, and the cache under its write lock.
	caughtUp bool
	next     int64
}

// Follow returns a follower of the objects in a scope, whose namespace or name may be empty for any. It must be closed.
func (c *Cache) Follow(scope store.Key) *Follower {
	f := &Follower{cache: c, scope: scope, more: make(chan struct{}, 1)}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.followers[scope] == nil {
		c.followers[scope] = map[*Follower]struct{}{}
	}
	c.followers[scope][f] = struct{}{}
	return f
}

// Close ends the following.
func (f *Follower) Close() {
	c := f.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if delete(c.followers[f.scope], f); len(c.followers[f.scope]) == 0 {
		delete(c.followers, f.scope)
	}
}

// More yields once it is worth calling Changes again.
func (f *Follower) More() <-chan struct{} { return f.more }

func (f *Follower) wake() {
	select {
	case f.more <- struct{}{}:
	default:
	}
}

// alert wakes the followers that a change concerns.
func (c *Cache) alert(record *store.Record) {
	if len(c.followers) == 0 {
		return
	}
	for _, namespace := range []string{"", record.Namespace} {
		for _, name := range []string{"", record.Name} {
			for f := range c.followers[store.Key{Collection: record.Collection, Namespace: namespace, Name: name}] {
				if f.next == 0 {
					f.next = record.Revision
					f.wake()
				}
			}
		}
	}
}

// Changes is a stretch of a collection's log.
type Changes struct {
	Events []Event
	// Through is the revision up to which Events is complete.
	Through int64
	// Peers counts the other followers that have the same scope. It is 0 while the reader is behind.
	Peers int
	// partial is set if more has been committed already.
	partial bool
}

// Changes returns the next changes after a revision, or store.ErrCompacted. Those outside the scope may be left
// out. Each call must go on from the Through of the last.
func (f *Follower) Changes(ctx context.Context, after int64) (Changes, error) {
	changes, err := f.cache.changes(ctx, f.scope.Collection, after, f)
	if err == nil && changes.partial {
		f.wake()
	}
	return changes, err
}

// skip moves a position past the changes that do not concern the follower, which may be nil.
func (f *Follower) skip(after int64) int64 {
	switch {
	case f == nil || !f.caughtUp:
		return after
	case f.next == 0:
		return max(after, f.cache.Revision())
	}
	return max(after, f.next-1)
}

func (c *Cache) changes(ctx context.Context, name store.Collection, after int64, f *Follower) (Changes, error) {
	var changes Changes
	var source *collection
	var floor, expired int64
	err := c.read(ctx, name, func(loaded *collection) {
		after, source, floor, expired = f.skip(after), loaded, loaded.floor, c.expired
		changes = Changes{Through: max(after, c.Revision()), partial: after < floor}
		if after >= floor {
			changes.Events, changes.partial = firstEvents(loaded.recent, after)
		}
		if f != nil {
			f.caughtUp, f.next = !changes.partial, 0
			if !changes.partial {
				changes.Peers = len(c.followers[f.scope]) - 1
			}
		}
	})
	switch {
	case err != nil:
		return Changes{}, err
	case after < floor && after < expired:
		return Changes{}, store.ErrCompacted
	case after < floor:
		return c.replayed(ctx, name, source, after, floor)
	case changes.partial:
		changes.Through = changes.Events[len(changes.Events)-1].Object.Revision
	}
	return changes, nil
}

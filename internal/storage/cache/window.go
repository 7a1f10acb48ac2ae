package cache

import (
	"context"
	"maps"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// The store's watch window is one for all collections, and a single busy object can shorten it to
// seconds, as it is bounded in bytes. The cache keeps the full time for whatever it can answer from
// memory, so that one kind's churn does not expire the page tokens and the watches of the others.

// mark is the cache's revision at a time.
type mark struct {
	time     time.Time
	revision int64
}

// Compact compacts the store, and forgets the changes that have left the watch window.
func (c *Cache) Compact(ctx context.Context, retention store.Retention) error {
	if err := c.store.Compact(ctx, retention); err != nil {
		return err
	}
	return c.Forget(ctx)
}

// Forget drops the changes that have left the watch window, whichever server moved that.
func (c *Cache) Forget(ctx context.Context) error {
	c.replay.release()
	position, err := c.store.Position(ctx)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expired = max(c.expired, min(position.Compacted, c.revisionAtWindowStart(time.Now())))
	for _, loaded := range c.collections {
		for len(loaded.recent) > 0 && loaded.recent[0].Object.Revision <= c.expired {
			loaded.forgetOldest()
		}
	}
	c.followedFrom = max(c.followedFrom, c.expired)
	maps.DeleteFunc(c.lastChanges, func(_ store.Collection, revision int64) bool { return revision <= c.followedFrom })
	return nil
}

// revisionAtWindowStart adds a mark, and returns the revision of the latest one that is a whole window old.
func (c *Cache) revisionAtWindowStart(now time.Time) (revision int64) {
	const marksPerWindow = 32
	if len(c.marks) == 0 || now.Sub(c.marks[len(c.marks)-1].time) >= c.WatchWindow/marksPerWindow {
		c.marks = append(c.marks, mark{time: now, revision: c.Revision()})
	}
	for len(c.marks) > 0 && now.Sub(c.marks[0].time) >= c.WatchWindow {
		revision, c.marks = c.marks[0].revision, c.marks[1:]
	}
	return revision
}

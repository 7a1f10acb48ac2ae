package controller

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/coracle/coracle/internal/storage/store"
)

// removal is an object that is known to be gone, and the delete that took it.
type removal struct{ uid, cause string }

// removalList has the followOwner tasks of the removals whose dependents have not all been checked, by UID.
type removalList struct {
	mu sync.Mutex
	// unsifted removals may have left dependents, and queued ones have.
	unsifted, queued map[string]task
}

func (l *removalList) add(follow task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unsifted == nil {
		l.unsifted = map[string]task{}
	}
	l.unsifted[follow.gone.uid] = follow
}

func (l *removalList) toSift() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.unsifted))
}

// sifted takes the UIDs that were asked about, and those of them that are owners. It returns the tasks to queue.
func (l *removalList) sifted(asked, owners []string) (follow []task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queued == nil {
		l.queued = map[string]task{}
	}
	for _, uid := range owners {
		if next, listed := l.unsifted[uid]; listed {
			l.queued[uid] = next
			follow = append(follow, next)
		}
	}
	for _, uid := range asked {
		delete(l.unsifted, uid)
	}
	if len(l.unsifted) == 0 {
		l.unsifted = nil // a map that a burst has grown stays slow to range over
	}
	return follow
}

func (l *removalList) followed(uid string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.queued, uid)
}

// unfollowed returns the UIDs of the listed objects of one collection.
func (l *removalList) unfollowed(collection store.Collection) (uids []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, tasks := range []map[string]task{l.unsifted, l.queued} {
		for uid, follow := range tasks {
			if follow.key.Collection == collection {
				uids = append(uids, uid)
			}
		}
	}
	return uids
}

func (l *removalList) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsifted, l.queued = nil, nil
}

// siftRemovals follows the removed objects that owned something. Most own nothing, so one query asks for them all.
func (c *Controller) siftRemovals(ctx context.Context) error {
	removed := c.removals.toSift()
	if len(removed) == 0 {
		return nil
	}
	owners, err := c.Store.Owners(ctx, removed)
	if err != nil {
		return err
	}
	for _, follow := range c.removals.sifted(removed, owners) {
		c.queue.Add(follow)
	}
	return nil
}

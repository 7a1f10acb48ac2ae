package controller

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// removalList has the removals whose dependents have not been looked for, by UID.
type removalList struct {
	mu    sync.Mutex
	tasks map[string]task
}

func (l *removalList) add(follow task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tasks == nil {
		l.tasks = map[string]task{}
	}
	l.tasks[follow.gone.uid] = follow
}

func (l *removalList) take() map[string]task {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := l.tasks
	l.tasks = nil
	return taken
}

// siftRemovals follows the removed objects that owned something. Most own nothing, so one query asks for them all.
func (c *Controller) siftRemovals(ctx context.Context) error {
	removals := c.removals.take()
	if len(removals) == 0 {
		return nil
	}
	owners, err := c.Store.Owners(ctx, slices.Collect(maps.Keys(removals)))
	if err != nil {
		for _, follow := range removals {
			c.removals.add(follow)
		}
		return err
	}
	for _, uid := range owners {
		c.queue.Add(removals[uid])
	}
	return nil
}

package view

import (
	"context"
	"sync"
	"time"
)

// recentPatience is how long a recent source waits for the store.
const recentPatience = 250 * time.Millisecond

// Recent returns a source for one piece of work that must go on while the store is away. Its view
// is a current one if the store answers promptly, and otherwise the latest that this server has.
func (c *Cache) Recent() Source { return &recent{cache: c} }

type recent struct {
	cache *Cache
	asked sync.Once
}

func (r *recent) View(ctx context.Context) (View, error) {
	r.asked.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, recentPatience)
		defer cancel()
		_ = r.cache.feed.Sync(ctx) // without it, the view is only less recent
	})
	return r.cache.Latest(), nil
}

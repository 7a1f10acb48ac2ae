package controller

import (
	"context"
	"errors"
	"time"

	"github.com/coracle/coracle/internal/resource"
	"github.com/coracle/coracle/internal/store"
)

const (
	// watchWindowBytes bounds the replaced values that the watch window keeps, so that a hot loop cannot fill the disk.
	watchWindowBytes  = 128 << 20
	compactAfterBytes = watchWindowBytes / 8
	// idleFor is how long a compiled schema must go unused before it may be dropped.
	idleFor = 5 * time.Minute
)

// keepHouse starts the work that time calls for, until ctx ends.
func (c *Controller) keepHouse(ctx context.Context) {
	compaction, sweep := time.NewTicker(min(c.WatchWindow/5, time.Minute)), time.NewTicker(idleFor)
	defer compaction.Stop()
	defer sweep.Stop()
	for {
		select {
		case <-compaction.C:
			c.queue.Add(task{job: compact})
		case <-sweep.C:
			c.Catalog.Sweep()
		case <-ctx.Done():
			return
		}
	}
}

func (c *Controller) compact(ctx context.Context) error {
	now := time.Now()
	expired, err := c.find(ctx, store.Filter{ExpiredAt: now})
	return errors.Join(err,
		resource.Each(ctx, expired, c.Resources.Purge),
		c.Cache.Compact(ctx, store.Retention{WatchSince: now.Add(-c.WatchWindow), WatchBytes: watchWindowBytes}))
}

package controller

import (
	"context"
	"errors"
	"time"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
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
			c.queue.Add(task{job: refresh})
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
	retention := store.Retention{WatchSince: now.Add(-c.WatchWindow), WatchBytes: watchWindowBytes, HistoryBytes: c.HistoryBytes, Ephemeral: kind.Ephemeral}
	if c.History > 0 {
		retention.HistorySince = now.Add(-c.History)
	}
	return errors.Join(err, c.Resources.Purge(ctx, "", expired...), c.Store.Compact(ctx, retention), c.finishUnreadable(ctx))
}

// refresh ends the watches of changed CRDs, by bringing the catalog up to date, and frees the memory of removed ones.
func (c *Controller) refresh(ctx context.Context) error {
	// Read first, so that the catalog is no older and has the CRD of every live collection.
	loaded := c.Cache.Collections()
	kinds, err := c.Catalog.Current(ctx, c.Cache.Fresh())
	if err != nil {
		return err
	}
	for _, collection := range loaded {
		if collection.Definition != "" && kinds.Definition(collection) == nil && !c.leading.Load() {
			c.Cache.Drop(collection) // the leader first has to empty it
		}
	}
	return nil
}

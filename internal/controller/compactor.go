package controller

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

const (
	// watchWindowBytes bounds the replaced values that the watch window keeps, so that a hot loop cannot fill the disk.
	watchWindowBytes  = 128 << 20
	compactAfterBytes = watchWindowBytes / 8
)

// compactor compacts the store periodically, and whenever much has been written.
type compactor struct {
	job job
	// written counts the bytes committed since the last compaction that they caused.
	written atomic.Int64
}

func newCompactor(r *runner, config Config) *compactor {
	var churn *store.Churn
	if config.IsChurn != nil {
		churn = &store.Churn{Is: config.IsChurn}
	}
	return &compactor{job: newJob(r, "compact the store", func(ctx context.Context) (result, error) {
		retention := config.retention(r.clock.Now())
		retention.Churn = churn
		return result{after: config.period()}, config.Store.Compact(ctx, retention)
	})}
}

func (c *compactor) start() { c.job.trigger() }

func (c *compactor) observe(change *storage.Object) {
	if c.written.Add(int64(len(change.Value))) > compactAfterBytes {
		c.written.Store(0)
		c.job.trigger()
	}
}

// retention returns what a compaction at a given time has to keep.
func (c Config) retention(now time.Time) store.Retention {
	retention := store.Retention{
		WatchSince: now.Add(-c.WatchWindow), WatchBytes: watchWindowBytes,
		HistoryBytes: c.HistoryBytes, Ephemeral: kind.Ephemeral,
	}
	if c.History > 0 {
		retention.HistorySince = now.Add(-c.History)
	}
	return retention
}

package cache

import (
	"context"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// A transaction takes no further batch once it has so many, or so many bytes.
const (
	maxGroup      = 256
	maxGroupBytes = 16 << 20
)

// Much of a transaction's cost is the same for one write as for many. So once groups are crowded, a pause
// that lets them grow saves more than it costs. Fewer writers would only wait for themselves.
const (
	crowded = 10
	pause   = time.Millisecond
)

type commit struct {
	batch   store.Batch
	outcome chan store.Outcome
}

func (c *commit) size() (size int) {
	for i := range c.batch {
		size += len(c.batch[i].Value.Before) + len(c.batch[i].Value.After)
	}
	return size
}

// Commit makes a batch durable, together with those of concurrent callers.
// When it returns, reads see the batch, or whatever made the store refuse it.
func (c *Cache) Commit(ctx context.Context, batch store.Batch) ([]store.Record, error) {
	request := &commit{batch: batch, outcome: make(chan store.Outcome, 1)}
	select {
	case c.commits <- request:
	case <-c.stopped:
		return nil, ErrStopped
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// The commit has begun, so the caller hears how it ended even if ctx ends first.
	outcome := <-request.outcome
	return outcome.Records, outcome.Err
}

func (c *Cache) commitGroup(ctx context.Context, first *commit) {
	group := c.gather(first)
	c.crowd = max(len(group), min(c.crowd, 2*crowded)-1)
	batches := make([]store.Batch, len(group))
	for i, request := range group {
		batches[i] = request.batch
	}
	ctx = context.WithoutCancel(ctx)
	// Every caller gets an answer, also if there is a panic.
	var outcomes []store.Outcome
	err := store.ErrUnknownOutcome
	defer func() {
		for i, request := range group {
			if err != nil {
				request.outcome <- store.Outcome{Err: err}
			} else {
				request.outcome <- outcomes[i]
			}
		}
	}()
	if outcomes, err = c.store.Commit(ctx, batches); err != nil {
		c.log.Error("cannot commit", "error", err)
		return
	}
	var records []store.Record
	for _, outcome := range outcomes {
		records = append(records, outcome.Records...)
	}
	if len(records) > 0 && records[0].Revision == c.Revision()+1 {
		c.apply(records)
	} else if err := c.catchUp(ctx); err != nil {
		// The commit stands. Reads will meet the error, as they catch up first.
		c.log.Error("cannot follow the store", "error", err)
	}
}

// gather takes the commits that are waiting. Among many writers, it first waits a moment for more.
func (c *Cache) gather(first *commit) []*commit {
	group := c.takeWaiting([]*commit{first})
	if c.crowd >= crowded && len(group) < 2*crowded {
		time.Sleep(pause)
		group = c.takeWaiting(group)
	}
	return group
}

func (c *Cache) takeWaiting(group []*commit) []*commit {
	size := 0
	for _, request := range group {
		size += request.size()
	}
	for len(group) < maxGroup && size < maxGroupBytes {
		select {
		case next := <-c.commits:
			group, size = append(group, next), size+next.size()
		default:
			return group
		}
	}
	return group
}

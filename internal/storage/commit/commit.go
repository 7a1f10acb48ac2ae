// Package commit is group commit: the writes that are waiting share one transaction, and one fsync.
package commit

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
)

// ErrStopped is the answer to a commit after Run has returned.
var ErrStopped = errors.New("the server is shutting down")

// A transaction takes no further batch once it has so many, or so many bytes.
const (
	maxGroup      = 256
	maxGroupBytes = 16 << 20
)

// With busyWriters or more concurrent writers, a commit waits until it has fullGroup batches, but no longer
// than commitDelay. With fewer writers, or for more batches, the wait would cost more than the fsyncs that it saves.
const (
	busyWriters = 10
	fullGroup   = 20
	commitDelay = time.Millisecond
)

// Log is what a Committer needs of a store.
type Log interface {
	Commit(ctx context.Context, batches []store.Batch) ([]store.Outcome, error)
}

// Committer sends a server's writes to the store.
type Committer struct {
	log    Log
	feed   *feed.Feed
	logger *slog.Logger

	mu      sync.Mutex
	queue   []*request
	stopped bool
	// arrived tells Run to look at the queue: that has got its first request, or has grown to a full group.
	arrived chan struct{}
	// writers estimates the concurrent writers: it is the size of a recent large group, and decays with each smaller one.
	writers int
}

type request struct {
	batch store.Batch
	// outcome is set before done is closed.
	outcome store.Outcome
	done    chan struct{}
}

func (r *request) size() (size int64) {
	for i := range r.batch {
		size += r.batch[i].Value.Size()
	}
	return size
}

func (r *request) finish(outcome store.Outcome) {
	r.outcome = outcome
	close(r.done)
}

// New returns a committer, which needs Run to be running.
func New(log Log, changes *feed.Feed, logger *slog.Logger) *Committer {
	return &Committer{log: log, feed: changes, logger: logger, arrived: make(chan struct{}, 1)}
}

// Commit makes a batch durable, together with those of concurrent callers.
// When it returns, new views show the batch, or whatever made the store refuse it.
func (c *Committer) Commit(ctx context.Context, batch store.Batch) ([]store.Record, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	waiting := &request{batch: batch, done: make(chan struct{})}
	if !c.enqueue(waiting) {
		return nil, ErrStopped
	}
	select {
	case <-waiting.done:
	case <-ctx.Done():
		if c.withdraw(waiting) {
			return nil, ctx.Err()
		}
		<-waiting.done // the commit has begun, so the caller hears how it ended
	}
	return waiting.outcome.Records, waiting.outcome.Err
}

func (c *Committer) enqueue(r *request) (accepted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return false
	}
	c.queue = append(c.queue, r)
	if len(c.queue) == 1 || len(c.queue) == fullGroup {
		select {
		case c.arrived <- struct{}{}:
		default:
		}
	}
	return true
}

// withdraw reports whether a request was still in the queue.
func (c *Committer) withdraw(r *request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.Index(c.queue, r)
	if i >= 0 {
		c.queue = slices.Delete(c.queue, i, i+1)
	}
	return i >= 0
}

func (c *Committer) queued() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.queue)
}

// Run commits until ctx ends. It finishes the transaction that it has begun.
func (c *Committer) Run(ctx context.Context) {
	defer c.stop()
	uninterrupted := context.WithoutCancel(ctx)
	for ctx.Err() == nil {
		if c.queued() == 0 {
			select {
			case <-c.arrived:
			case <-ctx.Done():
			}
			continue
		}
		if c.writers >= busyWriters {
			c.awaitFullGroup()
		}
		if group := c.takeGroup(); len(group) > 0 {
			c.writers = max(len(group), min(c.writers, 2*busyWriters)-1)
			c.commitGroup(uninterrupted, group)
		}
	}
}

func (c *Committer) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, waiting := range c.queue {
		waiting.finish(store.Outcome{Err: ErrStopped})
	}
	c.queue, c.stopped = nil, true
}

func (c *Committer) awaitFullGroup() {
	delay := time.NewTimer(commitDelay)
	defer delay.Stop()
	for c.queued() < fullGroup {
		select {
		case <-c.arrived:
		case <-delay.C:
			return
		}
	}
}

// takeGroup takes the requests for one transaction out of the queue.
func (c *Committer) takeGroup() []*request {
	c.mu.Lock()
	defer c.mu.Unlock()
	count := 0
	for size := int64(0); count < min(len(c.queue), maxGroup) && size < maxGroupBytes; count++ {
		size += c.queue[count].size()
	}
	group := slices.Clone(c.queue[:count])
	c.queue = slices.Delete(c.queue, 0, count)
	return group
}

func (c *Committer) commitGroup(ctx context.Context, group []*request) {
	batches := make([]store.Batch, len(group))
	changes := 0
	for i, waiting := range group {
		batches[i] = waiting.batch
		changes += len(waiting.batch)
	}
	var outcomes []store.Outcome
	failure := store.ErrUnknownOutcome // which stands if the store panics
	err := storage.Contain(c.logger, func() error {
		return c.feed.Write(ctx, func() ([]store.Record, error) {
			outcomes, failure = c.log.Commit(ctx, batches)
			records := make([]store.Record, 0, changes)
			for _, outcome := range outcomes {
				records = append(records, outcome.Records...)
			}
			return records, failure
		})
	})
	if err != nil {
		c.logger.Error("cannot commit", "error", err)
	}
	for i, waiting := range group {
		if failure != nil {
			waiting.finish(store.Outcome{Err: failure})
		} else {
			waiting.finish(outcomes[i])
		}
	}
}

// Package commit is group commit: the writes that are waiting share one transaction, and one fsync.
package commit

import (
	"context"
	"errors"
	"log/slog"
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

// With busyWriters or more concurrent writers, a commit waits for commitDelay so that more
// of them share its fsync. With fewer, the wait would cost more than the fsyncs that it saves.
const (
	busyWriters = 10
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

	requests chan *request
	stopped  chan struct{}
	// writers estimates the concurrent writers: it is the size of a recent large group, and decays with each smaller one.
	writers int
}

type request struct {
	batch   store.Batch
	outcome chan store.Outcome
}

func (r *request) size() (size int64) {
	for i := range r.batch {
		size += r.batch[i].Value.Size()
	}
	return size
}

// New returns a committer, which needs Run to be running.
func New(log Log, changes *feed.Feed, logger *slog.Logger) *Committer {
	return &Committer{log: log, feed: changes, logger: logger, requests: make(chan *request), stopped: make(chan struct{})}
}

// Commit makes a batch durable, together with those of concurrent callers.
// When it returns, new views show the batch, or whatever made the store refuse it.
func (c *Committer) Commit(ctx context.Context, batch store.Batch) ([]store.Record, error) {
	waiting := &request{batch: batch, outcome: make(chan store.Outcome, 1)}
	select {
	case c.requests <- waiting:
	case <-c.stopped:
		return nil, ErrStopped
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	// The commit has begun, so the caller hears how it ended even if ctx ends first.
	outcome := <-waiting.outcome
	return outcome.Records, outcome.Err
}

// Run commits until ctx ends. It finishes the transaction that it has begun.
func (c *Committer) Run(ctx context.Context) {
	defer close(c.stopped)
	for {
		select {
		case first := <-c.requests:
			c.commitGroup(context.WithoutCancel(ctx), c.gather(first))
		case <-ctx.Done():
			return
		}
	}
}

func (c *Committer) commitGroup(ctx context.Context, group []*request) {
	batches := make([]store.Batch, len(group))
	for i, waiting := range group {
		batches[i] = waiting.batch
	}
	var outcomes []store.Outcome
	failure := store.ErrUnknownOutcome // which stands if the store panics
	err := storage.Contain(c.logger, func() error {
		return c.feed.Write(ctx, func() (records []store.Record, _ error) {
			outcomes, failure = c.log.Commit(ctx, batches)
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
			waiting.outcome <- store.Outcome{Err: failure}
		} else {
			waiting.outcome <- outcomes[i]
		}
	}
}

// gather takes the requests that are waiting. Among many writers, it first waits a moment for more.
func (c *Committer) gather(first *request) []*request {
	group := c.takeWaiting([]*request{first})
	if c.writers >= busyWriters && len(group) < 2*busyWriters {
		time.Sleep(commitDelay) // it takes no context, as the requests in hand are committed in any case
		group = c.takeWaiting(group)
	}
	c.writers = max(len(group), min(c.writers, 2*busyWriters)-1)
	return group
}

func (c *Committer) takeWaiting(group []*request) []*request {
	var size int64
	for _, waiting := range group {
		size += waiting.size()
	}
	for len(group) < maxGroup && size < maxGroupBytes {
		select {
		case next := <-c.requests:
			group = append(group, next)
			size += next.size()
		default:
			return group
		}
	}
	return group
}

// Package feed follows a store's log. It hands each change to the server's cache and controllers in
// revision order, and keeps one copy of the recent ones, from which every watcher reads at its own pace.
package feed

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// Log is what a Feed needs of a store.
type Log interface {
	store.Log
	Get(ctx context.Context, key store.Key, revision int64) (*store.Record, error)
}

// Subscriber is told of every change, of any collection and any writer. Its methods must not block.
type Subscriber interface {
	// Apply gets consecutive events.
	Apply(events []*Event)
	// Reset means that changes were missed, and that the next ones follow the given revision.
	Reset(revision int64)
}

// Config is what a Feed follows, and how much of it it keeps.
type Config struct {
	Log    Log
	Logger *slog.Logger
	// Window is how far back a watch can resume, and a list can be paged.
	Window time.Duration
	// Bytes bounds the recent changes of all collections together.
	Bytes int64
}

// Feed is one server's place in the log.
type Feed struct {
	Config
	// cache gets the events before followers can see them, and observers afterwards.
	cache     Subscriber
	observers []Subscriber
	replay    replay

	// turn is held by whoever reads the log, or writes to it, in order to publish the result.
	turn chan struct{}
	// revision is the latest change published. It is written under turn and mu.
	revision atomic.Int64
	advanced store.Signal

	mu      sync.RWMutex
	streams map[store.Collection]*stream
	// kept is the size of all streams.
	kept int64
	// audiences has the followers by their scope, so that a change costs only those that it concerns.
	audiences map[store.Key]audience
	window    window
}

// New returns a feed that starts at the store's current revision.
func New(ctx context.Context, config Config) (*Feed, error) {
	position, err := config.Log.Position(ctx)
	if err != nil {
		return nil, err
	}
	f := &Feed{
		Config: config, turn: make(chan struct{}, 1),
		streams: map[store.Collection]*stream{}, audiences: map[store.Key]audience{},
		window: window{start: position.Compacted, followedFrom: position.Revision, lastChanges: map[store.Collection]int64{}},
	}
	f.revision.Store(position.Revision)
	return f, nil
}

// SetCache names the subscriber that gets events first, and can tell them their previous states.
// Like Observe, it must be called before the feed is used.
func (f *Feed) SetCache(cache Subscriber) { f.cache = cache }

// Observe adds a subscriber that gets events once reads can see them.
func (f *Feed) Observe(observer Subscriber) { f.observers = append(f.observers, observer) }

// Revision returns the latest revision that has been published.
func (f *Feed) Revision() int64 { return f.revision.Load() }

// Run publishes what other servers commit, and moves the window, until ctx ends.
func (f *Feed) Run(ctx context.Context) {
	expiry := time.NewTicker(min(f.Window/ticksPerWindow, time.Minute))
	defer expiry.Stop()
	for {
		changed := f.Log.Changed()
		var again <-chan time.Time
		if err := f.CatchUp(ctx); err != nil && ctx.Err() == nil {
			f.Logger.Error("cannot follow the store", "error", err)
			again = time.After(time.Second)
		}
		select {
		case <-again:
		case <-changed:
		case now := <-expiry.C:
			f.expire(now)
		case <-ctx.Done():
			return
		}
	}
}

// Sync returns once every change that any server has committed is published. It asks the store.
func (f *Feed) Sync(ctx context.Context) error {
	position, err := f.Log.Position(ctx)
	if err != nil {
		return err
	}
	return f.reach(ctx, position.Revision)
}

// CatchUp returns once every change that this server has heard of is published.
func (f *Feed) CatchUp(ctx context.Context) error { return f.reach(ctx, f.Log.Heard()) }

// reach returns once a revision that is known to be committed is published.
func (f *Feed) reach(ctx context.Context, revision int64) error {
	for f.Revision() < revision {
		advanced := f.advanced.Next()
		if f.Revision() >= revision {
			break
		}
		select {
		case <-advanced: // the usual case: a commit of this server has published it
		case f.turn <- struct{}{}:
			err := storage.Contain(f.Logger, func() error { return f.readLog(ctx) })
			<-f.turn
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Await returns once a revision is published, which may still lie in the future.
func (f *Feed) Await(ctx context.Context, revision int64) error {
	for f.Revision() < revision {
		advanced := f.advanced.Next()
		if f.Revision() >= revision {
			break
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Write calls commit, and publishes the records that it returns, which saves reading them back from the store.
// When it returns nil, whatever the commit has seen is published too, unless the store has failed since.
func (f *Feed) Write(ctx context.Context, commit func() ([]store.Record, error)) error {
	f.turn <- struct{}{}
	defer func() { <-f.turn }()
	records, err := commit()
	if err != nil {
		return err
	}
	if len(records) > 0 && records[0].Revision == f.Revision()+1 {
		f.publish(records)
	} else if err := f.readLog(ctx); err != nil {
		// The commit stands. Reads will meet the error, as they catch up first.
		f.Logger.Error("cannot follow the store", "error", err)
	}
	return nil
}

// readLog publishes what other servers have committed. The caller holds the turn.
func (f *Feed) readLog(ctx context.Context) error {
	const recordsPerRead = 1024
	// A read can end within a transaction, whose records then wait here for the rest. Heard is always the end of one.
	var pending []store.Record
	for heard := f.Log.Heard(); f.Revision() < heard; {
		after := f.Revision() + int64(len(pending))
		records, err := f.Log.Changes(ctx, store.Span{After: after, Through: heard, Limit: recordsPerRead})
		switch {
		case errors.Is(err, store.ErrCompacted):
			f.reset(f.Log.Heard())
			return nil
		case err != nil:
			return err
		case len(records) == 0:
			return errors.New("the log ends before its revision")
		}
		pending = append(pending, records...)
		whole := len(pending)
		if pending[whole-1].Revision < heard {
			whole = lastTransactionStart(pending)
		}
		if whole > 0 {
			f.publish(pending[:whole])
			pending = slices.Clone(pending[whole:])
		}
	}
	return nil
}

// lastTransactionStart returns the index of the record that begins the last transaction.
func lastTransactionStart(records []store.Record) int {
	for i := len(records) - 1; i > 0; i-- {
		if records[i].Transaction == records[i].Revision {
			return i
		}
	}
	return 0
}

// publish makes consecutive records visible, all at once.
func (f *Feed) publish(records []store.Record) {
	events := make([]*Event, len(records))
	for i := range records {
		events[i] = &Event{Object: storage.NewObject(records[i])}
	}
	last := records[len(records)-1].Revision
	f.deliver(f.cache, events, last)
	f.append(events)
	f.advanced.Raise()
	for _, observer := range f.observers {
		f.deliver(observer, events, last)
	}
}

// deliver treats a subscriber that panics as one that has missed the events.
func (f *Feed) deliver(to Subscriber, events []*Event, last int64) {
	if to == nil {
		return
	}
	err := storage.Contain(f.Logger, func() error {
		to.Apply(events)
		return nil
	})
	if err != nil {
		f.resetSubscriber(to, last)
	}
}

func (f *Feed) resetSubscriber(to Subscriber, revision int64) {
	_ = storage.Contain(f.Logger, func() error { // which logs a panic
		if to != nil {
			to.Reset(revision)
		}
		return nil
	})
}

// reset starts again at a revision, for a server that has fallen behind the store's compaction.
func (f *Feed) reset(revision int64) {
	f.resetSubscriber(f.cache, revision)
	f.mu.Lock()
	for name := range f.streams {
		f.dropLocked(name)
	}
	f.window.followedFrom = revision
	f.revision.Store(revision)
	f.mu.Unlock()
	f.advanced.Raise()
	for _, observer := range f.observers {
		f.resetSubscriber(observer, revision)
	}
}

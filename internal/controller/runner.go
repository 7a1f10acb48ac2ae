package controller

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	"github.com/coracle/coracle/internal/panics"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// runner owns the goroutines of a set of controllers. It has none while they have nothing to do.
type runner struct {
	ctx    context.Context
	cancel context.CancelFunc
	clock  clock.WithDelayedExecution
	log    *slog.Logger
	views  views
	// queues is filled while the controllers are constructed, and only read afterwards.
	queues []runnable
	// awaiting counts the tasks of all queues that wait for a change to an object.
	awaiting atomic.Int64
	// spare has a token for each goroutine that bulk writes have borrowed. See each.
	spare chan struct{}

	mu      sync.Mutex
	running int
	idle    *sync.Cond
}

// runnable is a queue with keys of any type.
type runnable interface {
	wake(change *storage.Object)
	stopTimers()
	depth() (purpose string, ready int)
}

func newRunner(ctx context.Context, config Config) *runner {
	const spareGoroutines = 256
	r := &runner{clock: config.Clock, log: config.Log, views: config.Cache, spare: make(chan struct{}, spareGoroutines)}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.idle = sync.NewCond(&r.mu)
	return r
}

// spawn runs work on a goroutine, unless the runner has stopped.
func (r *runner) spawn(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return
	}
	r.running++
	go func() {
		work()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.running--
		if r.running == 0 {
			r.idle.Broadcast()
		}
	}()
}

// wait returns once no goroutine runs.
func (r *runner) wait() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.running > 0 {
		r.idle.Wait()
	}
}

func (r *runner) stop() {
	r.cancel()
	r.wait()
	for _, q := range r.queues {
		q.stopTimers()
	}
}

// wake queues the keys that wait for a change. It runs for every commit, so it locks no queue while none does.
// A task that begins to wait just afterwards finds the change itself: see queue.work.
func (r *runner) wake(change *storage.Object) {
	if r.awaiting.Load() == 0 {
		return
	}
	for _, q := range r.queues {
		q.wake(change)
	}
}

// warn logs a failure. The logger is the application's; if that panics, there is nowhere left to report it.
func (r *runner) warn(message string, attributes ...any) {
	_ = panics.Catch(func() error {
		r.log.Warn(message, attributes...)
		return nil
	})
}

// restAfter returns the pause that keeps work which began at a given time to a tenth of one processor.
func (r *runner) restAfter(began time.Time) time.Duration { return 9 * r.clock.Since(began) }

// each runs a write for every item, enough at a time that they share commits, and returns the error of the first item
// that fails. It borrows goroutines from a pool that all callers share, which bounds their memory. The caller's own
// goroutine always takes part, so writes that hang on a webhook and drain the pool stop no others.
func each[T any](ctx context.Context, r *runner, items []T, write func(context.Context, T) error) error {
	const atOnce = 128
	errs := make([]error, len(items))
	var taken atomic.Int64
	work := func() {
		for i := int(taken.Add(1)) - 1; i < len(items) && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
			errs[i] = panics.Catch(func() error { return write(ctx, items[i]) })
		}
	}
	var borrowed sync.WaitGroup
	for range min(len(items), atOnce) - 1 {
		select {
		case r.spare <- struct{}{}:
			borrowed.Go(func() {
				work()
				<-r.spare
			})
		default:
		}
	}
	work()
	borrowed.Wait()
	return firstFailure(append(errs, ctx.Err())...)
}

// firstFailure returns the first error that is not a lost race, or else the first error.
func firstFailure(errs ...error) (first error) {
	for _, err := range errs {
		if err != nil && !lostRace(err) {
			return err
		}
		if first == nil {
			first = err
		}
	}
	return first
}

// lostRace reports whether work has failed only because what it read was outdated, which is no reason for a warning.
func lostRace(err error) bool {
	return apierrors.IsConflict(err) || errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrCompacted)
}

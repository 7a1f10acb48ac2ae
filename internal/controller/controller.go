// Package controller finishes what requests begin: it collects garbage, empties
// deleted CRDs and namespaces, and keeps the store bounded. Changes in the log
// drive it. All that it has left to do can be read from the store, so a crash
// loses no work.
package controller

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind/lazy"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Config is what the controllers work on.
type Config struct {
	Store     store.Store
	Cache     *view.Cache
	Catalog   *catalog.Catalog
	Resources *verbs.Service
	Log       *slog.Logger
	// WatchWindow is how far back watches and pages can reach.
	WatchWindow time.Duration
	// History is how long replaced values are kept beyond that, up to HistoryBytes of them.
	History      time.Duration
	HistoryBytes int64
	// KeepGarbage leaves undone the deleting that a cluster's controller manager does.
	KeepGarbage bool
}

// Controller runs the server's background work.
type Controller struct {
	Config
	queue    workqueue.TypedRateLimitingInterface[task]
	progress progress

	// These hold the leader's unfinished work. All of it can be found again in the store.
	waiting      waitingList
	removals     removalList
	checks       checkSchedule
	foreground   foregroundWaits
	recounts     recountPauses
	changedRoles roleChanges
	// aggregations belongs to the aggregateRoles task. It is nil until that has succeeded.
	aggregations aggregations
	// podsByClaim is dropped while no claim is being deleted, as it would hold on to Pods that have gone.
	podsByClaim *lazy.Value[view.Index[*storage.Object]]

	// leading is set while this server is the one that changes the store.
	leading atomic.Bool
	// written counts the bytes committed since the last compaction.
	written atomic.Int64
}

// task is a piece of work. The queue holds equal tasks once, and runs them one at a time.
type task struct {
	job job
	key store.Key
	// gone is set for the job that follows an object's removal.
	gone removal
	// group is set for the review of one API group's CRDs.
	group string
}

type job string

const (
	// Every server does this one, for itself. The rest are the leader's.
	refresh job = "free what has gone"

	resume           job = "find unfinished work"
	reviewCRDs       job = "review the CRDs"
	cleanUpCRD       job = "empty a CRD"
	dropOrphans      job = "drop what a CRD left behind"
	aggregateRoles   job = "aggregate the cluster roles"
	compact          job = "compact the store"
	cleanUpNamespace job = "empty a namespace"
	checkOwners      job = "check an object's owners"
	siftRemovals     job = "find the owners among removed objects"
	followOwner      job = "collect what an owner left"
	settleDependents job = "settle an object's dependents"
	releaseVolume    job = "release a volume"
)

// New returns a controller. Run must be called, as it frees what New takes.
func New(config Config) *Controller {
	const firstRetry, slowestRetry = 5 * time.Millisecond, 10 * time.Second
	limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[task](firstRetry, slowestRetry)
	c := &Controller{Config: config, queue: workqueue.NewTypedRateLimitingQueue(limiter)}
	c.podsByClaim = lazy.New(func() (*view.Index[*storage.Object], error) {
		return view.NewIndex(c.Cache, "pods", func(pod *storage.Object) ([]string, *storage.Object) { return claimsInUse(pod), pod }), nil
	})
	c.progress.observed.Store(c.Cache.Latest().Revision())
	return c
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) {
	// So many tasks can run that their writes share commits, and that those stuck on a webhook hold up no others.
	const tasksAtOnce = 256
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		c.supervise(ctx, "start the periodic work", c.keepHouse)
		c.queue.ShutDown()
	})
	running.Go(func() { c.supervise(ctx, "take the lead", c.lead) })
	turns := make(chan struct{}, tasksAtOnce)
	for {
		turns <- struct{}{}
		next, stopped := c.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		running.Go(func() {
			c.work(ctx, next)
			<-turns
		})
	}
}

// lead takes the lead whenever it is free. A task may outlast it, which does no harm, as every write has its conditions.
func (c *Controller) lead(ctx context.Context) {
	for ctx.Err() == nil {
		lost, err := c.Store.Lead(ctx)
		if err != nil {
			return
		}
		c.forgetWork()
		// The gap is counted first, so that no task takes the empty lists for a sign that there is no work.
		c.progress.gaps.Add(1)
		c.leading.Store(true)
		c.queue.Add(task{job: resume})
		select {
		case <-lost:
		case <-ctx.Done():
		}
		c.leading.Store(false)
		c.forgetWork()
	}
}

// forgetWork empties the lists of unfinished work. A server that does not lead neither observes nor runs
// what would take entries off them.
func (c *Controller) forgetWork() {
	c.waiting.drain()
	c.removals.reset()
	c.checks.reset()
	c.foreground.reset()
	c.recounts.reset()
}

func (c *Controller) work(ctx context.Context, next task) {
	defer c.queue.Done(next)
	var err error
	// A race that was lost is no reason for a warning. The error is looked at in here, as its methods can panic too.
	lostRace := false
	if next.job == refresh || c.leading.Load() {
		err = contained(func() error {
			err := c.do(ctx, next)
			lostRace = apierrors.IsConflict(err) || errors.Is(err, store.ErrConflict) || errors.Is(err, errBehind)
			return err
		})
	}
	if err == nil || ctx.Err() != nil {
		c.queue.Forget(next)
		return
	}
	if !lostRace {
		c.warn("cannot "+string(next.job)+"; will try again", next.key, err)
	}
	c.queue.AddRateLimited(next)
}

func (c *Controller) do(ctx context.Context, next task) error {
	switch next.job {
	case refresh:
		c.podsByClaim.Sweep()
		return c.refresh(ctx)
	case resume:
		return c.resume(ctx)
	case reviewCRDs:
		return c.reviewCRDs(ctx, next.group)
	case cleanUpCRD:
		return c.cleanUpCRD(ctx, next.key)
	case dropOrphans:
		return c.dropOrphans(ctx)
	case aggregateRoles:
		return c.aggregateRoles(ctx)
	case cleanUpNamespace:
		return c.cleanUpNamespace(ctx, next.key)
	case checkOwners:
		return c.checkOwners(ctx, ownerCheck{key: next.key})
	case siftRemovals:
		return c.siftRemovals(ctx)
	case followOwner:
		return c.followOwner(ctx, next.gone)
	case settleDependents:
		return c.settleDependents(ctx, next.key)
	case releaseVolume:
		return c.releaseVolume(ctx, next.key)
	default:
		return c.compact(ctx)
	}
}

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

	"github.com/coracle/coracle/internal/cache"
	"github.com/coracle/coracle/internal/catalog"
	"github.com/coracle/coracle/internal/resource"
	"github.com/coracle/coracle/internal/store"
)

// Config is what the controllers work on.
type Config struct {
	Store     store.Store
	Cache     *cache.Cache
	Catalog   *catalog.Catalog
	Resources *resource.Service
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
	waiting  waitingList
	removals removalList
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
	return &Controller{Config: config, queue: workqueue.NewTypedRateLimitingQueue(limiter)}
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) {
	// So many tasks can run that their writes share commits, and that those stuck on a webhook hold up no others.
	const tasksAtOnce = 256
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		c.keepHouse(ctx)
		c.queue.ShutDown()
	})
	running.Go(func() { c.lead(ctx) })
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
		c.leading.Store(true)
		c.queue.Add(task{job: resume})
		select {
		case <-lost:
		case <-ctx.Done():
		}
		c.leading.Store(false)
	}
}

func (c *Controller) work(ctx context.Context, next task) {
	defer c.queue.Done(next)
	var err error
	if next.job == refresh || c.leading.Load() {
		err = c.do(ctx, next)
	}
	if err == nil || ctx.Err() != nil {
		c.queue.Forget(next)
		return
	}
	if !apierrors.IsConflict(err) && !errors.Is(err, store.ErrConflict) {
		c.Log.Warn("cannot "+string(next.job)+"; will try again", "resource", next.key.Resource, "namespace", next.key.Namespace, "name", next.key.Name, "error", err)
	}
	c.queue.AddRateLimited(next)
}

func (c *Controller) do(ctx context.Context, next task) (err error) {
	defer resource.Contain(&err)
	switch next.job {
	case refresh:
		return c.refresh(ctx)
	case resume:
		return c.resume(ctx)
	case reviewCRDs:
		return c.reviewCRDs(ctx)
	case cleanUpCRD:
		return c.cleanUpCRD(ctx, next.key)
	case dropOrphans:
		return c.dropOrphans(ctx)
	case aggregateRoles:
		return c.aggregateRoles(ctx)
	case cleanUpNamespace:
		return c.cleanUpNamespace(ctx, next.key)
	case checkOwners:
		return c.checkOwners(ctx, next.key, removal{})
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

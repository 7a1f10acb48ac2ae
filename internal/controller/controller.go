// Package controller finishes what requests begin: it empties deleted CRDs and
// namespaces, and keeps the store bounded. Changes in the log drive it. All
// that it has left to do can be read from the store, so a crash loses no work.
package controller

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/util/workqueue"

	"github.com/coracle/coracle/internal/cache"
	"github.com/coracle/coracle/internal/catalog"
	"github.com/coracle/coracle/internal/kind"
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
}

// Controller runs the server's background work.
type Controller struct {
	Config
	queue workqueue.TypedRateLimitingInterface[task]
	// written counts the bytes committed since the last compaction.
	written atomic.Int64
}

// task is a piece of work. The queue holds equal tasks once, and runs them one at a time.
type task struct {
	job job
	key store.Key
}

type job string

const (
	resume           job = "find unfinished work"
	reviewCRDs       job = "review the CRDs"
	cleanUpCRD       job = "empty a CRD"
	cleanUpNamespace job = "empty a namespace"
	dropOrphans      job = "drop what a CRD left behind"
	compact          job = "compact the store"
)

// New returns a controller. Run must be called, as it frees what New takes.
func New(config Config) *Controller {
	const firstRetry, slowestRetry = 5 * time.Millisecond, 10 * time.Second
	limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[task](firstRetry, slowestRetry)
	return &Controller{Config: config, queue: workqueue.NewTypedRateLimitingQueue(limiter)}
}

// Observe queues the work that a change calls for. A nil record means that changes were missed.
func (c *Controller) Observe(record *store.Record) {
	if record == nil {
		c.queue.Add(task{job: resume})
		return
	}
	if c.written.Add(int64(len(record.Value))) > compactAfterBytes {
		c.written.Store(0)
		c.queue.Add(task{job: compact})
	}
	if record.Collection == definitions() {
		c.queue.Add(task{job: reviewCRDs})
		if record.Op == store.Deleted {
			c.queue.Add(task{job: dropOrphans})
		}
	}
	switch {
	case record.Op != store.Deleted && record.Terminating:
		c.queueTerminating(record.Key)
	case record.Op == store.Deleted:
		// This may have been the last object that its CRD or its namespace waited for.
		if record.Definition != "" {
			c.queue.Add(task{job: cleanUpCRD, key: kind.BuiltinKey(kind.Definitions, "", record.Resource)})
		}
		if record.Namespace != "" {
			c.queue.Add(task{job: cleanUpNamespace, key: kind.BuiltinKey(kind.Namespaces, "", record.Namespace)})
		}
	}
}

func definitions() store.Collection { return store.Collection{Resource: kind.Definitions} }

func (c *Controller) queueTerminating(key store.Key) {
	switch key.Collection {
	case definitions():
		c.queue.Add(task{job: cleanUpCRD, key: key})
	case store.Collection{Resource: kind.Namespaces}:
		c.queue.Add(task{job: cleanUpNamespace, key: key})
	}
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) {
	const workers = 8
	var running sync.WaitGroup
	c.queue.Add(task{job: resume})
	for range workers {
		running.Go(func() {
			for c.workOnce(ctx) {
			}
		})
	}
	c.keepHouse(ctx)
	c.queue.ShutDown()
	running.Wait()
}

func (c *Controller) workOnce(ctx context.Context) bool {
	next, stopped := c.queue.Get()
	if stopped || ctx.Err() != nil {
		return false
	}
	defer c.queue.Done(next)
	err := c.do(ctx, next)
	if err == nil || ctx.Err() != nil {
		c.queue.Forget(next)
		return true
	}
	if !apierrors.IsConflict(err) {
		c.Log.Warn("cannot "+string(next.job)+"; will try again", "resource", next.key.Resource, "namespace", next.key.Namespace, "name", next.key.Name, "error", err)
	}
	c.queue.AddRateLimited(next)
	return true
}

func (c *Controller) do(ctx context.Context, next task) (err error) {
	defer resource.Contain(&err)
	switch next.job {
	case resume:
		return c.resume(ctx)
	case reviewCRDs:
		return c.reviewCRDs(ctx)
	case cleanUpCRD:
		return c.cleanUpCRD(ctx, next.key)
	case cleanUpNamespace:
		return c.cleanUpNamespace(ctx, next.key)
	case dropOrphans:
		return c.dropOrphans(ctx)
	default:
		return c.compact(ctx)
	}
}

func (c *Controller) resume(ctx context.Context) error {
	c.queue.Add(task{job: reviewCRDs})
	c.queue.Add(task{job: dropOrphans})
	c.queue.Add(task{job: compact})
	terminating, err := c.Store.Find(ctx, store.Filter{Terminating: true})
	for _, key := range terminating {
		c.queueTerminating(key)
	}
	return err
}

// request addresses an object as the server itself.
func request(k *kind.Kind, key store.Key, cause string) resource.Request {
	return resource.Request{
		Kind: k, Namespace: key.Namespace, Name: key.Name, Cause: cause, Agent: "coracle",
		User: &user.DefaultInfo{Name: user.APIServerUser, Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}},
	}
}

// remove deletes one particular object, unless it is gone already.
func (c *Controller) remove(ctx context.Context, r resource.Request, uid string, policy metav1.DeletionPropagation) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(types.UID(uid))}}
	if policy != "" {
		options.PropagationPolicy = &policy
	}
	_, err := c.Resources.Delete(ctx, r, options)
	return unlessGone(err)
}

// modify edits one particular object, unless it is gone already.
func (c *Controller) modify(ctx context.Context, r resource.Request, uid string, edit func(kind.Object)) error {
	_, err := c.Resources.Modify(ctx, r, false, func(obj kind.Object) error {
		if string(obj.GetUID()) != uid {
			return apierrors.NewNotFound(r.Kind.GroupResource(), r.Name)
		}
		edit(obj)
		return nil
	})
	return unlessGone(err)
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

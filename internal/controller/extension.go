package controller

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/storage"
)

// Extension is a set of controllers from another package. It lives for one term of the lead.
type Extension interface {
	// Start has the work found that is already in the store. It must not block.
	Start()
	// Observe queues the work that a change calls for. It must not block, and may be called before Start.
	Observe(change *storage.Object)
}

type extension struct{ Extension }

func (e extension) start()                         { e.Start() }
func (e extension) observe(change *storage.Object) { e.Observe(change) }

// Runner owns the goroutines of an Extension, and ends them with the term.
type Runner struct{ runner *runner }

// Queue holds each key that has work once, and never runs one key twice at a time. It drops none.
type Queue[K comparable] struct{ queue *queue[K] }

// Reconcile does the work of a key. If it returns a positive time, the key runs again after that at the latest.
type Reconcile[K comparable] func(ctx context.Context, key K) (again time.Duration, err error)

// NewQueue returns a queue, and must be called before the Extension starts. The purpose completes "cannot ..." in the
// log. An error is retried with back-off, and logged unless it is the API's refusal of a write.
func NewQueue[K comparable](r Runner, purpose string, workers int, reconcile Reconcile[K]) Queue[K] {
	return Queue[K]{newQueue(r.runner, reconciler[K]{
		purpose: purpose, workers: workers, expected: isRefusal,
		reconcile: func(ctx context.Context, key K) (result, error) {
			began := r.runner.clock.Now()
			again, err := reconcile(ctx, key)
			return result{after: again, rest: restFor(r.runner.clock.Since(began))}, err
		},
	})}
}

// Add queues a key. It never blocks.
func (q Queue[K]) Add(key K) { q.queue.add(key, 0) }

// restFor paces a key whose passes are long, such as the owner of thousands of Pods, which each of them would queue again.
func restFor(pass time.Duration) time.Duration {
	const short, longestRest = 20 * time.Millisecond, 200 * time.Millisecond
	if pass < short {
		return 0
	}
	return min(2*pass, longestRest)
}

// isRefusal leaves out an invalid field, which is more likely to be the controller's fault than its user's.
func isRefusal(err error) bool {
	answer, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered || answer.ErrStatus.Code >= http.StatusInternalServerError {
		return false
	}
	details := answer.ErrStatus.Details
	// A policy's denial is Invalid too, and names no field.
	return !apierrors.IsInvalid(err) || details == nil || len(details.Causes) == 0 || details.Causes[0].Field == ""
}

// Each runs a write for every item, enough at a time that they share commits. It returns the first error.
func Each[T any](ctx context.Context, r Runner, items []T, write func(context.Context, T) error) error {
	return each(ctx, r.runner, items, write)
}

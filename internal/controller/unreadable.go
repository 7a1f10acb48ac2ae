package controller

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// unreadableRemover periodically deletes again each terminating object that cannot be read, if it keeps a namespace
// or a CRD from going. No write can take its finalizers off, so it would do that for ever.
type unreadableRemover struct {
	runner *runner
	job    job
	api    client
	find   finder
	period time.Duration
	// containers are the resources whose objects the server empties.
	containers []string
}

func newUnreadableRemover(r *runner, api client, find finder, config Config) *unreadableRemover {
	u := &unreadableRemover{runner: r, api: api, find: find, period: config.period()}
	u.containers = []string{kind.Definitions}
	if !config.KeepGarbage {
		u.containers = append(u.containers, kind.Namespaces)
	}
	u.job = newJob(r, "finish the deletion of unreadable objects", u.run)
	return u
}

func (u *unreadableRemover) start() { u.job.trigger() }

func (u *unreadableRemover) observe(*storage.Object) {}

func (u *unreadableRemover) run(ctx context.Context) (result, error) {
	began := u.runner.clock.Now()
	var failed error
	blocks := func(key store.Key) bool {
		found, err := u.blocksContainer(ctx, key)
		failed = firstFailure(failed, err)
		return found
	}
	for batch, err := range batches(u.find.objects(ctx, store.Filter{Terminating: true}, 0, blocks)) {
		if err != nil {
			return result{}, err
		}
		failed = firstFailure(failed, u.removeUnreadable(ctx, batch))
	}
	return result{after: max(u.period, u.runner.restAfter(began))}, failed
}

// blocksContainer reports whether a terminating object is a namespace or a CRD, or is in one that is terminating.
func (u *unreadableRemover) blocksContainer(ctx context.Context, key store.Key) (bool, error) {
	for _, resource := range u.containers {
		name := key.Resource
		if resource == kind.Namespaces {
			name = key.Namespace
		}
		container, err := u.api.get(ctx, kind.BuiltinKey(resource, "", name))
		if err != nil {
			return false, err
		}
		if isBuiltin(key, resource) || (container != nil && container.Terminating) {
			return true, nil
		}
	}
	return false, nil
}

func (u *unreadableRemover) removeUnreadable(ctx context.Context, batch []*storage.Object) error {
	kinds, err := u.api.sync(ctx)
	if err != nil {
		return err
	}
	return each(ctx, u.runner, batch, func(ctx context.Context, obj *storage.Object) error {
		k := kinds.ByCollection(obj.Collection)
		if k == nil || !verbs.Unreadable(ctx, k, &obj.Record) {
			return nil
		}
		u.runner.warn("finishing the deletion of an object that cannot be read, without its finalizers",
			logAttributes(obj.Key)...)
		return u.api.remove(ctx, request(k, obj.Key, obj.Cause), obj.UID, metav1.DeletePropagationBackground)
	})
}

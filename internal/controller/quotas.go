package controller

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// recountEvery is how soon a Pod stops counting once it has outstayed its grace period, which no change announces.
const recountEvery = 5 * time.Minute

// quotaCounter keeps the status of each ResourceQuota: its limits, and what its namespace uses of them.
// Admission adds to the usage as it commits a write, so what is left to find here is mostly what has been freed.
type quotaCounter struct {
	runner *runner
	api    client
	ledger *quota.Ledger
	// namespaces holds each one that has a quota, asleep between its counts. Their quotas are in memory too.
	namespaces *queue[store.Key]
	search     job
}

func newQuotaCounter(r *runner, api client, ledger *quota.Ledger) *quotaCounter {
	c := &quotaCounter{runner: r, api: api, ledger: ledger}
	c.namespaces = newQueue(r, reconciler[store.Key]{
		purpose: "count the usage of quotas", workers: 4, reconcile: c.reconcile,
	})
	c.search = newJob(r, "find the quotas", func(ctx context.Context) (result, error) { return result{}, c.queueAll(ctx) })
	return c
}

func quotasIn(namespace string) store.Key { return kind.BuiltinKey(quota.Resource, namespace, "") }

func (c *quotaCounter) start() { c.search.trigger() }

func (c *quotaCounter) observe(change *storage.Object) {
	switch {
	case isBuiltin(change.Key, quota.Resource):
		c.queue(change)
	case isBuiltin(change.Key, kind.Definitions) && change.Op == store.Created:
		c.search.trigger() // a quota may have been waiting to count its kind
	case change.Namespace != "" && (change.Op != store.Updated || quota.VariesInUsage(change.Resource)):
		c.namespaces.nudge(quotasIn(change.Namespace))
	}
}

func (c *quotaCounter) queue(stored *storage.Object) {
	if key := quotasIn(stored.Namespace); !c.namespaces.nudge(key) {
		c.namespaces.admit(key, stored.Revision)
	}
}

func (c *quotaCounter) queueAll(ctx context.Context) error {
	for stored, err := range c.api.views.Latest().Range(ctx, view.Query{Collection: quotasIn("").Collection}) {
		if err != nil {
			return err
		}
		c.queue(stored)
	}
	return nil
}

// reconcile counts all the quotas of a namespace. Its pause keeps a stream of changes from causing a count for each.
func (c *quotaCounter) reconcile(ctx context.Context, key store.Key) (next result, failed error) {
	began, v := c.runner.clock.Now(), c.api.views.Latest()
	for stored, err := range v.Range(ctx, view.Query{Collection: key.Collection, Namespace: key.Namespace}) {
		if err != nil {
			return next, err
		}
		next.after = recountEvery
		if !stored.Lost() {
			failed = errors.Join(failed, c.recount(ctx, v, stored))
		}
	}
	next.debounce = c.runner.restAfter(began)
	return next, failed
}

// recount leaves a quota alone that has changed since the view. That may be a charge which the count
// lacks, and it brings the namespace back.
func (c *quotaCounter) recount(ctx context.Context, v view.View, stored *storage.Object) error {
	counted, err := storage.Parse[corev1.ResourceQuota](stored)
	if err != nil {
		return err
	}
	status, err := c.ledger.Status(ctx, v, counted)
	if err != nil || equality.Semantic.DeepEqual(*status, counted.Status) {
		return err
	}
	return c.api.modify(ctx, c.api.builtinRequest(stored.Key, "status"), stored.UID, func(obj kind.Object) {
		if live := obj.(*corev1.ResourceQuota); live.ResourceVersion == counted.ResourceVersion {
			live.Status = *status
		}
	})
}

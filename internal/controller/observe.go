package controller

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
)

// errBehind makes a task start over, without a warning, once the controller has caught up with the log.
var errBehind = errors.New("the latest changes have not been observed yet")

// progress tells whether the controller knows of all the work that the log calls for.
type progress struct {
	// observed is the revision of the last change that Observe has dealt with.
	observed atomic.Int64
	// gaps counts the times that changes went unobserved. resumed is that count as the last complete resume found it.
	gaps, resumed atomic.Int64
}

func (p *progress) covers(revision int64) bool {
	return p.observed.Load() >= revision && p.resumed.Load() == p.gaps.Load()
}

// Observe queues the work that a change calls for. A nil record means that changes were missed.
func (c *Controller) Observe(record *store.Record) {
	if record == nil {
		c.queue.Add(task{job: refresh})
		c.startOver()
		c.progress.observed.Store(c.Cache.Latest().Revision())
		return
	}
	if err := c.observe(record); err != nil {
		c.warn("cannot queue the work for a change; will look for it in the store", record.Key, err)
		c.startOver()
	}
	c.progress.observed.Store(record.Revision)
}

// startOver has all unfinished work found in the store, after changes that were not observed.
func (c *Controller) startOver() {
	c.progress.gaps.Add(1)
	c.queue.Add(task{job: resume})
}

func (c *Controller) observe(record *store.Record) (err error) {
	defer verbs.Contain(&err)
	if record.Collection == definitions() {
		c.queue.Add(task{job: refresh})
	}
	if !c.leading.Load() {
		return nil
	}
	if c.written.Add(int64(len(record.Value))) > compactAfterBytes {
		c.written.Store(0)
		c.queue.Add(task{job: compact})
	}
	c.wake(event{kind: objectChanged, key: record.Key})
	switch record.Collection {
	case definitions():
		c.queueDefinition(record)
	case store.Collection{Resource: rbac.ClusterRoles}:
		c.changedRoles.add(record.Name)
		c.queue.Add(task{job: aggregateRoles})
	}
	switch {
	case record.Op == store.Deleted:
		c.queueRemoved(record)
	case record.Terminating:
		c.queueTerminating(record.Key)
	case !c.KeepGarbage && bytes.Contains(record.Value, []byte(`"ownerReferences":`)):
		c.queueChecks(record.Key)
	}
	return nil
}

func definitions() store.Collection { return store.Collection{Resource: kind.Definitions} }

// groupOf returns the API group of a CRD, whose name is its plural and its group.
func groupOf(definition string) string {
	_, group, _ := strings.Cut(definition, ".")
	return group
}

func (c *Controller) queueDefinition(record *store.Record) {
	group := groupOf(record.Name)
	c.wake(event{kind: groupChanged, group: group})
	c.queue.Add(task{job: reviewCRDs, group: group})
	if record.Op == store.Deleted {
		c.queue.Add(task{job: dropOrphans})
	}
}

func (c *Controller) queueRemoved(record *store.Record) {
	c.wake(event{kind: objectRemoved, key: record.Key})
	if c.KeepGarbage {
		return
	}
	if record.Namespace != "" {
		c.queueNamespace(record.Namespace)
	}
	c.removals.add(task{job: followOwner, key: record.Key, gone: removal{uid: record.UID, cause: record.Cause}})
	c.queue.Add(task{job: siftRemovals})
}

func (c *Controller) queueTerminating(key store.Key) {
	if key.Collection == definitions() {
		c.queue.Add(task{job: cleanUpCRD, key: key})
	}
	if c.KeepGarbage {
		return
	}
	c.queue.Add(task{job: settleDependents, key: key})
	switch key.Resource {
	case kind.Namespaces:
		c.queueNamespace(key.Name)
	case volumes, claims:
		c.queue.Add(task{job: releaseVolume, key: key})
	}
}

func (c *Controller) resume(ctx context.Context) error {
	gaps := c.progress.gaps.Load()
	// What these tasks wait for may be among the changes that were missed.
	for _, waiter := range c.waiting.drain() {
		c.queue.Add(waiter)
	}
	c.changedRoles.addAll()
	for _, each := range []job{reviewCRDs, dropOrphans, aggregateRoles, compact} {
		c.queue.Add(task{job: each})
	}
	terminating, err := c.keys(ctx, store.Filter{Terminating: true})
	if err != nil {
		return err
	}
	for _, key := range terminating {
		c.queueTerminating(key)
	}
	if !c.KeepGarbage {
		owned, err := c.keys(ctx, store.Filter{Owned: true})
		if err != nil {
			return err
		}
		c.queueChecks(owned...)
	}
	c.progress.resumed.Store(gaps)
	return nil
}

// Apply implements feed.Subscriber.
func (c *Controller) Apply(events []*feed.Event) {
	for _, event := range events {
		c.Observe(&event.Object.Record)
	}
}

// Reset implements feed.Subscriber.
func (c *Controller) Reset(int64) { c.Observe(nil) }

package controller

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

const (
	// auditDelay keeps the audit out of the way of a server's first requests.
	auditDelay = time.Second
	auditPage  = 256
	// recentChanges is how many of the last changes before a start are audited first.
	// A check that a crash has lost is most likely among them.
	recentChanges = 2 * queueCapacity

	maxAuditSpans   = 64
	maxAwaitedKinds = 1024
)

// audit finds the garbage that no list in the store leads to: objects that name an owner which was gone when they were
// written, and whose check was lost in a crash or had to wait for the owner's kind. It reads the owned objects a page
// at a time, past the cache and with pauses, and queues a check only for one that has lost an owner.
type audit struct {
	runner   *runner
	api      client
	find     finder
	owners   ownerResolver
	suspects *queue[store.Key]
	// pages reads the next page, and recheck looks for awaited kinds that are now served.
	pages, recheck job

	mu   sync.Mutex
	plan auditPlan
}

func newAudit(r *runner, api client, find finder, owners ownerResolver, suspects *queue[store.Key]) *audit {
	a := &audit{runner: r, api: api, find: find, owners: owners, suspects: suspects}
	a.pages = newJob(r, "audit the owned objects", a.readPage)
	a.recheck = newJob(r, "look for the kinds of owners", a.findServed)
	return a
}

func (a *audit) start() {
	latest := a.api.views.Latest().Revision()
	recent := max(latest-recentChanges, 0)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.plan.push(span{after: 0, through: recent})
	a.plan.push(span{after: recent, through: latest})
	a.pages.triggerAfter(auditDelay)
}

func (a *audit) observe(change *storage.Object) {
	if isBuiltin(change.Key, kind.Definitions) {
		a.recheck.trigger()
	}
}

// awaitKinds has the object at a revision audited once one of the kinds is served.
func (a *audit) awaitKinds(kinds []schema.GroupVersionKind, revision int64) {
	if len(kinds) == 0 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, awaited := range kinds {
		// The CRD may have come since the owner was looked up.
		if a.plan.await(awaited, revision) {
			a.recheck.trigger()
		}
	}
}

func (a *audit) findServed(ctx context.Context) (result, error) {
	a.mu.Lock()
	awaits := len(a.plan.awaited) > 0
	a.mu.Unlock()
	if !awaits {
		return result{}, nil
	}
	kinds, err := a.api.sync(ctx)
	if err != nil {
		return result{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.plan.release(kinds) {
		a.pages.trigger()
	}
	return result{}, nil
}

func (a *audit) readPage(ctx context.Context) (result, error) {
	a.mu.Lock()
	current := a.plan.next()
	a.mu.Unlock()
	if current == nil {
		return result{}, nil
	}
	began := a.runner.clock.Now()
	page, err := a.find.store.Search(ctx, store.Filter{Owned: true}, current.after, auditPage)
	if err != nil {
		return result{}, err
	}
	page = slices.DeleteFunc(page, func(match store.Match) bool { return match.Revision > current.through })
	suspects, err := a.suspectsAmong(ctx, page)
	if err != nil {
		return result{}, err
	}
	rest := a.runner.restAfter(began)
	for _, suspect := range suspects {
		if err := a.suspects.put(ctx, suspect.Key, suspect.Revision); err != nil {
			return result{}, err
		}
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	current.after = current.through
	if len(page) == auditPage {
		current.after = page[auditPage-1].Revision
	}
	return result{again: rest == 0, after: rest}, nil
}

// suspectsAmong returns the objects that have lost an owner, or could not be judged.
func (a *audit) suspectsAmong(ctx context.Context, page []store.Match) (suspects []store.Match, _ error) {
	if len(page) == 0 {
		return nil, nil
	}
	kinds, err := a.api.sync(ctx)
	if err != nil {
		return nil, err
	}
	objects := uncached(a.find)
	in := lookup{objects: &lastOwner{source: objects}, kinds: kinds}
	for _, match := range page {
		obj, err := objects.Get(ctx, match.Key)
		if err != nil {
			return nil, err
		}
		if !collectable(obj) {
			continue
		}
		v, err := a.owners.examine(ctx, in, obj)
		if err != nil || v.action != keep {
			suspects = append(suspects, match)
		}
		a.awaitKinds(v.unserved, obj.Revision)
	}
	return suspects, nil
}

// lastOwner remembers the last object that it has read, as objects that were written together mostly share an owner.
type lastOwner struct {
	source getter
	last   *storage.Object
}

func (l *lastOwner) Get(ctx context.Context, key store.Key) (_ *storage.Object, err error) {
	if l.last == nil || l.last.Key != key {
		l.last, err = l.source.Get(ctx, key)
	}
	return l.last, err
}

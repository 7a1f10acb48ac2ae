package controller

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// ownership is what the store knows of owners, present and past.
type ownership interface {
	Owners(ctx context.Context, uids []string) ([]string, error)
	Abandoned(ctx context.Context, after string, limit int) ([]store.Removal, error)
	History(ctx context.Context, query store.HistoryQuery) ([]store.Record, error)
}

// collector is the garbage collector. It deletes an object that has no owner left, and takes lost owners off one that
// has. It checks an object when that is written, when one of its owners goes, and in an audit after a start.
type collector struct {
	runner *runner
	api    client
	find   finder
	store  ownership
	owners ownerResolver

	// written has the objects to check, and abandoned the deleted owners whose dependents are to be checked.
	written   *queue[store.Key]
	abandoned *queue[store.Removal]
	schedule  checkSchedule
	removals  *removalSifter
	audit     *audit
}

func newCollector(r *runner, api client, find finder, relations ownership) *collector {
	// So many tasks can run that their writes share commits, and that those stuck on a webhook hold up no others.
	const workers = 128
	c := &collector{runner: r, api: api, find: find, store: relations, owners: ownerResolver{relations}}
	c.written = newQueue(r, reconciler[store.Key]{
		purpose: "check an object's owners", workers: workers, reconcile: c.reconcileWritten, scan: c.scanOwned,
	})
	c.abandoned = newQueue(r, reconciler[store.Removal]{
		purpose: "collect what an owner left", workers: workers, reconcile: c.reconcileAbandoned, scan: c.scanAbandoned,
	})
	c.removals = newRemovalSifter(r, relations, c.abandoned)
	c.audit = newAudit(r, api, find, c.owners, c.written)
	return c
}

func (c *collector) start() {
	c.abandoned.resync()
	c.audit.start()
}

func (c *collector) observe(change *storage.Object) {
	c.audit.observe(change)
	switch {
	case change.Op == store.Deleted:
		c.removals.add(store.Removal{UID: change.UID, Cause: change.Cause})
	case !change.Terminating && bytes.Contains(change.Value, []byte(`"ownerReferences":`)):
		c.written.add(change.Key, change.Revision)
	}
}

func (c *collector) scanOwned(ctx context.Context, after int64) error {
	return c.find.visit(ctx, store.Filter{Owned: true}, after, func(match store.Match) error {
		return c.written.put(ctx, match.Key, match.Revision)
	})
}

func (c *collector) scanAbandoned(ctx context.Context, _ int64) error {
	return c.visitAbandoned(ctx, func(page []store.Removal) error {
		for _, gone := range page {
			if err := c.abandoned.put(ctx, gone, 0); err != nil {
				return err
			}
		}
		return nil
	})
}

// visitAbandoned calls a function for each page of the deleted owners that are still named.
func (c *collector) visitAbandoned(ctx context.Context, visit func([]store.Removal) error) error {
	for after := ""; ; {
		page, err := c.store.Abandoned(ctx, after, batchObjects)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
		after = page[len(page)-1].UID
	}
}

// collectBefore checks once the dependents of the deleted objects of a kind, so that they go before its CRD does.
// One that a webhook keeps must not keep the CRD, so their errors are left to the queue of deleted owners.
func (c *collector) collectBefore(ctx context.Context, k *kind.Kind) error {
	return c.visitAbandoned(ctx, func(page []store.Removal) error {
		return each(ctx, c.runner, page, func(ctx context.Context, gone store.Removal) error {
			concerned, err := c.mayBeOfKind(ctx, gone.UID, k)
			if concerned {
				_ = c.checkDependents(ctx, gone.UID, gone)
			}
			return err
		})
	})
}

// mayBeOfKind tells the kind of a deleted owner by the reference of its first dependent.
func (c *collector) mayBeOfKind(ctx context.Context, uid string, k *kind.Kind) (bool, error) {
	first, err := c.find.store.Search(ctx, store.Filter{Owner: uid}, 0, 1)
	if err != nil || len(first) == 0 {
		return false, err
	}
	dependent, err := uncached(c.find).Get(ctx, first[0].Key)
	if err != nil {
		return false, err
	}
	namesOtherKind := func(reference gjson.Result) bool {
		return reference.Get("uid").Str == uid && reference.Get("kind").Str != k.Kind
	}
	return dependent == nil || !slices.ContainsFunc(references(dependent), namesOtherKind), nil
}

// reconcileWritten runs after every write of an owned object, and so does not catch up with the store.
// If a scan has found a later state than this server has, the key is queued again when that is observed.
func (c *collector) reconcileWritten(ctx context.Context, key store.Key) (result, error) {
	if len(c.schedule.expect(key)) == 0 {
		return result{}, nil
	}
	return result{}, c.check(ctx, key, store.Removal{})
}

func (c *collector) reconcileAbandoned(ctx context.Context, gone store.Removal) (result, error) {
	return result{}, c.checkDependents(ctx, gone.UID, gone)
}

// checkDependents checks the objects that name an owner, a page at a time. If the owner has gone, gone says so.
func (c *collector) checkDependents(ctx context.Context, uid string, gone store.Removal) error {
	var failed error
	for page, err := range c.find.pages(ctx, store.Filter{Owner: uid}, 0) {
		if err != nil {
			return err
		}
		if _, err := c.api.sync(ctx); err != nil {
			return err
		}
		keys := make([]store.Key, len(page))
		for i, match := range page {
			keys[i] = match.Key
		}
		err = each(ctx, c.runner, c.schedule.expect(keys...), func(ctx context.Context, key store.Key) error {
			return c.check(ctx, key, gone)
		})
		failed = firstFailure(failed, err)
	}
	return failed
}

// check judges an object that the schedule expects, and carries out the verdict, unless its owners' checks come first.
func (c *collector) check(ctx context.Context, key store.Key, gone store.Removal) error {
	postponed := false
	defer func() {
		if postponed {
			return
		}
		for _, released := range c.schedule.finish(key) {
			c.written.admit(released.Key, released.Revision)
		}
	}()
	kinds, err := c.api.kinds(ctx)
	if err != nil {
		return err
	}
	k := kinds.ByCollection(key.Collection)
	if k == nil {
		return nil // its CRD has gone, and takes it along
	}
	obj, err := c.api.get(ctx, key)
	if err != nil || !collectable(obj) {
		return err
	}
	v, err := c.examine(ctx, obj, gone)
	if err != nil {
		return err
	}
	if v.action == disown {
		postponed = c.schedule.postpone(store.Match{Key: key, Revision: obj.Revision}, v.present)
		if postponed {
			return nil
		}
		// An owner's own check may have deleted it, and finished, since it was looked up.
		v, err = c.examine(ctx, obj, gone)
		if err != nil {
			return err
		}
	}
	c.audit.awaitKinds(v.unserved, obj.Revision)
	return c.enforce(ctx, k, obj, v)
}

// examine looks for an object's owners among kinds that are no older than the object. With older ones, an
// owner whose CRD has been made again would be looked for in the earlier collection, and seem to have gone.
func (c *collector) examine(ctx context.Context, obj *storage.Object, gone store.Removal) (verdict, error) {
	latest := c.api.views.Latest()
	kinds, err := c.api.catalog.Current(ctx, view.Fixed(latest))
	if err != nil {
		return verdict{}, err
	}
	return c.owners.examine(ctx, lookup{objects: latest, kinds: kinds, gone: gone}, obj)
}

func (c *collector) enforce(ctx context.Context, k *kind.Kind, obj *storage.Object, v verdict) error {
	if v.action == keep {
		return nil
	}
	cause, err := c.owners.causeOf(ctx, v.lost, c.api.views.Latest().Revision())
	if err != nil {
		return err
	}
	r := request(k, obj.Key, cause)
	if v.action == collect {
		return c.collect(ctx, r, obj, v.awaited)
	}
	lost := map[types.UID]bool{}
	for _, o := range v.lost {
		lost[o.uid] = true
	}
	return c.api.modify(ctx, r, obj.UID, func(live kind.Object) {
		// If the other owners have been taken off meanwhile, the object is garbage, and its next check collects it.
		if kept := withoutOwners(live, lost); kept != nil {
			live.SetOwnerReferences(kept)
		}
	})
}

// collect deletes an object, unless it has changed, and so may have gained an owner.
func (c *collector) collect(ctx context.Context, r verbs.Request, obj *storage.Object, awaited bool) error {
	handDown := false
	if awaited {
		owning, err := c.store.Owners(ctx, []string{obj.UID})
		if err != nil {
			return err
		}
		handDown = len(owning) > 0
	}
	_, err := c.api.verbs.Delete(ctx, r, metav1.DeleteOptions{
		PropagationPolicy: new(propagation(obj, handDown)),
		Preconditions: &metav1.Preconditions{
			UID: new(types.UID(obj.UID)), ResourceVersion: new(strconv.FormatInt(obj.Revision, 10)),
		},
	})
	if apierrors.HasStatusCause(err, verbs.ProtectedCause) {
		return nil // it is a CRD or a namespace, with a protected object in it
	}
	return unlessGone(err)
}

// withoutOwners returns an object's other owner references, or nil if it has none.
func withoutOwners(obj kind.Object, owners map[types.UID]bool) (kept []metav1.OwnerReference) {
	for _, reference := range obj.GetOwnerReferences() {
		if !owners[reference.UID] {
			kept = append(kept, reference)
		}
	}
	return kept
}

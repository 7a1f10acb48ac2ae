package controller

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// dependentChecker has the garbage collector check the objects that name an owner.
type dependentChecker interface {
	checkDependents(ctx context.Context, uid string, gone store.Removal) error
}

// ownerFinalizer lets a deleted object go once its dependents are orphaned, or gone, as its finalizers ask.
type ownerFinalizer struct {
	runner    *runner
	owners    *queue[store.Key]
	api       client
	find      finder
	collector dependentChecker
	waits     foregroundWaits
}

func newOwnerFinalizer(r *runner, api client, find finder, collector dependentChecker) *ownerFinalizer {
	f := &ownerFinalizer{runner: r, api: api, find: find, collector: collector}
	f.owners = newQueue(r, reconciler[store.Key]{
		purpose: "settle an object's dependents", workers: 128,
		reconcile: f.reconcile, scan: f.scan, dropped: f.waits.forget,
	})
	return f
}

func (f *ownerFinalizer) start() { f.owners.resync() }

func (f *ownerFinalizer) observe(change *storage.Object) {
	if isBeingDeleted(change) && (orphansDependents(change) || awaitsDependents(change)) {
		f.owners.add(change.Key, change.Revision)
	}
}

func (f *ownerFinalizer) scan(ctx context.Context, after int64) error {
	for obj, err := range f.find.objects(ctx, store.Filter{Terminating: true}, after, anyKey) {
		if err == nil && (orphansDependents(obj) || awaitsDependents(obj)) {
			err = f.owners.put(ctx, obj.Key, obj.Revision)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *ownerFinalizer) reconcile(ctx context.Context, key store.Key) (result, error) {
	owner, err := f.api.get(ctx, key)
	if err != nil {
		return result{}, err
	}
	orphans := owner != nil && orphansDependents(owner)
	if owner != nil && !orphans && awaitsDependents(owner) {
		return f.deleteDependents(ctx, owner)
	}
	f.waits.forget(key)
	if orphans {
		return result{}, f.orphanDependents(ctx, owner)
	}
	return result{}, nil
}

func (f *ownerFinalizer) orphanDependents(ctx context.Context, owner *storage.Object) error {
	leaving := map[types.UID]bool{types.UID(owner.UID): true}
	var failed error
	for page, err := range f.find.pages(ctx, store.Filter{Owner: owner.UID}, 0) {
		if err != nil {
			return err
		}
		kinds, err := f.api.sync(ctx)
		if err != nil {
			return err
		}
		err = each(ctx, f.runner, page, func(ctx context.Context, match store.Match) error {
			k := kinds.ByCollection(match.Collection)
			if k == nil {
				return nil // its CRD has gone, and takes it along
			}
			obj, err := f.api.get(ctx, match.Key)
			if err != nil || obj == nil {
				return err
			}
			return f.api.modify(ctx, request(k, obj.Key, owner.Cause), obj.UID, func(live kind.Object) {
				live.SetOwnerReferences(withoutOwners(live, leaving))
			})
		})
		failed = firstFailure(failed, err)
	}
	if failed != nil {
		return failed
	}
	return f.api.removeFinalizer(ctx, owner, metav1.FinalizerOrphanDependents)
}

// deleteDependents goes on through the sample of blockers that an owner had left to wait for.
// Only when all of those have gone does it read the dependents from the store again.
func (f *ownerFinalizer) deleteDependents(ctx context.Context, owner *storage.Object) (result, error) {
	blocker, err := f.awaitBlocker(ctx, owner, f.waits.resume(identityOf(owner)))
	if err != nil {
		return result{}, err
	}
	if blocker != nil {
		return result{changeOf: []*storage.Object{owner, blocker}}, nil
	}
	if err := f.collector.checkDependents(ctx, owner.UID, store.Removal{}); err != nil {
		return result{}, err
	}
	blockers, err := f.sampleBlockers(ctx, owner)
	if err != nil {
		return result{}, err
	}
	if len(blockers) > 0 {
		f.waits.remember(identityOf(owner), blockers)
		return result{again: true}, nil
	}
	if err := f.api.removeFinalizer(ctx, owner, metav1.FinalizerDeleteDependents); err != nil {
		return result{}, err
	}
	f.waits.forget(owner.Key)
	return result{}, nil
}

// sampleBlockers returns some of the dependents that keep an owner, in a random order. Those that are being deleted
// in the foreground come first: only they can be on a cycle, which stays hidden while the owner waits for another.
func (f *ownerFinalizer) sampleBlockers(ctx context.Context, owner *storage.Object) ([]store.Key, error) {
	const size = 16
	inForeground, others := sample[store.Key]{size: size}, sample[store.Key]{size: size}
	for page, err := range f.find.pages(ctx, store.Filter{Owner: owner.UID}, 0) {
		if err == nil {
			_, err = f.api.views.Current(ctx)
		}
		if err != nil {
			return nil, err
		}
		for _, match := range page {
			dependent, err := f.api.get(ctx, match.Key)
			switch {
			case err != nil:
				return nil, err
			case dependent == nil || !blocks(dependent, owner):
			case f.waits.excuses(identityOf(owner), identityOf(dependent)):
			case awaitsDependents(dependent):
				inForeground.offer(match.Key)
			default:
				others.offer(match.Key)
			}
		}
	}
	return append(inForeground.items, others.items...), nil
}

// awaitBlocker returns the first of the dependents that an owner has to wait for, or nil.
func (f *ownerFinalizer) awaitBlocker(
	ctx context.Context, owner *storage.Object, dependents []store.Key,
) (*storage.Object, error) {
	for i, key := range dependents {
		dependent, err := f.api.get(ctx, key)
		if err != nil {
			return nil, err
		}
		if dependent == nil || !blocks(dependent, owner) {
			continue
		}
		waits, released := f.waits.wait(identityOf(owner), identityOf(dependent), dependents[i:])
		for _, other := range released {
			f.owners.add(other, 0)
		}
		if waits {
			return dependent, nil
		}
	}
	return nil, nil
}

func identityOf(obj *storage.Object) identity { return identity{key: obj.Key, uid: obj.UID} }

package controller

import (
	"context"
	"math/rand/v2"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// settleDependents lets a deleted object go once its dependents are orphaned, or gone, as its finalizers ask.
func (c *Controller) settleDependents(ctx context.Context, key store.Key) error {
	owner, err := c.Cache.Latest().Get(ctx, key)
	if err != nil {
		return err
	}
	terminating := owner != nil && owner.Terminating
	orphans := terminating && hasFinalizer(owner, metav1.FinalizerOrphanDependents)
	if terminating && !orphans && awaitsDependents(owner) {
		return c.deleteDependents(ctx, owner)
	}
	c.foreground.forget(key)
	if orphans {
		return c.orphanDependents(ctx, owner)
	}
	return nil
}

func (c *Controller) orphanDependents(ctx context.Context, owner *storage.Object) error {
	dependents, err := c.find(ctx, store.Filter{Owner: owner.UID})
	if err != nil {
		return err
	}
	kinds, err := c.Catalog.Current(ctx, c.Cache.Fresh())
	if err != nil {
		return err
	}
	leaving := map[types.UID]bool{types.UID(owner.UID): true}
	err = verbs.Each(ctx, dependents, func(ctx context.Context, obj *storage.Object) error {
		k := kinds.ByCollection(obj.Collection)
		if k == nil {
			return nil // its CRD has gone, and takes it along
		}
		return c.modify(ctx, request(k, obj.Key, owner.Cause), obj.UID, func(live kind.Object) {
			live.SetOwnerReferences(withoutOwners(live, leaving))
		})
	})
	if err != nil {
		return err
	}
	return c.removeFinalizer(ctx, owner, metav1.FinalizerOrphanDependents)
}

// deleteDependents goes on through the dependents that an owner had left to wait for. Only when there are
// none does it read them all from the store: at the start, and at the end to see that no new one blocks it.
func (c *Controller) deleteDependents(ctx context.Context, owner *storage.Object) error {
	waits, err := c.awaitBlocker(ctx, owner, c.foreground.resume(identityOf(owner)))
	if err != nil || waits {
		return err
	}
	dependents, err := c.find(ctx, store.Filter{Owner: owner.UID})
	if err != nil {
		return err
	}
	var all, untouched []store.Key
	for _, obj := range dependents {
		all = append(all, obj.Key)
		if !obj.Terminating {
			untouched = append(untouched, obj.Key)
		}
	}
	if err := c.checkAll(ctx, untouched, removal{}); err != nil {
		return err
	}
	// In a random order, the owner is woken by about the logarithm of their number, whatever the order they go in.
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	c.foreground.ownersFirst(all)
	waits, err = c.awaitBlocker(ctx, owner, all)
	if err != nil || waits {
		return err
	}
	if err := c.removeFinalizer(ctx, owner, metav1.FinalizerDeleteDependents); err != nil {
		return err
	}
	c.foreground.forget(owner.Key)
	return nil
}

// awaitBlocker makes an owner wait for the first of the dependents that keeps it, and reports whether there is one.
func (c *Controller) awaitBlocker(ctx context.Context, owner *storage.Object, dependents []store.Key) (bool, error) {
	for i, key := range dependents {
		dependent, err := c.Cache.Latest().Get(ctx, key)
		if err != nil {
			return false, err
		}
		if dependent == nil || !blocks(dependent, owner) {
			continue
		}
		waits, released := c.foreground.wait(identityOf(owner), identityOf(dependent), dependents[i:])
		for _, other := range released {
			c.queue.Add(task{job: settleDependents, key: other})
		}
		if waits {
			again := task{job: settleDependents, key: owner.Key}
			return true, c.await(ctx, again, objectChanged, []*storage.Object{owner, dependent})
		}
	}
	return false, nil
}

func identityOf(obj *storage.Object) identity { return identity{key: obj.Key, uid: obj.UID} }

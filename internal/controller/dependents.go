package controller

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/cache"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/resource"
	"github.com/coracle/coracle/internal/store"
)

// settleDependents lets a deleted object go once its dependents are orphaned, or gone, as its finalizers ask.
func (c *Controller) settleDependents(ctx context.Context, key store.Key) error {
	owner, err := c.Cache.Get(ctx, key)
	switch {
	case err != nil || owner == nil || !owner.Terminating:
		return err
	case hasFinalizer(owner, metav1.FinalizerOrphanDependents):
		return c.orphanDependents(ctx, owner)
	case awaitsDependents(owner):
		return c.deleteDependents(ctx, owner)
	}
	return nil
}

func (c *Controller) orphanDependents(ctx context.Context, owner *cache.Object) error {
	dependents, err := c.find(ctx, store.Filter{Owner: owner.UID})
	if err != nil {
		return err
	}
	kinds, err := c.Catalog.Current(ctx)
	if err != nil {
		return err
	}
	err = resource.Each(ctx, dependents, func(ctx context.Context, obj *cache.Object) error {
		if k := kinds.ByCollection(obj.Collection); k != nil {
			return c.disown(ctx, request(k, obj.Key, owner.Cause), obj, types.UID(owner.UID))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.removeFinalizer(ctx, owner, metav1.FinalizerOrphanDependents)
}

func (c *Controller) deleteDependents(ctx context.Context, owner *cache.Object) error {
	keys, err := c.Store.Find(ctx, store.Filter{Owner: owner.UID})
	if err != nil {
		return err
	}
	if err := resource.Each(ctx, keys, func(ctx context.Context, key store.Key) error { return c.checkOwners(ctx, key, removal{}) }); err != nil {
		return err
	}
	blocker, err := c.awaitedBy(ctx, owner)
	switch {
	case err != nil:
		return err
	case blocker != nil:
		return c.whenChanged(ctx, blocker, task{job: settleDependents, key: owner.Key})
	}
	return c.removeFinalizer(ctx, owner, metav1.FinalizerDeleteDependents)
}

// awaitedBy returns an object that keeps an owner from going, or nil. It passes over the
// dependents that wait for the owner in their turn, or objects that own each other would never go.
func (c *Controller) awaitedBy(ctx context.Context, owner *cache.Object) (*cache.Object, error) {
	blockers, err := c.blockers(ctx, owner)
	if err != nil {
		return nil, err
	}
	for _, blocker := range blockers {
		if circular, err := c.waitsFor(ctx, blocker, owner.UID, map[string]bool{}); err != nil || !circular {
			return blocker, err
		}
	}
	return nil, nil
}

// waitsFor reports whether an object is in a foreground deletion that, step by step, waits for the one with the UID.
func (c *Controller) waitsFor(ctx context.Context, obj *cache.Object, uid string, seen map[string]bool) (bool, error) {
	if obj.UID == uid || seen[obj.UID] || !awaitsDependents(obj) {
		return obj.UID == uid, nil
	}
	seen[obj.UID] = true
	blockers, err := c.blockers(ctx, obj)
	for _, blocker := range blockers {
		if circular, err := c.waitsFor(ctx, blocker, uid, seen); err != nil || circular {
			return circular, err
		}
	}
	return false, err
}

// blockers returns the dependents that ask their owner to wait for them.
func (c *Controller) blockers(ctx context.Context, owner *cache.Object) (blockers []*cache.Object, err error) {
	dependents, err := c.find(ctx, store.Filter{Owner: owner.UID})
	for _, obj := range dependents {
		references, err := kind.OwnersIn(obj.Value)
		if err != nil {
			return nil, err
		}
		// A reference from outside a namespace to an owner in it has no force, nor has that of an object that will not go.
		if !resource.Protected(obj) && (owner.Namespace == "" || owner.Namespace == obj.Namespace) && slices.ContainsFunc(references, func(reference metav1.OwnerReference) bool {
			return string(reference.UID) == owner.UID && reference.BlockOwnerDeletion != nil && *reference.BlockOwnerDeletion
		}) {
			blockers = append(blockers, obj)
		}
	}
	return blockers, err
}

package controller

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/coracle/coracle/internal/cache"
	"github.com/coracle/coracle/internal/catalog"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/resource"
	"github.com/coracle/coracle/internal/store"
)

// removal is an object that is known to be gone, and the delete that took it.
type removal struct{ uid, cause string }

// standing is what has become of an owner.
type standing int

const (
	// present is also the standing of an owner that cannot be looked up.
	present standing = iota
	absent
	// waiting owners are being deleted in the foreground.
	waiting
)

func hasFinalizer(obj *cache.Object, name string) bool {
	return slices.ContainsFunc(gjson.GetBytes(obj.Value, "metadata.finalizers").Array(), func(finalizer gjson.Result) bool { return finalizer.Str == name })
}

func awaitsDependents(obj *cache.Object) bool {
	return obj.Terminating && hasFinalizer(obj, metav1.FinalizerDeleteDependents)
}

// followOwner checks the objects that a removed one owned.
func (c *Controller) followOwner(ctx context.Context, gone removal) error {
	dependents, err := c.Store.Find(ctx, store.Filter{Owner: gone.uid})
	if err != nil {
		return err
	}
	return resource.Each(ctx, dependents, func(ctx context.Context, key store.Key) error { return c.checkOwners(ctx, key, gone) })
}

// checkDependentsOf checks whatever names an owner of a kind that is about to go. Once the kind
// has gone, such an owner counts as present, so a crash then would leave its dependents for good.
func (c *Controller) checkDependentsOf(ctx context.Context, k *kind.Kind) error {
	if k == nil || c.KeepGarbage {
		return nil
	}
	owned, err := c.find(ctx, store.Filter{Owned: true})
	owned = slices.DeleteFunc(owned, func(obj *cache.Object) bool {
		return !slices.ContainsFunc(gjson.GetBytes(obj.Value, "metadata.ownerReferences.#.kind").Array(), func(owner gjson.Result) bool { return owner.Str == k.Kind })
	})
	// One that a webhook keeps must not keep the CRD. followOwner goes on trying it.
	_ = resource.Each(ctx, owned, func(ctx context.Context, obj *cache.Object) error { return c.checkOwners(ctx, obj.Key, removal{}) })
	return cmp.Or(err, ctx.Err())
}

// checkOwners deletes an object that has no owner left, and takes lost owners off one that has.
func (c *Controller) checkOwners(ctx context.Context, key store.Key, gone removal) error {
	kinds, err := c.Catalog.Current(ctx)
	if err != nil {
		return err
	}
	k := kinds.ByCollection(key.Collection)
	if k == nil {
		return nil // its CRD has gone, and takes it along
	}
	obj, err := c.Cache.Get(ctx, key)
	if err != nil || obj == nil || obj.Terminating || resource.Protected(obj) {
		return err
	}
	owners, err := kind.OwnersIn(obj.Value)
	if err != nil {
		return err
	}
	var lost []types.UID
	var cause string
	awaited := false
	for _, owner := range owners {
		found, why, err := c.lookUp(ctx, kinds, obj, owner, gone)
		if err != nil {
			return err
		}
		if found != present {
			lost, cause, awaited = append(lost, owner.UID), cmp.Or(why, cause), awaited || found == waiting
		}
	}
	switch r := request(k, key, cause); len(lost) {
	case 0:
		return nil
	case len(owners):
		return c.collect(ctx, r, obj, awaited)
	default:
		return c.disown(ctx, r, obj, lost...)
	}
}

// lookUp returns an owner's standing and, where it is known, the delete that caused that.
func (c *Controller) lookUp(ctx context.Context, kinds *catalog.Snapshot, obj *cache.Object, owner metav1.OwnerReference, gone removal) (standing, string, error) {
	k := kinds.ByType(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
	switch {
	case k != nil && (!k.Stored() || (k.Namespaced && obj.Namespace == "")):
		return present, "", nil
	case string(owner.UID) == gone.uid:
		return absent, gone.cause, nil
	case k == nil:
		c.waiting.add(anyDefinition(), task{job: checkOwners, key: obj.Key})
		if now, err := c.Catalog.Current(ctx); err != nil || now != kinds {
			c.wake(anyDefinition())
		}
		return present, "", nil
	}
	key := k.Key("", owner.Name)
	if k.Namespaced {
		key.Namespace = obj.Namespace
	}
	found, err := c.Cache.Get(ctx, key)
	switch {
	case err != nil:
		return present, "", err
	case found == nil || found.UID != string(owner.UID):
		cause, err := c.causeOfRemoval(ctx, key, string(owner.UID))
		return absent, cause, err
	case awaitsDependents(found):
		return waiting, found.Cause, nil
	}
	return present, "", nil
}

func (c *Controller) causeOfRemoval(ctx context.Context, key store.Key, uid string) (string, error) {
	const lookBack = 16
	history, err := c.Store.History(ctx, store.HistoryQuery{
		Resource: key.Resource, Namespace: key.Namespace, Name: key.Name, Through: c.Cache.Revision(), Limit: lookBack,
	})
	if i := slices.IndexFunc(history, func(record store.Record) bool { return record.Op == store.Deleted && record.UID == uid }); i >= 0 {
		return history[i].Cause, nil
	}
	return "", err
}

// collect deletes an object, unless it has changed, and so may have gained an owner.
func (c *Controller) collect(ctx context.Context, r resource.Request, obj *cache.Object, awaited bool) error {
	policy := metav1.DeletePropagationBackground
	switch {
	case hasFinalizer(obj, metav1.FinalizerOrphanDependents):
		policy = metav1.DeletePropagationOrphan
	case hasFinalizer(obj, metav1.FinalizerDeleteDependents):
		policy = metav1.DeletePropagationForeground
	case awaited:
		dependents, err := c.Store.Find(ctx, store.Filter{Owner: obj.UID})
		if err != nil {
			return err
		}
		if len(dependents) > 0 {
			policy = metav1.DeletePropagationForeground
		}
	}
	_, err := c.Resources.Delete(ctx, r, metav1.DeleteOptions{
		PropagationPolicy: &policy,
		Preconditions:     &metav1.Preconditions{UID: new(types.UID(obj.UID)), ResourceVersion: new(strconv.FormatInt(obj.Revision, 10))},
	})
	if apierrors.HasStatusCause(err, resource.ProtectedCause) {
		return nil // it is a CRD or a namespace, with a protected object in it
	}
	return unlessGone(err)
}

func (c *Controller) disown(ctx context.Context, r resource.Request, obj *cache.Object, owners ...types.UID) error {
	return c.modify(ctx, r, obj.UID, func(obj kind.Object) {
		kept := slices.DeleteFunc(obj.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return slices.Contains(owners, owner.UID) })
		if len(kept) == 0 {
			kept = nil
		}
		obj.SetOwnerReferences(kept)
	})
}

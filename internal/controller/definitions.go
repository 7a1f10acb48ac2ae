package controller

import (
	"context"
	"errors"
	"slices"

	"github.com/tidwall/gjson"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// reviewCRDs gives the CRDs that are waiting for a name another try. Names
// conflict only within a group, so it takes those of one group, or all if that is empty.
func (c *Controller) reviewCRDs(ctx context.Context, group string) error {
	kinds, err := c.Catalog.Current(ctx, c.Cache.Fresh())
	if err != nil {
		return err
	}
	for _, definition := range kinds.Definitions() {
		if definition.Conflicted && (group == "" || groupOf(definition.Name) == group) {
			// Every write to a CRD settles its names, so an empty one is enough.
			key := kind.BuiltinKey(kind.Definitions, "", definition.Name)
			err = errors.Join(err, c.editCRD(ctx, key, definition.Collection.Definition, func(*apiextensionsv1.CustomResourceDefinition) {}))
		}
	}
	return err
}

func (c *Controller) editCRD(ctx context.Context, key store.Key, uid string, edit func(*apiextensionsv1.CustomResourceDefinition)) error {
	r := request(c.Catalog.Builtin(kind.Definitions), key, "")
	r.Subresource, r.Trusted = "status", true
	return c.modify(ctx, r, uid, func(obj kind.Object) { edit(obj.(*apiextensionsv1.CustomResourceDefinition)) })
}

// cleanUpCRD deletes the objects of a terminating CRD, and lets it go once there are none.
// No more can appear: the store refuses a create under a CRD whose deletion has begun.
func (c *Controller) cleanUpCRD(ctx context.Context, key store.Key) error {
	crd, err := c.Cache.Latest().Get(ctx, key)
	if err != nil || crd == nil || !crd.Terminating {
		return err
	}
	kinds, err := c.Catalog.Current(ctx, c.Cache.Fresh())
	if err != nil {
		return err
	}
	collection := store.Collection{Resource: crd.Name, Definition: crd.UID}
	all, err := c.objectsOf(ctx, collection, "")
	if err != nil {
		return err
	}
	objects := all
	k := kinds.ByCollection(collection)
	if len(objects) == 0 || k == nil {
		if err := c.checkDependentsOf(ctx, k); err != nil {
			return err
		}
		return c.editCRD(ctx, key, crd.UID, func(d *apiextensionsv1.CustomResourceDefinition) {
			builtin.SetCondition(d, apiextensionsv1.Terminating, false, "InstanceDeletionCompleted", "removed all instances")
			apihelpers.CRDRemoveFinalizer(d, apiextensionsv1.CustomResourceCleanupFinalizer)
		})
	}
	if reasonOf(crd, string(apiextensionsv1.Terminating)) != "InstanceDeletionInProgress" {
		err := c.editCRD(ctx, key, crd.UID, func(d *apiextensionsv1.CustomResourceDefinition) {
			builtin.SetCondition(d, apiextensionsv1.Terminating, true, "InstanceDeletionInProgress", "CustomResource deletion is in progress")
		})
		if err != nil {
			return err
		}
	}
	if err := c.awaitContents(ctx, task{job: cleanUpCRD, key: key}, crd, objects); err != nil {
		return err
	}
	return c.deleteInstances(ctx, k, slices.DeleteFunc(objects, isTerminating), crd.Cause)
}

func (c *Controller) deleteInstances(ctx context.Context, k *kind.Kind, objects []*storage.Object, cause string) error {
	var plain, held []*storage.Object
	for _, obj := range objects {
		if gjson.GetBytes(obj.Value, "metadata.finalizers").Exists() || verbs.Protected(obj) {
			held = append(held, obj)
		} else {
			plain = append(plain, obj)
		}
	}
	err := verbs.Each(ctx, held, func(ctx context.Context, obj *storage.Object) error {
		r := request(k, obj.Key, cause)
		r.Trusted = true
		return c.remove(ctx, r, obj.UID, "")
	})
	return errors.Join(err, c.Resources.Purge(ctx, cause, plain...))
}

func isTerminating(obj *storage.Object) bool { return obj.Terminating }

// dropOrphans frees what is left of a CRD that has gone. That is its objects
// too, if somebody took its finalizer off: nothing can reach them any more.
func (c *Controller) dropOrphans(ctx context.Context) error {
	// Read first, so that the cache is no older and has the CRD of every live collection.
	collections, err := c.Store.CollectionsIn(ctx, "")
	if err != nil {
		return err
	}
	collections = append(collections, c.Cache.Collections()...)
	if err := c.Resources.Feed.Sync(ctx); err != nil {
		return err
	}
	for _, collection := range collections {
		if collection.Definition == "" {
			continue
		}
		crd, err := c.Cache.Latest().Get(ctx, kind.BuiltinKey(kind.Definitions, "", collection.Resource))
		if err != nil {
			return err
		}
		if crd != nil && crd.UID == collection.Definition {
			continue
		}
		all, err := c.objectsOf(ctx, collection, "")
		if err != nil {
			return err
		}
		if err := c.Resources.Purge(ctx, "", all...); err != nil {
			return err
		}
		c.Cache.Drop(collection)
	}
	return nil
}

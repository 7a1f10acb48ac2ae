package controller

import (
	"context"
	"math/rand/v2"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// request addresses an object as the server itself.
func request(k *kind.Kind, key store.Key, cause string) verbs.Request {
	return verbs.Request{
		Kind: k, Namespace: key.Namespace, Name: key.Name, Cause: cause, Agent: "coracle",
		User: &user.DefaultInfo{Name: user.APIServerUser, Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}},
	}
}

// remove deletes one particular object, unless it is gone already.
func (c *Controller) remove(ctx context.Context, r verbs.Request, uid string, policy metav1.DeletionPropagation) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(types.UID(uid))}}
	if policy != "" {
		options.PropagationPolicy = &policy
	}
	_, err := c.Resources.Delete(ctx, r, options)
	return unlessGone(err)
}

// modify edits one particular object, unless it is gone already.
func (c *Controller) modify(ctx context.Context, r verbs.Request, uid string, edit func(kind.Object)) error {
	_, err := c.Resources.Modify(ctx, r, false, func(obj kind.Object) error {
		if string(obj.GetUID()) != uid {
			return apierrors.NewNotFound(r.Kind.GroupResource(), r.Name)
		}
		edit(obj)
		return nil
	})
	return unlessGone(err)
}

func (c *Controller) removeFinalizer(ctx context.Context, stored *storage.Object, name string) error {
	kinds, err := c.Catalog.Current(ctx, c.Cache.Fresh())
	if err != nil {
		return err
	}
	k := kinds.ByCollection(stored.Collection)
	if k == nil {
		return nil // its CRD has gone, and takes it along
	}
	return c.modify(ctx, request(k, stored.Key, stored.Cause), stored.UID, func(obj kind.Object) {
		kept := slices.DeleteFunc(obj.GetFinalizers(), func(finalizer string) bool { return finalizer == name })
		if len(kept) == 0 {
			kept = nil
		}
		obj.SetFinalizers(kept)
	})
}

func unlessGone(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// find returns the objects that match. It loads only the collections that have one.
func (c *Controller) find(ctx context.Context, filter store.Filter) ([]*storage.Object, error) {
	keys, err := c.keys(ctx, filter)
	if err != nil {
		return nil, err
	}
	return c.load(ctx, keys)
}

// load returns the objects at those of the keys that have one now.
func (c *Controller) load(ctx context.Context, keys []store.Key) ([]*storage.Object, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	if err := c.Resources.Feed.Sync(ctx); err != nil {
		return nil, err
	}
	objects := make([]*storage.Object, 0, len(keys))
	for _, key := range keys {
		obj, err := c.Cache.Latest().Get(ctx, key)
		if err != nil {
			return nil, err
		}
		if obj != nil {
			objects = append(objects, obj)
		}
	}
	return objects, nil
}

// awaitContents queues the task that empties a namespace or a CRD once one of its objects has gone, or it has itself.
// It cannot finish before that. The object is picked at random, so whatever the order in which n objects go, the
// task is woken about ln n times, and its passes over what is left add up to about 2n.
func (c *Controller) awaitContents(
	ctx context.Context, again task, container *storage.Object, objects []*storage.Object,
) error {
	return c.await(ctx, again, objectRemoved, []*storage.Object{container, objects[rand.IntN(len(objects))]})
}

func (c *Controller) keys(ctx context.Context, filter store.Filter) (keys []store.Key, err error) {
	for match, err := range store.Matches(ctx, c.Store.Search, filter) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, match.Key)
	}
	return keys, nil
}

func (c *Controller) objectsOf(ctx context.Context, collection store.Collection, namespace string) (objects []*storage.Object, err error) {
	for obj, err := range c.Cache.Latest().Range(ctx, view.Query{Collection: collection, Namespace: namespace}) {
		if err != nil {
			return nil, err
		}
		objects = append(objects, obj)
	}
	return objects, nil
}

func (c *Controller) objectsIn(ctx context.Context, namespace string) (objects []*storage.Object, err error) {
	collections, err := c.Store.CollectionsIn(ctx, namespace)
	if err == nil {
		err = c.Resources.Feed.Sync(ctx)
	}
	for i := 0; i < len(collections) && err == nil; i++ {
		var more []*storage.Object
		more, err = c.objectsOf(ctx, collections[i], namespace)
		objects = append(objects, more...)
	}
	return objects, err
}

package controller

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// views gives views of the stored objects. See view.Cache.
type views interface {
	Latest() view.View
	Current(ctx context.Context) (view.View, error)
}

// kindCatalog tells which kinds are served. See catalog.Catalog.
type kindCatalog interface {
	Current(ctx context.Context, source view.Source) (*catalog.Snapshot, error)
	Builtin(resource string) *kind.Kind
}

// writer is the verbs through which controllers write. See verbs.Service.
type writer interface {
	purger
	Delete(ctx context.Context, r verbs.Request, options metav1.DeleteOptions) (verbs.Result, error)
	Modify(ctx context.Context, r verbs.Request, dryRun bool, edit func(kind.Object) error) (verbs.Result, error)
}

type purger interface {
	Purge(ctx context.Context, cause string, objects ...*storage.Object) error
}

// client reads and writes objects as the server itself.
type client struct {
	views   views
	catalog kindCatalog
	verbs   writer
}

// get returns an object as of the last change that has been observed, or nil.
func (c client) get(ctx context.Context, key store.Key) (*storage.Object, error) {
	return c.views.Latest().Get(ctx, key)
}

// sync catches up with the store, so that later reads show all that a search has found. It returns the served kinds.
func (c client) sync(ctx context.Context) (*catalog.Snapshot, error) {
	v, err := c.views.Current(ctx)
	if err != nil {
		return nil, err
	}
	return c.catalog.Current(ctx, view.Fixed(v))
}

// kinds returns the served kinds as of the last change that has been observed. It does not ask the store.
func (c client) kinds(ctx context.Context) (*catalog.Snapshot, error) {
	return c.catalog.Current(ctx, view.Fixed(c.views.Latest()))
}

// agent is the field manager of the controllers' writes.
const agent = "coracle"

// request addresses an object as the server itself.
func request(k *kind.Kind, key store.Key, cause string) verbs.Request {
	return verbs.Request{
		Kind: k, Namespace: key.Namespace, Name: key.Name, Cause: cause, Agent: agent,
		User: &user.DefaultInfo{
			Name: user.APIServerUser, Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated},
		},
	}
}

// builtinRequest addresses an object of a built-in kind, or its subresource.
func (c client) builtinRequest(key store.Key, subresource string) verbs.Request {
	r := request(c.catalog.Builtin(key.Resource), key, "")
	r.Subresource = subresource
	return r
}

// remove deletes one particular object, unless it is gone already.
func (c client) remove(ctx context.Context, r verbs.Request, uid string, policy metav1.DeletionPropagation) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(types.UID(uid))}}
	if policy != "" {
		options.PropagationPolicy = &policy
	}
	_, err := c.verbs.Delete(ctx, r, options)
	return unlessGone(err)
}

// modify edits one particular object, unless it is gone already.
func (c client) modify(ctx context.Context, r verbs.Request, uid string, edit func(kind.Object)) error {
	_, err := c.verbs.Modify(ctx, r, false, func(obj kind.Object) error {
		if string(obj.GetUID()) != uid {
			return apierrors.NewNotFound(r.Kind.GroupResource(), r.Name)
		}
		edit(obj)
		return nil
	})
	return unlessGone(err)
}

func (c client) removeFinalizer(ctx context.Context, stored *storage.Object, name string) error {
	kinds, err := c.sync(ctx)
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

// isBuiltin reports whether a key is that of an object of a built-in resource.
func isBuiltin(key store.Key, resource string) bool {
	return key.Resource == resource && key.Definition == ""
}

// isBeingDeleted reports whether a change leaves its object terminating.
func isBeingDeleted(change *storage.Object) bool {
	return change.Terminating && change.Op != store.Deleted
}

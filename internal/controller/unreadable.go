package controller

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// finishUnreadable deletes again each terminating object that cannot be read, if it keeps a namespace or a CRD from going.
// No write can take its finalizers off, so it would do that for ever.
func (c *Controller) finishUnreadable(ctx context.Context) error {
	terminating, err := c.find(ctx, store.Filter{Terminating: true})
	if err != nil || len(terminating) == 0 {
		return err
	}
	kinds, err := c.Catalog.Current(ctx, c.Cache.Fresh())
	if err != nil {
		return err
	}
	going := map[store.Key]bool{}
	for _, obj := range terminating {
		switch obj.Resource {
		case kind.Namespaces:
			going[obj.Key] = !c.KeepGarbage
		case kind.Definitions:
			going[obj.Key] = true
		}
	}
	return verbs.Each(ctx, terminating, func(ctx context.Context, obj *storage.Object) error {
		blocks := going[obj.Key] || going[kind.BuiltinKey(kind.Namespaces, "", obj.Namespace)] ||
			going[kind.BuiltinKey(kind.Definitions, "", obj.Resource)]
		if !blocks {
			return nil
		}
		k := kinds.ByCollection(obj.Collection)
		if k == nil || !verbs.Unreadable(ctx, k, &obj.Record) {
			return nil
		}
		c.Log.Warn("finishing the deletion of an object that cannot be read, without its finalizers",
			"resource", obj.Resource, "namespace", obj.Namespace, "name", obj.Name)
		return c.remove(ctx, request(k, obj.Key, obj.Cause), obj.UID, metav1.DeletePropagationBackground)
	})
}

package verbs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/cache"
	"github.com/coracle/coracle/internal/storage/store"
)

const (
	protectAnnotation = "coracle.dev/protect"
	// ProtectedCause marks the refusal to delete a protected object, or what holds one.
	ProtectedCause metav1.CauseType = "Protected"
)

// Protected reports whether an object may not be deleted. It is too late for one whose deletion has begun.
// One that cannot be parsed is not protected, as no write could lift that.
func Protected(obj *cache.Object) bool {
	return !obj.Terminating && bytes.Contains(obj.Value, []byte(protectAnnotation)) &&
		gjson.GetBytes(obj.Value, "metadata.annotations."+gjson.Escape(protectAnnotation)).Str == "true" && json.Valid(obj.Value)
}

// checkProtection holds for the server's own deletes too. So an object that is protected
// just as its CRD or namespace is deleted keeps that terminating, and is not lost.
func (w *write) checkProtection(ctx context.Context, current *cache.Object) error {
	if Protected(current) {
		return w.refuseProtected(current, "it")
	}
	return w.checkProtectedContent(ctx, current)
}

func (w *write) checkProtectedContent(ctx context.Context, container *cache.Object) error {
	obj, err := w.protectedContent(ctx, container)
	if err != nil || obj == nil {
		return err
	}
	// The right to delete a namespace or a CRD is not the right to learn the names in it.
	of := schema.ParseGroupResource(obj.Resource)
	err = w.service.Authorize(ctx, authorizer.AttributesRecord{
		User: w.User, Verb: "get", ResourceRequest: true, APIGroup: of.Group, Resource: of.Resource, Namespace: obj.Namespace, Name: obj.Name,
	})
	if apierrors.IsForbidden(err) {
		return w.protectedError(fmt.Errorf("it holds %s that are protected by the annotation %s", obj.Resource, protectAnnotation))
	}
	if err != nil {
		return err
	}
	return w.refuseProtected(obj, fmt.Sprintf("it holds %s %q, which", obj.Resource, cache.Path(obj.Namespace, obj.Name)))
}

func (w *write) refuseProtected(obj *cache.Object, subject string) error {
	lift := fmt.Sprintf("kubectl annotate %s %q %s-", obj.Resource, obj.Name, protectAnnotation)
	if obj.Namespace != "" {
		lift += " -n " + obj.Namespace
	}
	return w.protectedError(fmt.Errorf("%s is protected; to lift that, run: %s", subject, lift))
}

func (w *write) protectedError(why error) error {
	refusal := apierrors.NewForbidden(w.Kind.GroupResource(), w.Name, why)
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: ProtectedCause, Field: "metadata.annotations[" + protectAnnotation + "]"}}
	return refusal
}

// protectedContent returns a protected object of a CRD or in a namespace, or nil.
func (w *write) protectedContent(ctx context.Context, container *cache.Object) (*cache.Object, error) {
	var collections []store.Collection
	var namespace string
	switch {
	case container.Terminating || container.Definition != "":
	case container.Resource == kind.Definitions:
		collections = []store.Collection{{Resource: container.Name, Definition: container.UID}}
	case container.Resource == kind.Namespaces:
		keys, err := w.service.Store.Find(ctx, store.Filter{Namespace: container.Name})
		if err != nil {
			return nil, err
		}
		seen := map[store.Collection]bool{}
		for _, key := range keys {
			if !seen[key.Collection] {
				seen[key.Collection], collections = true, append(collections, key.Collection)
			}
		}
		namespace = container.Name
	}
	for _, collection := range collections {
		snapshot, err := w.service.Cache.Snapshot(ctx, collection)
		if err != nil {
			return nil, err
		}
		for obj := range snapshot.Objects(namespace, "") {
			if Protected(obj) {
				return obj, nil
			}
		}
	}
	return nil, nil
}

package verbs

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

const (
	// ProtectedCause marks the refusal to delete a protected object, or what holds one.
	ProtectedCause metav1.CauseType = "Protected"
)

// Protected reports whether an object may not be deleted. It is too late for one whose deletion has begun.
// One that cannot be parsed is not protected, as no write could lift that.
func Protected(obj *storage.Object) bool {
	return !obj.Terminating && store.HasProtectAnnotation(obj.Value) && json.Valid(obj.Value)
}

// checkProtection holds for the server's own deletes too. So an object that is protected
// just as its CRD or namespace is deleted keeps that terminating, and is not lost.
func (w *write) checkProtection(ctx context.Context, current *storage.Object) error {
	if Protected(current) {
		return w.refuseProtected(current, "it")
	}
	return w.checkProtectedContent(ctx, current)
}

func (w *write) checkProtectedContent(ctx context.Context, container *storage.Object) error {
	obj, err := w.protectedContent(ctx, container)
	if err != nil || obj == nil {
		return err
	}
	// The right to delete a namespace or a CRD is not the right to learn the names in it.
	of := schema.ParseGroupResource(obj.Resource)
	err = w.service.Authorize(audit.Aside(ctx), view.Fixed(w.view), authorizer.AttributesRecord{
		User:            w.User,
		Verb:            "get",
		ResourceRequest: true,
		APIGroup:        of.Group,
		Resource:        of.Resource,
		Namespace:       obj.Namespace,
		Name:            obj.Name,
	})
	if apierrors.IsForbidden(err) {
		return w.protectedError(
			fmt.Errorf("it holds %s that are protected by the annotation %s", obj.Resource, store.ProtectAnnotation),
		)
	}
	if err != nil {
		return err
	}
	return w.refuseProtected(obj, fmt.Sprintf("it holds %s %q, which", obj.Resource, store.Path(obj.Namespace, obj.Name)))
}

func (w *write) refuseProtected(obj *storage.Object, subject string) error {
	lift := fmt.Sprintf("kubectl annotate %s %q %s-", obj.Resource, obj.Name, store.ProtectAnnotation)
	if obj.Namespace != "" {
		lift += " -n " + obj.Namespace
	}
	return w.protectedError(fmt.Errorf("%s is protected; to lift that, run: %s", subject, lift))
}

func (w *write) protectedError(why error) error {
	refusal := apierrors.NewForbidden(w.Kind.GroupResource(), w.Name, why)
	refusal.ErrStatus.Details.Causes = []metav1.StatusCause{
		{Type: ProtectedCause, Field: "metadata.annotations[" + store.ProtectAnnotation + "]"},
	}
	return refusal
}

// protectedContent returns a protected object of a CRD or in a namespace, or nil.
func (w *write) protectedContent(ctx context.Context, container *storage.Object) (*storage.Object, error) {
	var collections []store.Collection
	var namespace string
	switch {
	case container.Terminating || container.Definition != "":
	case container.Resource == kind.Definitions:
		collections = []store.Collection{{Resource: container.Name, Definition: container.UID}}
	case container.Resource == kind.Namespaces:
		var err error
		if collections, err = w.service.CollectionsIn(ctx, container.Name); err != nil {
			return nil, err
		}
		if overlay := view.OverlayOf(ctx); overlay != nil {
			collections = append(overlay.Collections(), collections...)
		}
		namespace = container.Name
	}
	for _, collection := range collections {
		for obj, err := range w.view.Range(ctx, view.Query{Collection: collection, Namespace: namespace, Terms: []string{store.Protected}}) {
			if err != nil || Protected(obj) {
				return obj, err
			}
		}
	}
	return nil, nil
}

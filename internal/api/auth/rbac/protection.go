package rbac

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

// RestrictProtection is the admission step that requires protectVerb of a write that changes the annotation.
// A value that protects nothing counts too: a controller that copies it, as from a Deployment to its ReplicaSet,
// would lift the protection of the copy. The step must see the object as it is to be stored.
func (a *Authorizer) RestrictProtection(ctx context.Context, review *admission.Review) error {
	if review.Object == nil || sameProtection(review.Object, review.Old) {
		return nil
	}
	action := authorizer.AttributesRecord{
		User: review.User, Verb: protectVerb, ResourceRequest: true,
		APIGroup: review.Kind.Group, Resource: review.Kind.Resource, Namespace: review.Namespace, Name: review.Name,
	}
	// A Binding passes its annotations on to its Pod, also when it is sent to the resource "bindings".
	if binding, isBinding := review.Object.(*corev1.Binding); isBinding {
		action.Resource, action.Name = "pods", binding.Name
	}
	decision, err := a.Decide(ctx, review.View, action)
	if err != nil {
		return err
	}
	audit.From(ctx).Decided(action, decision.Allowed, "")
	if decision.Allowed {
		return nil
	}
	return review.Forbid(fmt.Errorf("user %q cannot set or remove the annotation %s; that takes the verb %q, which the role admin has",
		review.User.GetName(), store.ProtectAnnotation, protectVerb))
}

// sameProtection takes nil for the old object of a create.
func sameProtection(obj, old kind.Object) bool {
	value, set := obj.GetAnnotations()[store.ProtectAnnotation]
	if old == nil {
		return !set
	}
	oldValue, wasSet := old.GetAnnotations()[store.ProtectAnnotation]
	return value == oldValue && set == wasSet
}

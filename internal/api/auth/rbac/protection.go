package rbac

import (
	"context"
	"fmt"

	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

// RestrictProtection is the admission step that requires ProtectVerb of a write that changes the annotation.
// A value that protects nothing counts too: a controller that copies it, as from a Deployment to its ReplicaSet,
// would lift the protection of the copy. The step must see the object as it is to be stored.
func (a *Authorizer) RestrictProtection(ctx context.Context, review *admission.Review) error {
	if review.Object == nil || sameProtection(review.Object, review.Old) {
		return nil
	}
	action := authorizer.AttributesRecord{
		User: review.User, Verb: ProtectVerb, ResourceRequest: true,
		APIGroup: review.Kind.Group, Resource: review.Kind.Resource, Namespace: review.Namespace, Name: review.Name,
	}
	decision, _, err := a.Authorize(ctx, review.View, action)
	if err != nil {
		return err
	}
	allowed := decision == authorizer.DecisionAllow
	audit.From(ctx).Decided(action, allowed, "")
	if allowed {
		return nil
	}
	return review.Forbid(fmt.Errorf("user %q cannot set or remove the annotation %s; that takes the verb %q, which the role admin has",
		review.User.GetName(), store.ProtectAnnotation, ProtectVerb))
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

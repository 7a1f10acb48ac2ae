package rbac

import (
	"context"
	"fmt"

	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/admission"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

// RestrictProtection is the admission step that requires ProtectVerb of a write that sets or lifts protection.
// It must see the object as it is to be stored.
func (a *Authorizer) RestrictProtection(ctx context.Context, review *admission.Review) error {
	if review.Object == nil || isProtected(review.Object) == isProtected(review.Old) {
		return nil
	}
	decision, _, err := a.Authorize(ctx, review.View, authorizer.AttributesRecord{
		User: review.User, Verb: ProtectVerb, ResourceRequest: true,
		APIGroup: review.Kind.Group, Resource: review.Kind.Resource, Namespace: review.Namespace, Name: review.Name,
	})
	if err != nil || decision == authorizer.DecisionAllow {
		return err
	}
	return review.Forbid(fmt.Errorf("user %q cannot set or remove the annotation %s; that takes the verb %q, which the role admin has",
		review.User.GetName(), store.ProtectAnnotation, ProtectVerb))
}

func isProtected(obj kind.Object) bool {
	return obj != nil && obj.GetAnnotations()[store.ProtectAnnotation] == "true"
}

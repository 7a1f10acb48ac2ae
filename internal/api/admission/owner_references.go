package admission

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage/view"
)

// noReason ends a refusal where kube-apiserver prints the authorizer's reason and its error, both empty under RBAC.
const noReason = ": , <nil>"

// authorizeOwnerReferences keeps a user from having the collector do what they could not do themselves:
// delete an object by changing its owners, or hold up the deletion of an owner.
func (e *Environment) authorizeOwnerReferences(ctx context.Context, review *Review) error {
	if pod, _ := written[*corev1.Pod](review, "status"); pod != nil || review.Object == nil {
		return nil
	}
	// The simulation has no roles, and sets the references that a cluster's controllers have the right to.
	if _, isSimulation := review.User.(*simulated.Identity); isSimulation {
		return nil
	}
	var earlier []metav1.OwnerReference
	if review.Old != nil {
		earlier = review.Old.GetOwnerReferences()
	}
	owners := review.Object.GetOwnerReferences()
	if equality.Semantic.DeepEqual(owners, earlier) {
		return nil
	}
	if review.Old != nil {
		allowed, err := e.allows(ctx, review, authorizer.AttributesRecord{
			Verb: "delete", APIGroup: review.Kind.Group, APIVersion: review.Kind.Version, Resource: review.Kind.Resource,
			Subresource: review.Subresource, Namespace: review.namespace(), Name: review.Name,
		})
		if err != nil {
			return err
		}
		if !allowed {
			return review.Forbid(errors.New("cannot set an ownerRef on a resource you can't delete" + noReason))
		}
	}
	return e.authorizeBlocking(ctx, review, newlyBlocking(owners, earlier))
}

func newlyBlocking(owners, earlier []metav1.OwnerReference) (blocking []metav1.OwnerReference) {
	blocked := map[types.UID]bool{}
	for _, owner := range earlier {
		blocked[owner.UID] = ptr.Deref(owner.BlockOwnerDeletion, false)
	}
	for _, owner := range owners {
		if ptr.Deref(owner.BlockOwnerDeletion, false) && !blocked[owner.UID] {
			blocking = append(blocking, owner)
		}
	}
	return blocking
}

// authorizeBlocking requires the right to update each owner's finalizers.
func (e *Environment) authorizeBlocking(ctx context.Context, review *Review, owners []metav1.OwnerReference) error {
	if len(owners) == 0 {
		return nil
	}
	// Whoever has the right for every kind may also name an owner whose kind is not served.
	onEveryKind := authorizer.AttributesRecord{
		Verb: "update", APIGroup: "*", APIVersion: "*", Resource: "*", Subresource: "finalizers", Name: "*",
	}
	hasEveryKind, err := e.allows(audit.Aside(ctx), review, onEveryKind)
	// The trace gets the right to each owner, which is all that the write needs.
	if err != nil || (hasEveryKind && !audit.From(ctx).Traced()) {
		return err
	}
	kinds, err := e.Catalog.Current(ctx, view.Fixed(review.View))
	if err != nil {
		return err
	}
	for _, owner := range owners {
		stated := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
		k := kinds.ByType(stated)
		if k == nil && hasEveryKind {
			continue
		}
		if k == nil {
			return review.Forbid(fmt.Errorf(
				"cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion %s Kind %s: %w",
				owner.APIVersion, owner.Kind,
				&meta.NoKindMatchError{GroupKind: stated.GroupKind(), SearchedVersions: []string{stated.Version}}))
		}
		action := onEveryKind
		action.APIGroup, action.APIVersion, action.Resource = k.Group, k.Version, k.Resource
		action.Name = owner.Name
		if k.Namespaced {
			action.Namespace = review.namespace()
		}
		allowed, err := e.allows(ctx, review, action, onEveryKind)
		if err != nil {
			return err
		}
		if !allowed {
			return review.Forbid(errors.New(
				"cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on" + noReason))
		}
	}
	return nil
}

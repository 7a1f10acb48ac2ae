// Package admission has the last word on a write, after authorization and before storage.
package admission

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/webhook"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/release"
	"github.com/coracle/coracle/internal/storage/view"
)

// Review is a write that is put to admission.
type Review struct {
	Kind                         *kind.Kind
	Subresource, Namespace, Name string
	Operation                    admissionv1.Operation
	// Verb is the one that the write was authorized for. It tells a patch from an update.
	Verb string
	// NameInURL is set if the request was authorized for Name, and not for its whole collection.
	NameInURL bool
	// Object is nil for a delete, and Old for a create. Mutate may replace Object.
	Object, Old kind.Object
	Options     runtime.Object
	DryRun      bool
	User        user.Info
	// View is the state that the write is prepared from.
	View view.View
	// MaxObjectBytes is the limit on an object's size, from which those on a webhook's patch derive.
	MaxObjectBytes int64

	reinvocation reinvocation
}

// Forbid returns the answer that refuses the write.
func (r *Review) Forbid(cause error) *apierrors.StatusError {
	name := r.Name
	if name == "" && r.Object != nil {
		name = r.Object.GetName()
		if name == "" {
			name = r.Object.GetGenerateName()
		}
	}
	return apierrors.NewForbidden(r.Kind.GroupResource(), name, cause)
}

// namespace is that of the write. A Namespace counts as being in itself.
func (r *Review) namespace() string {
	if r.Kind.Collection.Resource == kind.Namespaces {
		return r.Name
	}
	return r.Namespace
}

// written returns the objects of a create or an update of a built-in kind, or of one of its subresources.
// Both are nil for any other write, and old is nil for a create.
func written[T kind.Object](review *Review, subresource string) (obj, old T) {
	if review.Subresource != subresource {
		return obj, old
	}
	obj, matches := review.Object.(T)
	if matches {
		old, _ = review.Old.(T)
	}
	return obj, old
}

// created returns the object of a create of a built-in kind, or nil for any other write.
func created[T kind.Object](review *Review) (obj T) {
	if review.Operation == admissionv1.Create {
		obj, _ = written[T](review, "")
	}
	return obj
}

// Step is one check, which a mutating step may also answer by changing the object.
type Step func(ctx context.Context, review *Review) error

// Environment is what the plugins need from their server.
type Environment struct {
	API        release.API
	Catalog    *catalog.Catalog
	Caller     *webhook.Caller
	Authorizer func(view.View) authorizer.UnconditionalAuthorizer
}

// allows reports whether the review's user has a right, or one that can stand in for it.
// The trace gets the first, which should be the narrowest.
func (e *Environment) allows(ctx context.Context, review *Review, actions ...authorizer.AttributesRecord) (allowed bool, err error) {
	for i := 0; i < len(actions) && !allowed; i++ {
		actions[i].User, actions[i].ResourceRequest = review.User, true
		decision, _, err := e.Authorizer(review.View).Authorize(ctx, actions[i])
		if err != nil {
			return false, err
		}
		allowed = decision == authorizer.DecisionAllow
	}
	audit.From(ctx).Decided(actions[0], allowed, "")
	return allowed, nil
}

// OnlyOwnershipChanges reports whether a write is an update that changes no more than finalizers and owners,
// as those of a garbage collector do.
func OnlyOwnershipChanges(obj, old kind.Object) bool {
	if old == nil {
		return false
	}
	rest := kind.Copy(obj)
	rest.SetOwnerReferences(old.GetOwnerReferences())
	rest.SetFinalizers(old.GetFinalizers())
	rest.SetManagedFields(old.GetManagedFields())
	return equality.Semantic.DeepEqual(rest, old)
}

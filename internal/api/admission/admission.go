// Package admission has the last word on a write, after authorization and before storage.
package admission

import (
	"context"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/view"
)

// Review is a write that is put to admission.
type Review struct {
	Kind                         *kind.Kind
	Subresource, Namespace, Name string
	Operation                    admissionv1.Operation
	// NameInURL is set if the request was authorized for Name, and not for its whole collection.
	NameInURL bool
	// Object is nil for a delete, and Old for a create. Mutate may replace Object.
	Object, Old kind.Object
	// Codec reads the type of Object.
	Codec   kind.Codec
	Options runtime.Object
	DryRun  bool
	User    user.Info
	// View is the state that the write is prepared from.
	View view.View
	// MaxObjectBytes is the limit on an object's size, from which those on a webhook's patch derive.
	MaxObjectBytes int64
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

// Step is one check, which a mutating step may also answer by changing the object.
type Step func(ctx context.Context, review *Review) error

// Chain is the steps that a server runs: Mutating before the kind's validation, Validating after it.
type Chain struct {
	Mutating, Validating []Step
}

// Mutate runs the mutating steps, up to the first refusal.
func (c *Chain) Mutate(ctx context.Context, review *Review) error {
	return run(ctx, c.Mutating, review)
}

// Validate runs the validating steps, up to the first refusal.
func (c *Chain) Validate(ctx context.Context, review *Review) error {
	return run(ctx, c.Validating, review)
}

func run(ctx context.Context, steps []Step, review *Review) error {
	for _, step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := step(ctx, review); err != nil {
			return err
		}
	}
	return nil
}

// KeepSystemNamespaces refuses to delete the namespaces that clients take for granted.
func KeepSystemNamespaces(_ context.Context, review *Review) error {
	kept := []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}
	if review.Operation == admissionv1.Delete && review.Kind.Collection.Resource == kind.Namespaces &&
		slices.Contains(kept, review.Name) {
		return review.Forbid(errors.New("this namespace may not be deleted"))
	}
	return nil
}

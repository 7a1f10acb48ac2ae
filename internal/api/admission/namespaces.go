package admission

import (
	"context"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/view"
)

// keepSystemNamespaces refuses to delete the namespaces that clients take for granted.
func keepSystemNamespaces(_ context.Context, review *Review) error {
	if review.Operation != admissionv1.Delete || review.Kind.Collection.Resource != kind.Namespaces {
		return nil
	}
	if slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}, review.Name) {
		return review.Forbid(errors.New("this namespace may not be deleted"))
	}
	return nil
}

// requireNamespace refuses a write in a namespace that does not exist.
func requireNamespace(ctx context.Context, review *Review) error {
	namespace, err := namespaceOf(ctx, review)
	if err == nil && namespace == nil && review.Kind.Namespaced {
		return apierrors.NewNotFound(corev1.Resource(kind.Namespaces), review.Namespace)
	}
	return err
}

// namespaceOf returns the namespace that a write is in, or nil if that is missing or the kind has none.
func namespaceOf(ctx context.Context, review *Review) (*corev1.Namespace, error) {
	if !review.Kind.Namespaced {
		return nil, nil
	}
	return view.Get[corev1.Namespace](ctx, review.View, kind.Namespaces, "", review.Namespace)
}

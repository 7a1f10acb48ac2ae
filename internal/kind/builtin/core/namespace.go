package core

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func namespaces() define.Row {
	return define.Kind(define.Names{
		Version:      corev1.SchemeGroupVersion,
		Resource:     kind.Namespaces,
		ShortNames:   []string{"ns"},
		Status:       true,
		Verbs:        []string{"create", "delete", "get", "list", "patch", "update", "watch"},
		Subresources: []kind.Subresource{{Name: "finalize", Verbs: []string{"update"}}},
		Fields:       map[string]string{"status.phase": ""},
	}, func(define.Environment) define.Behavior[corev1.Namespace] {
		return define.Behavior[corev1.Namespace]{
			ValidateName:   metavalidation.NameIsDNSLabel,
			Defaults:       defaultNamespace,
			Prepare:        prepareNamespace,
			Validate:       validateNamespace,
			ValidateStatus: validateNamespaceStatus,
			Parts: map[string]define.Part[corev1.Namespace]{
				"finalize": {
					Prepare:  func(ns, old *corev1.Namespace) { ns.Status = old.Status },
					Validate: validateNamespaceFinalizers,
				},
			},
			Columns: define.WithNameAndAge(
				define.TextColumn("Status", func(ns *corev1.Namespace) string { return string(ns.Status.Phase) }),
			),
			Deletion: kind.Deletion{
				Begin: func(obj kind.Object) {
					define.As[corev1.Namespace](obj).Status.Phase = corev1.NamespaceTerminating
				},
				Held: func(obj kind.Object) bool {
					return len(define.As[corev1.Namespace](obj).Spec.Finalizers) > 0
				},
				ReturnsObject: true,
			},
		}
	})
}

func defaultNamespace(ns *corev1.Namespace) {
	if ns.Name != "" {
		metav1.SetMetaDataLabel(&ns.ObjectMeta, corev1.LabelMetadataName, ns.Name)
	}
	define.OrDefault(&ns.Status.Phase, corev1.NamespaceActive)
}

func prepareNamespace(_ context.Context, ns, old *corev1.Namespace, _ user.Info) error {
	if old != nil {
		ns.Spec.Finalizers = old.Spec.Finalizers
	} else if !slices.Contains(ns.Spec.Finalizers, corev1.FinalizerKubernetes) {
		ns.Spec.Finalizers = append(ns.Spec.Finalizers, corev1.FinalizerKubernetes)
	}
	return nil
}

func validateNamespace(_ context.Context, check *define.Checker, ns, _ *corev1.Namespace) {
	for _, finalizer := range ns.Spec.Finalizers {
		validateNamespaceFinalizer(check.At("spec", "finalizers"), string(finalizer))
	}
}

// validateNamespaceFinalizers checks a write to finalize, whose errors give the finalizer's index.
func validateNamespaceFinalizers(_ context.Context, check *define.Checker, ns, _ *corev1.Namespace) {
	for i, finalizer := range ns.Spec.Finalizers {
		validateNamespaceFinalizer(check.At("spec", "finalizers").Index(i), string(finalizer))
	}
}

func validateNamespaceFinalizer(check *define.Checker, name string) {
	check.QualifiedName(name)
	check.FinalizerDomain(name)
}

func validateNamespaceStatus(_ context.Context, check *define.Checker, ns, _ *corev1.Namespace) {
	switch phase := ns.Status.Phase; {
	case ns.DeletionTimestamp == nil && phase != corev1.NamespaceActive:
		check.At("status", "Phase").Invalid(phase, "may only be 'Active' if `deletionTimestamp` is empty")
	case ns.DeletionTimestamp != nil && phase != corev1.NamespaceTerminating:
		check.At("status", "Phase").Invalid(phase, "may only be 'Terminating' if `deletionTimestamp` is not empty")
	}
}

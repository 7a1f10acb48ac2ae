package core

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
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
			Validate:       validateNamespaceFinalizers,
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

func validateNamespaceFinalizers(_ context.Context, check *define.Checker, ns, _ *corev1.Namespace) {
	standard := []string{
		string(corev1.FinalizerKubernetes), metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents,
	}
	for _, finalizer := range ns.Spec.Finalizers {
		name, at := string(finalizer), check.At("spec", "finalizers")
		at.Invalid(name, validation.IsQualifiedName(name)...)
		if !strings.Contains(name, "/") && !slices.Contains(standard, name) {
			at.Invalid(name, "name is neither a standard finalizer name nor is it fully qualified")
		}
	}
}

func validateNamespaceStatus(_ context.Context, check *define.Checker, ns, _ *corev1.Namespace) {
	switch phase := ns.Status.Phase; {
	case ns.DeletionTimestamp == nil && phase != corev1.NamespaceActive:
		check.At("status", "Phase").Invalid(phase, "may only be 'Active' if `deletionTimestamp` is empty")
	case ns.DeletionTimestamp != nil && phase != corev1.NamespaceTerminating:
		check.At("status", "Phase").Invalid(phase, "may only be 'Terminating' if `deletionTimestamp` is not empty")
	}
}

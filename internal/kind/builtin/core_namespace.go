package builtin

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
)

func namespaces() row {
	return define(names{
		version: corev1.SchemeGroupVersion, resource: kind.Namespaces, short: []string{"ns"}, status: true,
		verbs:  []string{"create", "delete", "get", "list", "patch", "update", "watch"},
		extra:  []kind.Subresource{{Name: "finalize", Verbs: []string{"update"}}},
		fields: map[string]string{"status.phase": ""},
	}, func(Environment) behavior[corev1.Namespace] {
		return behavior[corev1.Namespace]{
			name: metavalidation.NameIsDNSLabel, defaults: defaultNamespace, prepare: prepareNamespace,
			validate: func(_ context.Context, check *checker, ns, _ *corev1.Namespace) {
				validateNamespaceFinalizers(check, ns)
			},
			validateStatus: validateNamespaceStatus,
			parts: map[string]func(*checker, *corev1.Namespace, *corev1.Namespace){
				"finalize": func(check *checker, ns, old *corev1.Namespace) {
					ns.Status = old.Status
					validateNamespaceFinalizers(check, ns)
				},
			},
			columns: aged(text("Status", func(ns *corev1.Namespace) string { return string(ns.Status.Phase) })),
			deletion: kind.Deletion{
				Begin:         func(obj kind.Object) { as[corev1.Namespace](obj).Status.Phase = corev1.NamespaceTerminating },
				Held:          func(obj kind.Object) bool { return len(as[corev1.Namespace](obj).Spec.Finalizers) > 0 },
				ReturnsObject: true,
			},
		}
	})
}

func defaultNamespace(ns *corev1.Namespace) {
	if ns.Name != "" {
		metav1.SetMetaDataLabel(&ns.ObjectMeta, corev1.LabelMetadataName, ns.Name)
	}
	orDefault(&ns.Status.Phase, corev1.NamespaceActive)
}

func prepareNamespace(_ context.Context, ns, old *corev1.Namespace, _ user.Info) error {
	if old != nil {
		ns.Spec.Finalizers = old.Spec.Finalizers
	} else if !slices.Contains(ns.Spec.Finalizers, corev1.FinalizerKubernetes) {
		ns.Spec.Finalizers = append(ns.Spec.Finalizers, corev1.FinalizerKubernetes)
	}
	return nil
}

func validateNamespaceFinalizers(check *checker, ns *corev1.Namespace) {
	standard := []string{string(corev1.FinalizerKubernetes), metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}
	for _, finalizer := range ns.Spec.Finalizers {
		name, at := string(finalizer), check.at("spec", "finalizers")
		at.invalid(name, validation.IsQualifiedName(name)...)
		if !strings.Contains(name, "/") && !slices.Contains(standard, name) {
			at.invalid(name, "name is neither a standard finalizer name nor is it fully qualified")
		}
	}
}

func validateNamespaceStatus(_ context.Context, check *checker, ns, _ *corev1.Namespace) {
	switch phase := ns.Status.Phase; {
	case ns.DeletionTimestamp == nil && phase != corev1.NamespaceActive:
		check.at("status", "Phase").invalid(phase, "may only be 'Active' if `deletionTimestamp` is empty")
	case ns.DeletionTimestamp != nil && phase != corev1.NamespaceTerminating:
		check.at("status", "Phase").invalid(phase, "may only be 'Terminating' if `deletionTimestamp` is not empty")
	}
}

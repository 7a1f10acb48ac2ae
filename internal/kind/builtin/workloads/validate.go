package workloads

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/labelmatch"
)

// Validate checks a spec of the group apps. old is nil for a create, or if the selector may change.
func Validate(check *define.Checker, what string, w Workload, old *metav1.LabelSelector) {
	replicated := w.Replicas != nil
	if replicated {
		define.NonNegative(check.At("replicas"), *w.Replicas)
	}
	define.NonNegative(check.At("minReadySeconds"), &w.MinReadySeconds)
	if w.Selector == nil && replicated {
		check.At("selector").Required("")
	} else if w.Selector != nil && len(w.Selector.MatchLabels)+len(w.Selector.MatchExpressions) == 0 {
		check.At("selector").Invalid(w.Selector, "empty selector is invalid for "+what)
	}
	if wellFormed := ValidateSelector(check, w.Selector, w.Template); !wellFormed && replicated {
		check.At("selector").Invalid(w.Selector, "invalid label selector")
	} else {
		ValidateLongRunning(check.At("template"), what, w.Template)
	}
	if old != nil {
		check.At("selector").Immutable(w.Selector, old)
	}
}

// ValidateSelector checks a spec's selector, and that it finds the Pods of the template.
// It reports whether the selector is well formed.
func ValidateSelector(check *define.Checker, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) bool {
	faults := len(check.Errors())
	check.At("selector").LabelSelector(selector)
	if len(check.Errors()) > faults {
		return false
	}
	ValidateSelected(check, selector, template)
	return true
}

// ValidateSelected requires a spec's selector to find the Pods of its template.
func ValidateSelected(check *define.Checker, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	if !labelmatch.Selects(selector, template.Labels) {
		check.At("template", "metadata", "labels").Invalid(template.Labels, "`selector` does not match template `labels`")
	}
}

// ValidateLongRunning checks the template of Pods that are not meant to end.
func ValidateLongRunning(check *define.Checker, what string, template *corev1.PodTemplateSpec) {
	pods.ValidateTemplate(check, template)
	define.OneOf(check.At("spec", "restartPolicy"), template.Spec.RestartPolicy, corev1.RestartPolicyAlways)
	if template.Spec.ActiveDeadlineSeconds != nil {
		check.At("spec", "activeDeadlineSeconds").Forbidden("activeDeadlineSeconds in " + what + " is not Supported")
	}
}

// SelectorOf returns a workload's selector, or nil if obj is nil.
func SelectorOf[T any](obj *T, view func(*T) Workload) *metav1.LabelSelector {
	if obj == nil {
		return nil
	}
	return view(obj).Selector
}

// ValidateReplicaCounts checks that the numbers of replicas in a status fit together.
func ValidateReplicaCounts(check *define.Checker, replicas, ready, available int32) {
	define.NonNegative(check.At("replicas"), &replicas)
	ValidateSomeReplicas(check.At("readyReplicas"), ready, replicas)
	ValidateSomeReplicas(check.At("availableReplicas"), available, replicas)
	if available > ready {
		check.At("availableReplicas").Invalid(available, "cannot be greater than readyReplicas")
	}
}

// ValidateSomeReplicas checks a count of those among a status's replicas that are in some state.
func ValidateSomeReplicas(check *define.Checker, count, replicas int32) {
	define.NonNegative(check, &count)
	if count > replicas {
		check.Invalid(count, "cannot be greater than status.replicas")
	}
}

// Package workloads has the validation, scale subresource and columns of the kinds that run Pods from a template.
package workloads

import (
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/labelmatch"
)

// Workload is what the kinds that keep Pods running have in common.
type Workload struct {
	// Replicas is nil for a DaemonSet.
	Replicas        **int32
	StatusReplicas  int32
	Selector        *metav1.LabelSelector
	Template        *corev1.PodTemplateSpec
	MinReadySeconds int32
}

// Scaling connects a workload's spec.replicas to the scale subresource.
func Scaling[T any](version schema.GroupVersion, view func(*T) Workload) kind.Scaling {
	return kind.Scaling{
		Path:  ".spec.replicas",
		Paths: managedfields.ResourcePathMappings{version.String(): fieldpath.MakePathOrDie("spec", "replicas")},
		Read: func(obj kind.Object, scale *autoscalingv1.Scale) (bool, error) {
			w := view(define.As[T](obj))
			selector, err := metav1.LabelSelectorAsSelector(w.Selector)
			if err == nil {
				scale.Spec.Replicas = **w.Replicas
				scale.Status.Replicas = w.StatusReplicas
				scale.Status.Selector = selector.String()
			}
			return true, err
		},
		Write: func(obj kind.Object, replicas int32) error {
			*view(define.As[T](obj)).Replicas = &replicas
			return nil
		},
	}
}

// Validate checks a spec. old is nil for a create, or if the selector may change.
func Validate(check *define.Checker, what string, w Workload, old *metav1.LabelSelector) {
	if w.Replicas != nil {
		define.NonNegative(check.At("replicas"), *w.Replicas)
	}
	define.NonNegative(check.At("minReadySeconds"), &w.MinReadySeconds)
	if w.Selector == nil && w.Replicas != nil {
		check.At("selector").Required("")
	} else if w.Selector != nil && len(w.Selector.MatchLabels)+len(w.Selector.MatchExpressions) == 0 {
		check.At("selector").Invalid(w.Selector, "empty selector is invalid for "+what)
	}
	ValidateSelected(check, w.Selector, w.Template)
	define.OneOf(check.At("template", "spec", "restartPolicy"), w.Template.Spec.RestartPolicy, corev1.RestartPolicyAlways)
	if w.Template.Spec.ActiveDeadlineSeconds != nil {
		check.At("template", "spec", "activeDeadlineSeconds").Forbidden("activeDeadlineSeconds in " + what +
			" is not Supported")
	}
	if old != nil {
		check.At("selector").Immutable(w.Selector, old)
	}
}

// ValidateSelected checks a template, and that the selector finds the Pods made from it.
func ValidateSelected(check *define.Checker, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	faults := len(check.Errors())
	check.At("selector").LabelSelector(selector)
	if len(check.Errors()) == faults && !labelmatch.Selects(selector, template.Labels) {
		check.At("template", "metadata", "labels").Invalid(template.Labels, "`selector` does not match template `labels`")
	}
	pods.ValidateTemplate(check.At("template"), template)
}

// SelectorOf returns a workload's selector, or nil if obj is nil.
func SelectorOf[T any](obj *T, view func(*T) Workload) *metav1.LabelSelector {
	if obj == nil {
		return nil
	}
	return view(obj).Selector
}

// Columns ends the given columns with the age, the containers and the selector.
func Columns[T any](view func(*T) Workload, columns ...define.Column[T]) []define.Column[T] {
	columns = append(columns, pods.ContainerColumns(func(obj *T) *corev1.PodSpec { return &view(obj).Template.Spec })...)
	return define.WithNameAndAge(append(columns,
		define.TextColumn("Selector", func(obj *T) string {
			return metav1.FormatLabelSelector(view(obj).Selector)
		}).Wide())...)
}

// ReplicaColumns are those of a ReplicaSet and a ReplicationController.
func ReplicaColumns[T any](view func(*T) Workload, ready func(*T) int32) []define.Column[T] {
	return Columns(view,
		define.IntColumn("Desired", func(obj *T) int32 { return **view(obj).Replicas }),
		define.IntColumn("Current", func(obj *T) int32 { return view(obj).StatusReplicas }),
		define.IntColumn("Ready", ready))
}

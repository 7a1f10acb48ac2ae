// Package workloads has the rules, scale subresource and columns of the kinds that run Pods from a template.
package workloads

import (
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
	"github.com/coracle/coracle/internal/release"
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
		Path:     ".spec.replicas",
		Paths:    managedfields.ResourcePathMappings{version.String(): fieldpath.MakePathOrDie("spec", "replicas")},
		Validate: validateScale,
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

func validateScale(scale *autoscalingv1.Scale) error {
	check := define.NewChecker(release.API{})
	// The verbs have compared the name and the namespace with the URL's.
	check.Add(metavalidation.ValidateObjectMeta(&scale.ObjectMeta,
		scale.Namespace != "", define.PathSegmentName, check.At("metadata").Path)...)
	check.Finalizers(scale.Finalizers)
	define.NonNegative(check.At("spec", "replicas"), &scale.Spec.Replicas)
	if errs := check.Errors(); len(errs) > 0 {
		return bounds.Invalid(kind.ScaleSubresource().Type.GroupKind(), scale.Name, errs)
	}
	return nil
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

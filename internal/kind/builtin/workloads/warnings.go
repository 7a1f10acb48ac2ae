package workloads

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/pods"
)

// TemplateWarnings returns the Warnings of a kind that has its Pods' template in spec.template.
func TemplateWarnings[T any](view func(*T) Workload) func(obj, old *T) []string {
	return OnSpecChange(func(obj *T) []string {
		return pods.TemplateWarnings(field.NewPath("spec", "template"), view(obj).Template)
	})
}

// OnSpecChange gives warnings only for a create, or for an update that raises the generation.
func OnSpecChange[T any](warnings func(obj *T) []string) func(obj, old *T) []string {
	return func(obj, old *T) []string {
		if old != nil && metadataOf(obj).GetGeneration() == metadataOf(old).GetGeneration() {
			return nil
		}
		return warnings(obj)
	}
}

// WithNameWarning adds the warning for a new workload whose name would not do as a host's.
func WithNameWarning[T any](others func(obj, old *T) []string) func(obj, old *T) []string {
	return func(obj, old *T) (warnings []string) {
		if old != nil {
			return others(obj, old)
		}
		if problems := validation.IsDNS1123Label(metadataOf(obj).GetName()); len(problems) > 0 {
			warnings = append(warnings, fmt.Sprintf("metadata.name: this is used in Pod names and hostnames, "+
				"which can result in surprising behavior; a DNS label is recommended: %v", problems))
		}
		return append(warnings, others(obj, nil)...)
	}
}

func metadataOf[T any](obj *T) metav1.Object { return any(obj).(metav1.Object) }

// Package node defines the kinds of the API group node.k8s.io.
package node

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{runtimeClasses()}
}

func runtimeClasses() define.Row {
	type class = nodev1.RuntimeClass
	return define.Kind(define.Names{
		Version:  nodev1.SchemeGroupVersion,
		Resource: "runtimeclasses",
	}, func(define.Environment) define.Behavior[class] {
		return define.Behavior[class]{
			PlainFinalizers:         true,
			CreateOnUpdate:          true,
			RequiresResourceVersion: true,
			Validate:                validateRuntimeClass,
			Warnings:                runtimeClassWarnings,
			Columns: define.WithNameAndAge(
				define.TextColumn("Handler", func(c *class) string { return c.Handler }),
			),
		}
	})
}

func validateRuntimeClass(_ context.Context, check *define.Checker, class, old *nodev1.RuntimeClass) {
	check.At("handler").Invalid(class.Handler, validation.IsDNS1123Label(class.Handler)...)
	if old != nil {
		check.At("handler").Immutable(class.Handler, old.Handler)
	}
	if class.Overhead != nil {
		pods.ValidateOverhead(check.At("overhead"), class.Overhead.PodFixed)
	}
	if class.Scheduling == nil {
		return
	}
	check.At("scheduling", "nodeSelector").Labels(class.Scheduling.NodeSelector)
	at, seen := check.At("scheduling", "tolerations"), map[corev1.Toleration]bool{}
	if check.API.Since(37) {
		at.Tolerations(class.Scheduling.Tolerations)
	} else {
		// kube-apiserver repeats the field's name in these errors. The rule that 1.37 declares for a key does not.
		at.At("tolerations").Tolerations(class.Scheduling.Tolerations)
	}
	for i, toleration := range class.Scheduling.Tolerations {
		toleration.TolerationSeconds = nil
		define.Unique(at.Index(i), seen, toleration)
	}
}

func runtimeClassWarnings(class, _ *nodev1.RuntimeClass) (warnings []string) {
	if class.Scheduling == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(class.Scheduling.NodeSelector)) {
		if advice := define.NodeLabelDeprecation(key); advice != "" {
			warnings = append(warnings, "scheduling.nodeSelector: "+advice)
		}
	}
	return warnings
}

// Package scheduling defines the kinds of the API group scheduling.k8s.io.
package scheduling

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{priorityClasses()}
}

func priorityClasses() define.Row {
	type class = schedulingv1.PriorityClass
	return define.Kind(define.Names{
		Version:    schedulingv1.SchemeGroupVersion,
		Resource:   "priorityclasses",
		ShortNames: []string{"pc"},
	}, func(define.Environment) define.Behavior[class] {
		return define.Behavior[class]{
			Generation: true,
			SpecOf:     func(c *class) any { return c.Value },
			Defaults:   func(c *class) { define.OrNew(&c.PreemptionPolicy, corev1.PreemptLowerPriority) },
			Validate:   validatePriorityClass,
			Deletion:   kind.Deletion{Refusal: refuseSystemClass},
			Columns: append(define.WithNameAndAge(
				define.IntColumn("Value", func(c *class) int32 { return c.Value }),
				define.BoolColumn("Global-Default", func(c *class) bool { return c.GlobalDefault }),
			),
				define.TextColumn("PreemptionPolicy", func(c *class) string { return string(*c.PreemptionPolicy) })),
		}
	})
}

// highestUserPriority leaves the values above it to the system's classes.
const highestUserPriority = 1_000_000_000

func validatePriorityClass(_ context.Context, check *define.Checker, class, old *schedulingv1.PriorityClass) {
	if old != nil {
		if class.Value != old.Value {
			check.At("value").Forbidden("may not be changed in an update.")
		}
		check.At("preemptionPolicy").Immutable(class.PreemptionPolicy, old.PreemptionPolicy)
		return
	}
	if strings.HasPrefix(class.Name, "system-") {
		if value, isSystem := systemValue(class.Name); !isSystem || class.Value != value || class.GlobalDefault {
			check.At("metadata", "name").Forbidden("the prefix 'system-' is reserved for the system's own classes")
		}
	} else if class.Value > highestUserPriority {
		check.At("value").Forbidden(fmt.Sprintf("a user-defined priority can be at most %d", highestUserPriority))
	}
	if at := check.At("preemptionPolicy"); at.NotEmpty(string(*class.PreemptionPolicy)) {
		define.OneOf(at, *class.PreemptionPolicy, corev1.PreemptLowerPriority, corev1.PreemptNever)
	}
}

// systemValue returns the value of a class that every cluster starts with.
func systemValue(name string) (value int32, isSystem bool) {
	values := map[string]int32{"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
	value, isSystem = values[name]
	return value, isSystem
}

func refuseSystemClass(name string) error {
	if _, isSystem := systemValue(name); isSystem {
		return errors.New("this is a system priority class and cannot be deleted")
	}
	return nil
}

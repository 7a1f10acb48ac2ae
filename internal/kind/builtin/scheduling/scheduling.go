// Package scheduling defines the kinds of the API group scheduling.k8s.io.
package scheduling

import (
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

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
			Columns: append(define.WithNameAndAge(
				define.IntColumn("Value", func(c *class) int32 { return c.Value }),
				define.BoolColumn("Global-Default", func(c *class) bool { return c.GlobalDefault }),
			),
				define.TextColumn("PreemptionPolicy", func(c *class) string { return string(*c.PreemptionPolicy) })),
		}
	})
}

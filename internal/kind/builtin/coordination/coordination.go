// Package coordination defines the kinds of the API group coordination.k8s.io.
package coordination

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{leases()}
}

func leases() define.Row {
	type lease = coordinationv1.Lease
	return define.Kind(define.Names{
		Version:    coordinationv1.SchemeGroupVersion,
		Resource:   "leases",
		Namespaced: true,
	}, func(define.Environment) define.Behavior[lease] {
		return define.Behavior[lease]{
			CreateOnUpdate:          true,
			RequiresResourceVersion: true,
			Columns: define.WithNameAndAge(
				define.TextColumn("Holder", func(l *lease) string { return define.ValueOr(l.Spec.HolderIdentity, "") }),
			),
			Validate: func(_ context.Context, check *define.Checker, l, _ *lease) {
				if seconds := l.Spec.LeaseDurationSeconds; seconds != nil && *seconds <= 0 {
					check.At("spec", "leaseDurationSeconds").Invalid(*seconds, "must be greater than 0")
				}
				define.NonNegative(check.At("spec", "leaseTransitions"), l.Spec.LeaseTransitions)
			},
		}
	})
}

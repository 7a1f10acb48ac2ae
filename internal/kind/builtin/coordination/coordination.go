// Package coordination defines the kinds of the API group coordination.k8s.io.
package coordination

import (
	"context"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"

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
			PlainFinalizers:         true,
			CreateOnUpdate:          true,
			RequiresResourceVersion: true,
			Columns: define.WithNameAndAge(
				define.TextColumn("Holder", func(l *lease) string { return define.ValueOr(l.Spec.HolderIdentity, "") }),
			),
			Validate: validateLease,
		}
	})
}

func validateLease(_ context.Context, check *define.Checker, lease, _ *coordinationv1.Lease) {
	check, spec := check.At("spec"), &lease.Spec
	if seconds := spec.LeaseDurationSeconds; seconds != nil && *seconds <= 0 {
		check.At("leaseDurationSeconds").Invalid(*seconds, "must be greater than 0")
	}
	define.NonNegative(check.At("leaseTransitions"), spec.LeaseTransitions)
	// kube-apiserver repeats the field's name in these errors.
	switch at, strategy := check.At("strategy", "strategy"), spec.Strategy; {
	case strategy == nil:
	case strings.Contains(string(*strategy), "/"):
		at.QualifiedName(string(*strategy))
	default:
		define.OneOf(at, *strategy, coordinationv1.OldestEmulationVersion)
	}
	if ptr.Deref(spec.PreferredHolder, "") != "" && ptr.Deref(spec.Strategy, "") == "" {
		check.At("preferredHolder").Forbidden("needs a `strategy`")
	}
}

// Package policy defines the kinds of the API group policy.
package policy

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{disruptionBudgets()}
}

func disruptionBudgets() define.Row {
	type budget = policyv1.PodDisruptionBudget
	amount := func(value *intstr.IntOrString) string {
		if value == nil {
			return "N/A"
		}
		return value.String()
	}
	return define.Kind(define.Names{
		Version:    policyv1.SchemeGroupVersion,
		Resource:   "poddisruptionbudgets",
		ShortNames: []string{"pdb"},
		Namespaced: true,
		Status:     true,
	}, func(define.Environment) define.Behavior[budget] {
		return define.Behavior[budget]{
			ValidateStatus: func(_ context.Context, check *define.Checker, b, _ *budget) {
				check, status := check.At("status"), &b.Status
				check.At("conditions").Conditions(status.Conditions)
				define.NonNegative(check.At("disruptionsAllowed"), &status.DisruptionsAllowed)
				define.NonNegative(check.At("currentHealthy"), &status.CurrentHealthy)
				define.NonNegative(check.At("desiredHealthy"), &status.DesiredHealthy)
				define.NonNegative(check.At("expectedPods"), &status.ExpectedPods)
			},
			ValidateName:            define.PathSegmentName,
			PlainFinalizers:         true,
			Generation:              true,
			RequiresResourceVersion: true,
			Validate: func(_ context.Context, check *define.Checker, b, _ *budget) {
				check = check.At("spec")
				if b.Spec.MinAvailable != nil && b.Spec.MaxUnavailable != nil {
					check.Invalid(b.Spec, "minAvailable and maxUnavailable cannot be both set")
				}
				check.At("minAvailable").IntOrPercent(b.Spec.MinAvailable, true)
				check.At("maxUnavailable").IntOrPercent(b.Spec.MaxUnavailable, true)
				check.At("selector").LabelSelector(b.Spec.Selector)
				if policy := b.Spec.UnhealthyPodEvictionPolicy; policy != nil {
					define.OneOf(check.At("unhealthyPodEvictionPolicy"),
						*policy, policyv1.AlwaysAllow, policyv1.IfHealthyBudget)
				}
			},
			Columns: define.WithNameAndAge(
				define.TextColumn("Min Available", func(b *budget) string { return amount(b.Spec.MinAvailable) }),
				define.TextColumn("Max Unavailable", func(b *budget) string { return amount(b.Spec.MaxUnavailable) }),
				define.IntColumn("Allowed Disruptions", func(b *budget) int32 { return b.Status.DisruptionsAllowed }),
			),
		}
	})
}

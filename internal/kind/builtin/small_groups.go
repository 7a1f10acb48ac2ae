package builtin

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

// This file has the groups whose one kind takes a few lines.

func leases() row {
	type lease = coordinationv1.Lease
	return define(names{version: coordinationv1.SchemeGroupVersion, resource: "leases", namespaced: true}, func(Environment) behavior[lease] {
		return behavior[lease]{
			createOnUpdate: true, needsVersion: true,
			columns: aged(text("Holder", func(l *lease) string { return valueOr(l.Spec.HolderIdentity, "") })),
			validate: func(_ context.Context, check *checker, l, _ *lease) {
				if seconds := l.Spec.LeaseDurationSeconds; seconds != nil && *seconds <= 0 {
					check.at("spec", "leaseDurationSeconds").invalid(*seconds, "must be greater than 0")
				}
				nonNegative(check.at("spec", "leaseTransitions"), l.Spec.LeaseTransitions)
			},
		}
	})
}

func disruptionBudgets() row {
	type budget = policyv1.PodDisruptionBudget
	amount := func(value *intstr.IntOrString) string {
		if value == nil {
			return "N/A"
		}
		return value.String()
	}
	return define(names{version: policyv1.SchemeGroupVersion, resource: "poddisruptionbudgets", short: []string{"pdb"}, namespaced: true, status: true},
		func(Environment) behavior[budget] {
			return behavior[budget]{
				validateStatus: func(_ context.Context, check *checker, b, _ *budget) {
					check.at("status").counts(map[string]int32{
						"disruptionsAllowed": b.Status.DisruptionsAllowed, "expectedPods": b.Status.ExpectedPods,
						"currentHealthy": b.Status.CurrentHealthy, "desiredHealthy": b.Status.DesiredHealthy,
					})
				},
				name: pathName, generation: true, needsVersion: true,
				validate: func(_ context.Context, check *checker, b, _ *budget) {
					if check = check.at("spec"); b.Spec.MinAvailable != nil && b.Spec.MaxUnavailable != nil {
						check.invalid(b.Spec, "minAvailable and maxUnavailable cannot be both set")
					}
					check.at("minAvailable").amount(b.Spec.MinAvailable, true)
					check.at("maxUnavailable").amount(b.Spec.MaxUnavailable, true)
					check.at("selector").selector(b.Spec.Selector)
					if policy := b.Spec.UnhealthyPodEvictionPolicy; policy != nil {
						oneOf(check.at("unhealthyPodEvictionPolicy"), *policy, policyv1.AlwaysAllow, policyv1.IfHealthyBudget)
					}
				},
				columns: aged(
					text("Min Available", func(b *budget) string { return amount(b.Spec.MinAvailable) }),
					text("Max Unavailable", func(b *budget) string { return amount(b.Spec.MaxUnavailable) }),
					count("Allowed Disruptions", func(b *budget) int32 { return b.Status.DisruptionsAllowed })),
			}
		})
}

func priorityClasses() row {
	type class = schedulingv1.PriorityClass
	return define(names{version: schedulingv1.SchemeGroupVersion, resource: "priorityclasses", short: []string{"pc"}}, func(Environment) behavior[class] {
		return behavior[class]{
			generation: true, specOf: func(c *class) any { return c.Value },
			defaults: func(c *class) { orNew(&c.PreemptionPolicy, corev1.PreemptLowerPriority) },
			columns: append(aged(count("Value", func(c *class) int32 { return c.Value }), flag("Global-Default", func(c *class) bool { return c.GlobalDefault })),
				text("PreemptionPolicy", func(c *class) string { return string(*c.PreemptionPolicy) })),
		}
	})
}

func runtimeClasses() row {
	type class = nodev1.RuntimeClass
	return define(names{version: nodev1.SchemeGroupVersion, resource: "runtimeclasses"}, func(Environment) behavior[class] {
		return behavior[class]{createOnUpdate: true, needsVersion: true, columns: aged(text("Handler", func(c *class) string { return c.Handler }))}
	})
}

// apiServices are stored, and nothing is proxied to them.
func apiServices() row {
	type service = apiregistrationv1.APIService
	return define(names{version: apiregistrationv1.SchemeGroupVersion, resource: "apiservices", categories: inExtensions(), status: true},
		func(Environment) behavior[service] {
			return behavior[service]{name: pathName, needsVersion: true, defaults: apiregistrationv1.SetObjectDefaults_APIService}
		})
}

// Package autoscaling defines the kinds of the API group autoscaling.
package autoscaling

import (
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type (
	autoscaler   = autoscalingv2.HorizontalPodAutoscaler
	autoscalerV1 = autoscalingv1.HorizontalPodAutoscaler
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	named := func(version schema.GroupVersion) define.Names {
		return define.Names{
			Version:    version,
			Resource:   "horizontalpodautoscalers",
			ShortNames: []string{"hpa"},
			Categories: define.CategoryAll(),
			Namespaced: true,
			Status:     true,
		}
	}
	v1, v2 := autoscalingv1.SchemeGroupVersion, autoscalingv2.SchemeGroupVersion
	defaultOld := func(a *autoscalerV1) { define.OrNew(&a.Spec.MinReplicas, 1) }
	return []define.Row{
		define.Kind(named(v2), func(define.Environment) define.Behavior[autoscaler] {
			return define.Behavior[autoscaler]{
				Defaults:     defaultAutoscaler,
				OtherVersion: define.NewOtherVersion(v1, defaultOld, toV1, fromV1),
			}
		}),
		define.Kind(named(v1), func(define.Environment) define.Behavior[autoscalerV1] {
			return define.Behavior[autoscalerV1]{
				Defaults:     defaultOld,
				OtherVersion: define.NewOtherVersion(v2, defaultAutoscaler, fromV1, toV1),
			}
		}).StoredAs("horizontalpodautoscalers.autoscaling", v2.WithKind("HorizontalPodAutoscaler")),
	}
}

func cpuTarget(percent int32) autoscalingv2.MetricSpec {
	return autoscalingv2.MetricSpec{
		Type: autoscalingv2.ResourceMetricSourceType,
		Resource: &autoscalingv2.ResourceMetricSource{
			Name:   corev1.ResourceCPU,
			Target: autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: &percent},
		},
	}
}

func defaultAutoscaler(a *autoscaler) {
	define.OrNew(&a.Spec.MinReplicas, 1)
	if len(a.Spec.Metrics) == 0 {
		a.Spec.Metrics = []autoscalingv2.MetricSpec{cpuTarget(80)}
	}
	if a.Spec.Behavior == nil {
		return
	}
	const period = 15
	all := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: period}
	fill := func(
		direction **autoscalingv2.HPAScalingRules, policies ...autoscalingv2.HPAScalingPolicy,
	) *autoscalingv2.HPAScalingRules {
		rules := define.OrNew(direction, autoscalingv2.HPAScalingRules{})
		define.OrNew(&rules.SelectPolicy, autoscalingv2.MaxChangePolicySelect)
		if rules.Policies == nil {
			rules.Policies = policies
		}
		return rules
	}
	up := fill(&a.Spec.Behavior.ScaleUp, autoscalingv2.HPAScalingPolicy{
		Type:          autoscalingv2.PodsScalingPolicy,
		Value:         4,
		PeriodSeconds: period,
	}, all)
	define.OrNew(&up.StabilizationWindowSeconds, 0)
	fill(&a.Spec.Behavior.ScaleDown, all)
}

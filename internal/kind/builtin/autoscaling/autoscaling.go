// Package autoscaling defines the kinds of the API group autoscaling.
package autoscaling

import (
	"cmp"
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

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
	return []define.Row{
		define.Kind(named(v2), behaviorV2),
		define.Kind(named(v1), behaviorV1).
			StoredAs("horizontalpodautoscalers.autoscaling", v2.WithKind("HorizontalPodAutoscaler")),
	}
}

func behaviorV2(env define.Environment) define.Behavior[autoscaler] {
	return define.Behavior[autoscaler]{
		Generation:     env.API.Enabled("HPAGeneration"),
		Defaults:       defaultAutoscaler,
		Validate:       validateAutoscaler,
		ValidateStatus: validateStatus,
		Finish: func(_ context.Context, a, _ *autoscaler) error {
			a.Annotations = withoutV2Fields(a.Annotations)
			return nil
		},
		Columns:      columns(func(a *autoscaler) *autoscaler { return a }),
		OtherVersion: define.NewOtherVersion(autoscalingv1.SchemeGroupVersion, defaultV1, toV1, fromV1),
	}
}

// behaviorV1 has the rules of v2, as does kube-apiserver, whose errors name the fields of v2 in both versions.
func behaviorV1(env define.Environment) define.Behavior[autoscalerV1] {
	type validator[T any] = func(context.Context, *define.Checker, *T, *T)
	asV2 := func(validate validator[autoscaler]) validator[autoscalerV1] {
		return func(ctx context.Context, check *define.Checker, a, old *autoscalerV1) {
			check.Add(costlyAnnotations(a.Annotations)...)
			var was *autoscaler
			if old != nil {
				was = fromV1(old)
			}
			validate(ctx, check, fromV1(a), was)
		}
	}
	return define.Behavior[autoscalerV1]{
		Generation: env.API.Enabled("HPAGeneration"),
		SpecOf:     func(a *autoscalerV1) any { return fromV1(a).Spec },
		Defaults:   defaultV1,
		Prepare: func(_ context.Context, a, old *autoscalerV1, _ user.Info) error {
			old = cmp.Or(old, &autoscalerV1{})
			keepAnnotatedStatus(a, old)
			if !env.API.Enabled("HPAConfigurableTolerance") {
				dropNewTolerance(a, old)
			}
			return nil
		},
		Validate: func(ctx context.Context, check *define.Checker, a, old *autoscalerV1) {
			asV2(validateAutoscaler)(ctx, check, a, old)
			requireObjectValues(check.Strict(), a)
		},
		PrepareStatus:  keepAnnotatedSpec,
		ValidateStatus: asV2(validateStatus),
		Columns:        columns(fromV1),
		OtherVersion:   define.NewOtherVersion(autoscalingv2.SchemeGroupVersion, defaultAutoscaler, fromV1, toV1),
	}
}

// requireObjectValues follows kube-apiserver, which takes the zero that metricsAnnotation has in place of an Object
// metric's absent value for a value. So it refuses in v1 an unchanged autoscaler that is valid in v2.
func requireObjectValues(check *define.Checker, a *autoscalerV1) {
	if !metav1.HasAnnotation(a.ObjectMeta, metricsAnnotation) {
		return
	}
	for i, metric := range fromV1(a).Spec.Metrics {
		if metric.Object != nil && metric.Object.Target.Value == nil {
			positiveQuantity(check.At("spec", "metrics").Index(i).At("object", "target", "value"), &resource.Quantity{})
		}
	}
}

// defaultV1 also brings the annotations into the form in which they are read back, so that managedFields name those.
// It leaves the legacy one, which can hold more than they can, and those that validation has yet to refuse.
func defaultV1(a *autoscalerV1) {
	define.OrNew(&a.Spec.MinReplicas, 1)
	if !metav1.HasAnnotation(a.ObjectMeta, legacyAnnotation) && len(costlyAnnotations(a.Annotations)) == 0 {
		of := a.TypeMeta
		*a = *toV1(fromV1(a))
		a.TypeMeta = of
	}
}

// defaultCPUPercent is the target of an autoscaler that names no metric.
const defaultCPUPercent = 80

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
		a.Spec.Metrics = []autoscalingv2.MetricSpec{cpuTarget(defaultCPUPercent)}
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

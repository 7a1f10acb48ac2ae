package autoscaling

import (
	"context"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const (
	maxStabilizationSeconds = 3600
	maxPeriodSeconds        = 1800
)

func validateAutoscaler(_ context.Context, check *define.Checker, a, old *autoscaler) {
	check, spec := check.At("spec"), &a.Spec
	least, minReplicas := int32(1), ptr.Deref(spec.MinReplicas, 1)
	if check.API.Enabled("HPAScaleToZero") || (old != nil && ptr.Deref(old.Spec.MinReplicas, 1) == 0) {
		least = 0
	}
	atLeast(check.At("minReplicas"), minReplicas, least)
	positive(check.At("maxReplicas"), spec.MaxReplicas)
	if spec.MaxReplicas < minReplicas {
		check.At("maxReplicas").Invalid(spec.MaxReplicas, "must be greater than or equal to `minReplicas`")
	}
	// The ReplicationController is the only kind of the core group that can be scaled.
	validateReference(check.At("scaleTargetRef"), spec.ScaleTargetRef, spec.ScaleTargetRef.Kind == "ReplicationController")
	for i, metric := range spec.Metrics {
		validateMetric(check.At("metrics").Index(i), metric)
	}
	if minReplicas == 0 && !slices.ContainsFunc(spec.Metrics, needsNoPods) {
		check.At("metrics").Forbidden("scaling to zero replicas needs at least one Object or External metric")
	}
	if spec.Behavior != nil {
		validateScalingRules(check.At("behavior", "scaleUp"), spec.Behavior.ScaleUp)
		validateScalingRules(check.At("behavior", "scaleDown"), spec.Behavior.ScaleDown)
	}
}

func needsNoPods(metric autoscalingv2.MetricSpec) bool {
	return metric.Type == autoscalingv2.ObjectMetricSourceType || metric.Type == autoscalingv2.ExternalMetricSourceType
}

func atLeast(check *define.Checker, value, least int32) {
	if value < least {
		check.Invalid(value, fmt.Sprintf("must be greater than or equal to %d", least))
	}
}

func atMost(check *define.Checker, value, most int32) {
	if value > most {
		check.Invalid(value, fmt.Sprintf("must be less than or equal to %d", most))
	}
}

func positive(check *define.Checker, value int32) {
	if value < 1 {
		check.Invalid(value, "must be greater than 0")
	}
}

func validateReference(check *define.Checker, to autoscalingv2.CrossVersionObjectReference, mayBeCore bool) {
	check.At("kind").PathSegment(to.Kind)
	check.At("name").PathSegment(to.Name)
	switch version, err := schema.ParseGroupVersion(to.APIVersion); {
	case err != nil:
		check.At("apiVersion").Invalid(to.APIVersion, err.Error())
	case version.Group == "" && !mayBeCore:
		check.At("apiVersion").Invalid(to.APIVersion, "must name an API group, as in apps/v1")
	}
}

func validateScalingRules(check *define.Checker, rules *autoscalingv2.HPAScalingRules) {
	if rules == nil {
		return
	}
	window := ptr.Deref(rules.StabilizationWindowSeconds, 0)
	atLeast(check.At("stabilizationWindowSeconds"), window, 0)
	atMost(check.At("stabilizationWindowSeconds"), window, maxStabilizationSeconds)
	if rules.SelectPolicy != nil {
		define.OneOf(check.At("selectPolicy"), *rules.SelectPolicy,
			autoscalingv2.DisabledPolicySelect, autoscalingv2.MaxChangePolicySelect, autoscalingv2.MinChangePolicySelect)
	}
	if len(rules.Policies) == 0 {
		check.At("policies").Required("must specify at least one Policy")
	}
	for i, policy := range rules.Policies {
		at := check.At("policies").Index(i)
		define.OneOf(at.At("type"), policy.Type, autoscalingv2.PercentScalingPolicy, autoscalingv2.PodsScalingPolicy)
		positive(at.At("value"), policy.Value)
		positive(at.At("periodSeconds"), policy.PeriodSeconds)
		atMost(at.At("periodSeconds"), policy.PeriodSeconds, maxPeriodSeconds)
	}
	if rules.Tolerance != nil {
		check.At("tolerance").NonNegativeQuantity(*rules.Tolerance)
	}
}

func validateStatus(_ context.Context, check *define.Checker, a, _ *autoscaler) {
	define.NonNegative(check.At("status", "currentReplicas"), &a.Status.CurrentReplicas)
	define.NonNegative(check.At("status", "desiredReplicas"), &a.Status.DesiredReplicas)
}

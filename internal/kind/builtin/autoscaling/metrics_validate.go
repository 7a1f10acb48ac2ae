package autoscaling

import (
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// sourceField returns the member of a MetricSpec that a type selects, or "" for an unknown type.
func sourceField(of autoscalingv2.MetricSourceType) string {
	switch of {
	case autoscalingv2.ObjectMetricSourceType:
		return "object"
	case autoscalingv2.PodsMetricSourceType:
		return "pods"
	case autoscalingv2.ResourceMetricSourceType:
		return "resource"
	case autoscalingv2.ContainerResourceMetricSourceType:
		return "containerResource"
	case autoscalingv2.ExternalMetricSourceType:
		return "external"
	}
	return ""
}

func validateMetric(check *define.Checker, metric autoscalingv2.MetricSpec) {
	check.At("type").NotEmpty(string(metric.Type))
	define.OneOf(check.At("type"), metric.Type,
		autoscalingv2.ContainerResourceMetricSourceType, autoscalingv2.ExternalMetricSourceType,
		autoscalingv2.ObjectMetricSourceType, autoscalingv2.PodsMetricSourceType, autoscalingv2.ResourceMetricSourceType)
	validateFirstSource(check, metric)
	wanted, present := sourceField(metric.Type), define.SetMembers(metric)
	if wanted != "" && !slices.Contains(present, wanted) {
		check.At(wanted).Required("the metric's type needs this source")
	}
	for _, name := range present {
		if name != wanted && len(present) > 1 {
			check.At(name).Forbidden("a metric may have only the source that its type names")
		}
	}
}

func validateFirstSource(check *define.Checker, metric autoscalingv2.MetricSpec) {
	switch {
	case metric.Object != nil:
		at, source := check.At("object"), metric.Object
		validateReference(at.At("describedObject"), source.DescribedObject, true)
		at.At("metric", "name").PathSegment(source.Metric.Name)
		validateValueTarget(at.At("target"), source.Target)
	case metric.External != nil:
		at, source := check.At("external"), metric.External
		at.At("metric", "name").PathSegment(source.Metric.Name)
		validateValueTarget(at.At("target"), source.Target)
		if source.Target.Value != nil && source.Target.AverageValue != nil {
			at.At("target", "value").Forbidden("may not be set together with averageValue")
		}
	case metric.Pods != nil:
		at, source := check.At("pods"), metric.Pods
		at.At("metric", "name").PathSegment(source.Metric.Name)
		validateTarget(at.At("target"), source.Target)
		if source.Target.AverageValue == nil {
			at.At("target", "averageValue").Required("")
		}
	case metric.Resource != nil:
		check.At("resource", "name").NotEmpty(string(metric.Resource.Name))
		validateResourceTarget(check.At("resource", "target"), metric.Resource.Target)
	case metric.ContainerResource != nil:
		at, source := check.At("containerResource"), metric.ContainerResource
		if at.At("name").NotEmpty(string(source.Name)) {
			at.At("name").ContainerResourceName(source.Name)
		}
		at.At("container").DNSLabel(source.Container)
		validateResourceTarget(at.At("target"), source.Target)
	}
}

func validateValueTarget(check *define.Checker, target autoscalingv2.MetricTarget) {
	validateTarget(check, target)
	if target.Value == nil && target.AverageValue == nil {
		check.At("averageValue").Required("either value or averageValue must be set")
	}
}

func validateResourceTarget(check *define.Checker, target autoscalingv2.MetricTarget) {
	validateTarget(check, target)
	switch {
	case target.AverageUtilization == nil && target.AverageValue == nil:
		check.At("averageUtilization").Required("either averageValue or averageUtilization must be set")
	case target.AverageUtilization != nil && target.AverageValue != nil:
		check.At("averageValue").Forbidden("may not be set together with averageUtilization")
	}
}

func validateTarget(check *define.Checker, target autoscalingv2.MetricTarget) {
	check.At("type").NotEmpty(string(target.Type))
	types := []autoscalingv2.MetricTargetType{
		autoscalingv2.UtilizationMetricType, autoscalingv2.ValueMetricType, autoscalingv2.AverageValueMetricType,
	}
	if !slices.Contains(types, target.Type) {
		check.At("type").Invalid(target.Type, "must be either Utilization, Value, or AverageValue")
	}
	positiveQuantity(check.At("value"), target.Value)
	positiveQuantity(check.At("averageValue"), target.AverageValue)
	if target.AverageUtilization != nil {
		positive(check.At("averageUtilization"), *target.AverageUtilization)
	}
}

func positiveQuantity(check *define.Checker, quantity *resource.Quantity) {
	if quantity != nil && quantity.Sign() <= 0 {
		check.Invalid(amount(quantity), "must be positive")
	}
}

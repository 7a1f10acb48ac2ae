package autoscaling

import (
	"fmt"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const unknown = "<unknown>"

func columns[T any](asV2 func(*T) *autoscaler) []define.Column[T] {
	return define.WithNameAndAge(
		define.TextColumn("Reference", func(obj *T) string {
			target := asV2(obj).Spec.ScaleTargetRef
			return target.Kind + "/" + target.Name
		}),
		define.TextColumn("Targets", func(obj *T) string { return describeMetrics(asV2(obj)) }),
		define.TextColumn("MinPods", func(obj *T) string {
			return define.ValueOr(asV2(obj).Spec.MinReplicas, define.Unset)
		}),
		define.IntColumn("MaxPods", func(obj *T) int32 { return asV2(obj).Spec.MaxReplicas }).WithType("string"),
		define.IntColumn("Replicas", func(obj *T) int32 { return asV2(obj).Status.CurrentReplicas }).WithType("string"),
	)
}

// describeMetrics shows the first two metrics. Each one's current value is at the same index in the status.
func describeMetrics(a *autoscaler) string {
	const shown = 2
	var texts []string
	for i, metric := range a.Spec.Metrics[:min(shown, len(a.Spec.Metrics))] {
		var status autoscalingv2.MetricStatus
		if i < len(a.Status.CurrentMetrics) {
			status = a.Status.CurrentMetrics[i]
		}
		texts = append(texts, describeMetric(metric, status))
	}
	if more := len(a.Spec.Metrics) - shown; more > 0 {
		return fmt.Sprintf("%s + %d more...", strings.Join(texts, ", "), more)
	}
	return define.OrNone(strings.Join(texts, ", "))
}

func describeMetric(metric autoscalingv2.MetricSpec, status autoscalingv2.MetricStatus) string {
	switch {
	case metric.External != nil:
		current := ptr.Deref(status.External, autoscalingv2.ExternalMetricStatus{}).Current
		return describeValue(current, metric.External.Target)
	case metric.Object != nil:
		return describeValue(ptr.Deref(status.Object, autoscalingv2.ObjectMetricStatus{}).Current, metric.Object.Target)
	case metric.Pods != nil:
		return describeAverage(ptr.Deref(status.Pods, autoscalingv2.PodsMetricStatus{}).Current, metric.Pods.Target)
	case metric.Resource != nil:
		current := ptr.Deref(status.Resource, autoscalingv2.ResourceMetricStatus{}).Current
		return describeResource(metric.Resource.Name, current, metric.Resource.Target)
	case metric.ContainerResource != nil:
		current := ptr.Deref(status.ContainerResource, autoscalingv2.ContainerResourceMetricStatus{}).Current
		return describeResource(metric.ContainerResource.Name, current, metric.ContainerResource.Target)
	}
	return "<unknown type>"
}

func describeValue(current autoscalingv2.MetricValueStatus, target autoscalingv2.MetricTarget) string {
	if target.AverageValue != nil {
		return describeAverage(current, target) + " (avg)"
	}
	return amount(current.Value) + "/" + amount(target.Value)
}

func describeAverage(current autoscalingv2.MetricValueStatus, target autoscalingv2.MetricTarget) string {
	return amount(current.AverageValue) + "/" + amount(target.AverageValue)
}

func describeResource(
	name corev1.ResourceName, current autoscalingv2.MetricValueStatus, target autoscalingv2.MetricTarget,
) string {
	if target.AverageValue != nil {
		return fmt.Sprintf("%s: %s", name, describeAverage(current, target))
	}
	return fmt.Sprintf("%s: %s/%s", name, percentage(current.AverageUtilization), percentage(target.AverageUtilization))
}

func amount(quantity *resource.Quantity) string {
	if quantity == nil {
		return unknown
	}
	copied := *quantity // String writes its result into its receiver
	return copied.String()
}

func percentage(value *int32) string {
	if value == nil {
		return unknown
	}
	return fmt.Sprintf("%d%%", *value)
}

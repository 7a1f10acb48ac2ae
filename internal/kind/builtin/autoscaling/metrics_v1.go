package autoscaling

import (
	v1 "k8s.io/api/autoscaling/v1"
	v2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

// The annotations of v1 have metrics in these older forms, where a target has no type of its own.
type (
	metricV1  = v1.MetricSpec
	currentV1 = v1.MetricStatus
)

func orZero(quantity *resource.Quantity) resource.Quantity {
	return ptr.Deref(quantity, resource.Quantity{})
}

func metricToV1(metric v2.MetricSpec) metricV1 {
	old := metricV1{Type: v1.MetricSourceType(metric.Type)}
	if s := metric.Object; s != nil {
		old.Object = &v1.ObjectMetricSource{
			Target:     v1.CrossVersionObjectReference(s.DescribedObject),
			MetricName: s.Metric.Name, Selector: s.Metric.Selector,
			TargetValue: orZero(s.Target.Value), AverageValue: s.Target.AverageValue,
		}
	}
	if s := metric.Pods; s != nil {
		old.Pods = &v1.PodsMetricSource{
			MetricName: s.Metric.Name, Selector: s.Metric.Selector, TargetAverageValue: orZero(s.Target.AverageValue),
		}
	}
	if s := metric.Resource; s != nil {
		old.Resource = &v1.ResourceMetricSource{
			Name: s.Name, TargetAverageUtilization: s.Target.AverageUtilization, TargetAverageValue: s.Target.AverageValue,
		}
	}
	if s := metric.ContainerResource; s != nil {
		old.ContainerResource = &v1.ContainerResourceMetricSource{
			Name: s.Name, Container: s.Container,
			TargetAverageUtilization: s.Target.AverageUtilization, TargetAverageValue: s.Target.AverageValue,
		}
	}
	if s := metric.External; s != nil {
		old.External = &v1.ExternalMetricSource{
			MetricName: s.Metric.Name, MetricSelector: s.Metric.Selector,
			TargetValue: s.Target.Value, TargetAverageValue: s.Target.AverageValue,
		}
	}
	return old
}

func metricFromV1(old metricV1) v2.MetricSpec {
	metric := v2.MetricSpec{Type: v2.MetricSourceType(old.Type)}
	if s := old.Object; s != nil {
		metric.Object = &v2.ObjectMetricSource{
			DescribedObject: v2.CrossVersionObjectReference(s.Target),
			Metric:          v2.MetricIdentifier{Name: s.MetricName, Selector: s.Selector},
			Target:          objectTarget(s),
		}
	}
	if s := old.Pods; s != nil {
		metric.Pods = &v2.PodsMetricSource{
			Metric: v2.MetricIdentifier{Name: s.MetricName, Selector: s.Selector},
			Target: v2.MetricTarget{Type: v2.AverageValueMetricType, AverageValue: &s.TargetAverageValue},
		}
	}
	if s := old.Resource; s != nil {
		metric.Resource = &v2.ResourceMetricSource{
			Name: s.Name, Target: resourceTarget(s.TargetAverageUtilization, s.TargetAverageValue),
		}
	}
	if s := old.ContainerResource; s != nil {
		metric.ContainerResource = &v2.ContainerResourceMetricSource{
			Name: s.Name, Container: s.Container, Target: resourceTarget(s.TargetAverageUtilization, s.TargetAverageValue),
		}
	}
	if s := old.External; s != nil {
		metric.External = &v2.ExternalMetricSource{
			Metric: v2.MetricIdentifier{Name: s.MetricName, Selector: s.MetricSelector},
			Target: v2.MetricTarget{Type: v2.ValueMetricType, Value: s.TargetValue, AverageValue: s.TargetAverageValue},
		}
		if s.TargetValue == nil {
			metric.External.Target.Type = v2.AverageValueMetricType
		}
	}
	return metric
}

// objectTarget takes a value of zero beside an average for none, as the older form cannot leave it out.
func objectTarget(source *v1.ObjectMetricSource) v2.MetricTarget {
	if source.AverageValue == nil {
		return v2.MetricTarget{Type: v2.ValueMetricType, Value: &source.TargetValue}
	}
	target := v2.MetricTarget{Type: v2.AverageValueMetricType, AverageValue: source.AverageValue}
	if !source.TargetValue.IsZero() {
		target.Value = &source.TargetValue
	}
	return target
}

func resourceTarget(utilization *int32, average *resource.Quantity) v2.MetricTarget {
	if utilization == nil {
		return v2.MetricTarget{Type: v2.AverageValueMetricType, AverageValue: average}
	}
	return v2.MetricTarget{Type: v2.UtilizationMetricType, AverageUtilization: utilization, AverageValue: average}
}

func currentToV1(metric v2.MetricStatus) currentV1 {
	old := currentV1{Type: v1.MetricSourceType(metric.Type)}
	if s := metric.Object; s != nil {
		old.Object = &v1.ObjectMetricStatus{
			Target:     v1.CrossVersionObjectReference(s.DescribedObject),
			MetricName: s.Metric.Name, Selector: s.Metric.Selector,
			CurrentValue: orZero(s.Current.Value), AverageValue: s.Current.AverageValue,
		}
	}
	if s := metric.Pods; s != nil {
		old.Pods = &v1.PodsMetricStatus{
			MetricName: s.Metric.Name, Selector: s.Metric.Selector, CurrentAverageValue: orZero(s.Current.AverageValue),
		}
	}
	if s := metric.Resource; s != nil {
		old.Resource = &v1.ResourceMetricStatus{
			Name:                      s.Name,
			CurrentAverageUtilization: s.Current.AverageUtilization, CurrentAverageValue: orZero(s.Current.AverageValue),
		}
	}
	if s := metric.ContainerResource; s != nil {
		old.ContainerResource = &v1.ContainerResourceMetricStatus{
			Name: s.Name, Container: s.Container,
			CurrentAverageUtilization: s.Current.AverageUtilization, CurrentAverageValue: orZero(s.Current.AverageValue),
		}
	}
	if s := metric.External; s != nil {
		old.External = &v1.ExternalMetricStatus{
			MetricName: s.Metric.Name, MetricSelector: s.Metric.Selector,
			CurrentValue: orZero(s.Current.Value), CurrentAverageValue: s.Current.AverageValue,
		}
	}
	return old
}

func currentFromV1(old currentV1) v2.MetricStatus {
	metric := v2.MetricStatus{Type: v2.MetricSourceType(old.Type)}
	if s := old.Object; s != nil {
		metric.Object = &v2.ObjectMetricStatus{
			DescribedObject: v2.CrossVersionObjectReference(s.Target),
			Metric:          v2.MetricIdentifier{Name: s.MetricName, Selector: s.Selector},
			Current:         v2.MetricValueStatus{Value: &s.CurrentValue, AverageValue: s.AverageValue},
		}
	}
	if s := old.Pods; s != nil {
		metric.Pods = &v2.PodsMetricStatus{
			Metric:  v2.MetricIdentifier{Name: s.MetricName, Selector: s.Selector},
			Current: v2.MetricValueStatus{AverageValue: &s.CurrentAverageValue},
		}
	}
	if s := old.Resource; s != nil {
		metric.Resource = &v2.ResourceMetricStatus{
			Name: s.Name,
			Current: v2.MetricValueStatus{
				AverageValue: &s.CurrentAverageValue, AverageUtilization: s.CurrentAverageUtilization,
			},
		}
	}
	if s := old.ContainerResource; s != nil {
		metric.ContainerResource = &v2.ContainerResourceMetricStatus{
			Name: s.Name, Container: s.Container,
			Current: v2.MetricValueStatus{
				AverageValue: &s.CurrentAverageValue, AverageUtilization: s.CurrentAverageUtilization,
			},
		}
	}
	if s := old.External; s != nil {
		metric.External = &v2.ExternalMetricStatus{
			Metric:  v2.MetricIdentifier{Name: s.MetricName, Selector: s.MetricSelector},
			Current: v2.MetricValueStatus{Value: &s.CurrentValue, AverageValue: s.CurrentAverageValue},
		}
	}
	return metric
}

package autoscaling

import (
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
)

// toV1 converts an autoscaler, and puts what only v2 has into annotations.
func toV1(a *autoscaler) *autoscalerV1 {
	old := &autoscalerV1{
		ObjectMeta: *a.ObjectMeta.DeepCopy(),
		Spec: autoscalingv1.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv1.CrossVersionObjectReference(a.Spec.ScaleTargetRef),
			MinReplicas:    a.Spec.MinReplicas,
			MaxReplicas:    a.Spec.MaxReplicas,
		},
		Status: autoscalingv1.HorizontalPodAutoscalerStatus{
			ObservedGeneration: a.Status.ObservedGeneration,
			LastScaleTime:      a.Status.LastScaleTime,
			CurrentReplicas:    a.Status.CurrentReplicas,
			DesiredReplicas:    a.Status.DesiredReplicas,
		},
	}
	rest := v2Fields{
		Metrics:    slices.Clone(a.Spec.Metrics),
		Behavior:   a.Spec.Behavior,
		Current:    a.Status.CurrentMetrics,
		Conditions: a.Status.Conditions,
	}
	// Of several targets for the CPU, the field takes the last, because that is where fromV1 puts it back.
	for i, metric := range slices.Backward(a.Spec.Metrics) {
		source := metric.Resource
		isCPU := metric.Type == autoscalingv2.ResourceMetricSourceType && source != nil && source.Name == corev1.ResourceCPU
		if isCPU && source.Target.AverageUtilization != nil {
			old.Spec.TargetCPUUtilizationPercentage = source.Target.AverageUtilization
			rest.Metrics = slices.Delete(rest.Metrics, i, i+1)
			break
		}
	}
	for _, metric := range rest.Current {
		source := metric.Resource
		isCPU := metric.Type == autoscalingv2.ResourceMetricSourceType && source != nil && source.Name == corev1.ResourceCPU
		if isCPU && source.Current.AverageUtilization != nil {
			old.Status.CurrentCPUUtilizationPercentage = source.Current.AverageUtilization
		}
	}
	rest.annotate(&old.ObjectMeta)
	return old
}

// fromV1 converts an autoscaler, with what its annotations hold. It leaves its argument as it is.
func fromV1(old *autoscalerV1) *autoscaler {
	a := &autoscaler{ObjectMeta: old.ObjectMeta}
	rest, others := readV2Fields(old.Annotations)
	a.Annotations = others
	if percent := old.Spec.TargetCPUUtilizationPercentage; percent != nil {
		rest.Metrics = append(rest.Metrics, cpuTarget(*percent))
	}
	if len(rest.Metrics) == 0 {
		rest.Metrics = append(rest.Metrics, cpuTarget(defaultCPUPercent))
	}
	if percent := old.Status.CurrentCPUUtilizationPercentage; percent != nil && rest.Current == nil {
		rest.Current = []autoscalingv2.MetricStatus{
			{Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricStatus{
				Name: corev1.ResourceCPU, Current: autoscalingv2.MetricValueStatus{AverageUtilization: percent},
			}},
		}
	}
	a.Spec = autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference(old.Spec.ScaleTargetRef),
		MinReplicas:    old.Spec.MinReplicas,
		MaxReplicas:    old.Spec.MaxReplicas,
		Metrics:        rest.Metrics,
		Behavior:       rest.Behavior,
	}
	a.Status = autoscalingv2.HorizontalPodAutoscalerStatus{
		ObservedGeneration: old.Status.ObservedGeneration,
		LastScaleTime:      old.Status.LastScaleTime,
		CurrentReplicas:    old.Status.CurrentReplicas,
		DesiredReplicas:    old.Status.DesiredReplicas,
		CurrentMetrics:     rest.Current,
		Conditions:         rest.Conditions,
	}
	return a
}

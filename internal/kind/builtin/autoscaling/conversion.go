package autoscaling

import (
	"encoding/json"
	"maps"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// newerFields is the annotation in which v1 carries the fields that only v2 has, so that a round trip loses nothing.
const newerFields = "coracle.dev/autoscaling-v2"

type newerAutoscaling struct {
	Metrics    []autoscalingv2.MetricSpec                       `json:"metrics,omitempty"`
	Behavior   *autoscalingv2.HorizontalPodAutoscalerBehavior   `json:"behavior,omitempty"`
	Current    []autoscalingv2.MetricStatus                     `json:"currentMetrics,omitempty"`
	Conditions []autoscalingv2.HorizontalPodAutoscalerCondition `json:"conditions,omitempty"`
}

func toV1(a *autoscaler) *autoscalerV1 {
	old := &autoscalerV1{
		ObjectMeta: *a.ObjectMeta.DeepCopy(),
		Spec: autoscalingv1.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv1.CrossVersionObjectReference(a.Spec.ScaleTargetRef),
			MinReplicas:    a.Spec.MinReplicas,
			MaxReplicas:    a.Spec.MaxReplicas,
		},
		Status: autoscalingv1.HorizontalPodAutoscalerStatus{
			ObservedGeneration: a.Status.ObservedGeneration, LastScaleTime: a.Status.LastScaleTime,
			CurrentReplicas: a.Status.CurrentReplicas, DesiredReplicas: a.Status.DesiredReplicas,
		},
	}
	rest := newerAutoscaling{Behavior: a.Spec.Behavior, Current: a.Status.CurrentMetrics, Conditions: a.Status.Conditions}
	for _, metric := range a.Spec.Metrics {
		source := metric.Resource
		if source != nil && source.Name == corev1.ResourceCPU && source.Target.AverageUtilization != nil &&
			old.Spec.TargetCPUUtilizationPercentage == nil {
			old.Spec.TargetCPUUtilizationPercentage = source.Target.AverageUtilization
		} else {
			rest.Metrics = append(rest.Metrics, metric)
		}
	}
	if i := slices.IndexFunc(rest.Current, func(m autoscalingv2.MetricStatus) bool {
		return m.Resource != nil && m.Resource.Name == corev1.ResourceCPU
	}); i >= 0 {
		old.Status.CurrentCPUUtilizationPercentage = rest.Current[i].Resource.Current.AverageUtilization
	}
	if data, err := json.Marshal(rest); err == nil && string(data) != "{}" {
		metav1.SetMetaDataAnnotation(&old.ObjectMeta, newerFields, string(data))
	}
	return old
}

func fromV1(old *autoscalerV1) *autoscaler {
	a := &autoscaler{ObjectMeta: old.ObjectMeta}
	var rest newerAutoscaling
	// An annotation that cannot be read stays an annotation.
	if json.Unmarshal([]byte(old.Annotations[newerFields]), &rest) == nil {
		a.Annotations = maps.Clone(old.Annotations)
		delete(a.Annotations, newerFields)
	}
	if percent := old.Spec.TargetCPUUtilizationPercentage; percent != nil {
		rest.Metrics = append(rest.Metrics, cpuTarget(*percent))
	}
	if percent := old.Status.CurrentCPUUtilizationPercentage; percent != nil && len(rest.Current) == 0 {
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

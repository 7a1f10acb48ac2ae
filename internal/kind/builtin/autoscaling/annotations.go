package autoscaling

import (
	"encoding/json"
	"maps"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The annotations in which v1 carries the fields that only v2 has.
const (
	metricsAnnotation        = "autoscaling.alpha.kubernetes.io/metrics"
	behaviorAnnotation       = "autoscaling.alpha.kubernetes.io/behavior"
	currentMetricsAnnotation = "autoscaling.alpha.kubernetes.io/current-metrics"
	conditionsAnnotation     = "autoscaling.alpha.kubernetes.io/conditions"
	// legacyAnnotation holds a whole v2Fields. Earlier releases of Coracle gave it out, so it is still read.
	legacyAnnotation = "coracle.dev/autoscaling-v2"
)

func kubernetesAnnotations() []string {
	return []string{metricsAnnotation, behaviorAnnotation, currentMetricsAnnotation, conditionsAnnotation}
}

// v2Fields are the parts of an autoscaler for which v1 has no fields.
type v2Fields struct {
	Metrics    []autoscalingv2.MetricSpec                       `json:"metrics,omitempty"`
	Behavior   *autoscalingv2.HorizontalPodAutoscalerBehavior   `json:"behavior,omitempty"`
	Current    []autoscalingv2.MetricStatus                     `json:"currentMetrics,omitempty"`
	Conditions []autoscalingv2.HorizontalPodAutoscalerCondition `json:"conditions,omitempty"`
}

// annotatedBehavior is a behavior as behaviorAnnotation has it: with the names of Go, and with nulls.
type annotatedBehavior struct{ ScaleUp, ScaleDown *annotatedRules }

type annotatedRules struct {
	StabilizationWindowSeconds *int32
	SelectPolicy               *autoscalingv2.ScalingPolicySelect
	Policies                   []annotatedPolicy
	Tolerance                  *resource.Quantity
}

type annotatedPolicy struct {
	Type                 autoscalingv2.HPAScalingPolicyType
	Value, PeriodSeconds int32
}

func annotatedPolicyOf(policy autoscalingv2.HPAScalingPolicy) annotatedPolicy {
	return annotatedPolicy(policy)
}

func annotatedRulesOf(rules *autoscalingv2.HPAScalingRules) *annotatedRules {
	if rules == nil {
		return nil
	}
	return &annotatedRules{
		StabilizationWindowSeconds: rules.StabilizationWindowSeconds,
		SelectPolicy:               rules.SelectPolicy,
		Policies:                   each(rules.Policies, annotatedPolicyOf),
		Tolerance:                  rules.Tolerance,
	}
}

// each converts the items of a list, and leaves nil as nil.
func each[From, To any](items []From, convert func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// annotate replaces the annotations that stand for fields of v2.
func (f v2Fields) annotate(metadata *metav1.ObjectMeta) {
	metadata.Annotations = withoutV2Fields(metadata.Annotations)
	if len(f.Metrics) > 0 {
		setJSON(metadata, metricsAnnotation, each(f.Metrics, metricToV1))
	}
	setBehavior(metadata, f.Behavior)
	if len(f.Current) > 0 {
		setJSON(metadata, currentMetricsAnnotation, each(f.Current, currentToV1))
	}
	if len(f.Conditions) > 0 {
		setJSON(metadata, conditionsAnnotation, f.Conditions)
	}
}

func setBehavior(metadata *metav1.ObjectMeta, behavior *autoscalingv2.HorizontalPodAutoscalerBehavior) {
	if behavior != nil {
		annotated := annotatedBehavior{annotatedRulesOf(behavior.ScaleUp), annotatedRulesOf(behavior.ScaleDown)}
		setJSON(metadata, behaviorAnnotation, annotated)
	}
}

func setJSON(metadata *metav1.ObjectMeta, key string, value any) {
	data, _ := json.Marshal(value) // these types always encode
	metav1.SetMetaDataAnnotation(metadata, key, string(data))
}

// getJSON reports false if an annotation is absent, too costly to decode, or not of the type.
func getJSON[T any](annotations map[string]string, key string) (value T, ok bool) {
	text, present := annotations[key]
	ok = present && checkCost(text) == nil && json.Unmarshal([]byte(text), &value) == nil
	return value, ok
}

// withoutV2Fields returns a copy of annotations without kube-apiserver's for the fields of v2.
func withoutV2Fields(annotations map[string]string) map[string]string {
	others := maps.Clone(annotations)
	for _, key := range kubernetesAnnotations() {
		delete(others, key)
	}
	return others
}

// readV2Fields returns what annotations say of the fields of v2, and the other annotations. As on kube-apiserver,
// one of its own that cannot be read is dropped. A legacy one that cannot be read stays an annotation.
func readV2Fields(annotations map[string]string) (f v2Fields, others map[string]string) {
	others = withoutV2Fields(annotations)
	if legacy, ok := getJSON[v2Fields](annotations, legacyAnnotation); ok {
		f = legacy
		delete(others, legacyAnnotation)
	}
	if metrics, ok := getJSON[[]metricV1](annotations, metricsAnnotation); ok {
		f.Metrics = each(metrics, metricFromV1)
	}
	// Unmarshal ignores the case of names, so it reads an annotatedBehavior into the type of v2.
	behavior, ok := getJSON[autoscalingv2.HorizontalPodAutoscalerBehavior](annotations, behaviorAnnotation)
	if ok && (behavior.ScaleUp != nil || behavior.ScaleDown != nil) {
		f.Behavior = &behavior
	}
	if current, ok := getJSON[[]currentV1](annotations, currentMetricsAnnotation); ok {
		f.Current = each(current, currentFromV1)
	}
	if conditions, ok := getJSON[[]autoscalingv2.HorizontalPodAutoscalerCondition](annotations, conditionsAnnotation); ok {
		f.Conditions = conditions
	}
	return f, others
}

// keepAnnotatedStatus undoes what a write to the object's own path changes of the status through annotations.
func keepAnnotatedStatus(a, old *autoscalerV1) {
	keepAnnotations(a, old, currentMetricsAnnotation, conditionsAnnotation)
	editLegacy(a, func(f *v2Fields) { f.Current, f.Conditions = nil, nil })
}

// keepAnnotatedSpec undoes what a write to the status changes of the spec through annotations.
func keepAnnotatedSpec(a, old *autoscalerV1) {
	keepAnnotations(a, old, metricsAnnotation, behaviorAnnotation)
	editLegacy(a, func(f *v2Fields) { f.Metrics, f.Behavior = nil, nil })
}

func keepAnnotations(a, old *autoscalerV1, keys ...string) {
	for _, key := range keys {
		delete(a.Annotations, key)
		if text, had := old.Annotations[key]; had {
			metav1.SetMetaDataAnnotation(&a.ObjectMeta, key, text)
		}
	}
}

func editLegacy(a *autoscalerV1, edit func(*v2Fields)) {
	if legacy, ok := getJSON[v2Fields](a.Annotations, legacyAnnotation); ok {
		edit(&legacy)
		setJSON(&a.ObjectMeta, legacyAnnotation, legacy)
	}
}

// dropNewTolerance does for the annotated behavior what happens to the field of v2 while its feature gate is off.
func dropNewTolerance(a, old *autoscalerV1) {
	behavior := fromV1(a).Spec.Behavior
	if !hasTolerance(behavior) || hasTolerance(fromV1(old).Spec.Behavior) {
		return
	}
	for _, rules := range []*autoscalingv2.HPAScalingRules{behavior.ScaleUp, behavior.ScaleDown} {
		if rules != nil {
			rules.Tolerance = nil
		}
	}
	setBehavior(&a.ObjectMeta, behavior)
}

func hasTolerance(behavior *autoscalingv2.HorizontalPodAutoscalerBehavior) bool {
	has := func(rules *autoscalingv2.HPAScalingRules) bool { return rules != nil && rules.Tolerance != nil }
	return behavior != nil && (has(behavior.ScaleUp) || has(behavior.ScaleDown))
}

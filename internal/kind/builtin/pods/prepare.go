package pods

import (
	"context"
	"iter"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
)

func preparePod(ctx context.Context, pod, old *corev1.Pod, _ user.Info) error {
	if old != nil {
		return nil
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: qualityOfService(&pod.Spec)}
	if len(pod.Spec.SchedulingGates) > 0 {
		pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now(),
			Reason: corev1.PodReasonSchedulingGated, Message: "Scheduling is blocked due to non-empty scheduling gates",
		}}
	}
	mergeLabelKeys(pod)
	adoptAppArmorAnnotations(ctx, pod)
	return nil
}

// mergeLabelKeys writes matchLabelKeys and mismatchLabelKeys into their selectors, with the values of the Pod's labels.
func mergeLabelKeys(pod *corev1.Pod) {
	merge := func(selector *metav1.LabelSelector, keys []string, operator metav1.LabelSelectorOperator) {
		for _, key := range keys {
			if value, found := pod.Labels[key]; found && selector != nil {
				// The labels have yet to be checked. One that is far too long must not be checked again for each key.
				value = value[:min(len(value), validation.LabelValueMaxLength+1)]
				selector.MatchExpressions = append(selector.MatchExpressions,
					metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
			}
		}
	}
	for _, term := range podAffinityTerms(nil, pod.Spec.Affinity) {
		merge(term.LabelSelector, term.MatchLabelKeys, metav1.LabelSelectorOpIn)
		merge(term.LabelSelector, term.MismatchLabelKeys, metav1.LabelSelectorOpNotIn)
	}
	for _, constraint := range pod.Spec.TopologySpreadConstraints {
		merge(constraint.LabelSelector, constraint.MatchLabelKeys, metav1.LabelSelectorOpIn)
	}
}

// podAffinityTerms yields the terms of affinity and of anti-affinity to Pods, with their paths below that of the spec.
func podAffinityTerms(spec *field.Path, affinity *corev1.Affinity) iter.Seq2[*field.Path, corev1.PodAffinityTerm] {
	return func(yield func(*field.Path, corev1.PodAffinityTerm) bool) {
		visit := func(name string, terms *corev1.PodAffinity) bool {
			if terms == nil {
				return true
			}
			for i, term := range terms.RequiredDuringSchedulingIgnoredDuringExecution {
				if !yield(spec.Child("affinity", name, requiredTerms).Index(i), term) {
					return false
				}
			}
			for i, term := range terms.PreferredDuringSchedulingIgnoredDuringExecution {
				path := spec.Child("affinity", name, preferredTerms).Index(i).Child("podAffinityTerm")
				if !yield(path, term.PodAffinityTerm) {
					return false
				}
			}
			return true
		}
		if affinity != nil && visit("podAffinity", affinity.PodAffinity) {
			visit("podAntiAffinity", (*corev1.PodAffinity)(affinity.PodAntiAffinity))
		}
	}
}

// keepMetadataAndStatus undoes what a write to a subresource of the spec may not change outside the spec.
func keepMetadataAndStatus(pod, old *corev1.Pod) {
	metav1.ResetObjectMetaForStatus(pod, old.ObjectMeta.DeepCopy())
	old.Status.DeepCopyInto(&pod.Status)
}

package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind"
)

type scope = corev1.ScopedResourceSelectorRequirement

// scopesOf returns a quota's plain scopes and its selector, as one list.
func scopesOf(quota *corev1.ResourceQuota) (scopes []scope) {
	for _, name := range quota.Spec.Scopes {
		scopes = append(scopes, scope{ScopeName: name, Operator: corev1.ScopeSelectorOpExists})
	}
	if selector := quota.Spec.ScopeSelector; selector != nil {
		scopes = append(scopes, selector.MatchExpressions...)
	}
	return scopes
}

// inScope reports whether an object is in all the scopes of a quota. Only Pods and volume claims are in any.
func inScope(quota *corev1.ResourceQuota, obj kind.Object) bool {
	return !slices.ContainsFunc(scopesOf(quota), func(s scope) bool {
		switch obj := obj.(type) {
		case *corev1.Pod:
			return !podInScope(s, obj)
		case *corev1.PersistentVolumeClaim:
			return s.ScopeName != corev1.ResourceQuotaScopeVolumeAttributesClass || !selectsClass(s, attributesClassesOf(obj))
		}
		return true
	})
}

func podInScope(s scope, pod *corev1.Pod) bool {
	switch s.ScopeName {
	case corev1.ResourceQuotaScopeTerminating:
		return hasDeadline(pod)
	case corev1.ResourceQuotaScopeNotTerminating:
		return !hasDeadline(pod)
	case corev1.ResourceQuotaScopeBestEffort:
		return pod.Status.QOSClass == corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopeNotBestEffort:
		return pod.Status.QOSClass != corev1.PodQOSBestEffort
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return slices.ContainsFunc(podAffinityTerms(pod), func(term corev1.PodAffinityTerm) bool {
			return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
		})
	case corev1.ResourceQuotaScopePriorityClass:
		if pod.Spec.PriorityClassName == "" {
			return selectsClass(s, nil)
		}
		return selectsClass(s, []string{pod.Spec.PriorityClassName})
	}
	return false
}

func hasDeadline(pod *corev1.Pod) bool { return pod.Spec.ActiveDeadlineSeconds != nil }

// selectsClass reports whether a scope selects one of an object's classes, or an object that has none.
func selectsClass(s scope, classes []string) bool {
	listed := func(class string) bool { return slices.Contains(s.Values, class) }
	switch s.Operator {
	case corev1.ScopeSelectorOpExists:
		return len(classes) > 0
	case corev1.ScopeSelectorOpDoesNotExist:
		return len(classes) == 0
	case corev1.ScopeSelectorOpIn:
		return slices.ContainsFunc(classes, listed)
	case corev1.ScopeSelectorOpNotIn:
		return len(classes) == 0 || slices.ContainsFunc(classes, func(class string) bool { return !listed(class) })
	}
	return false
}

func podAffinityTerms(pod *corev1.Pod) (terms []corev1.PodAffinityTerm) {
	if pod.Spec.Affinity == nil {
		return nil
	}
	// The two kinds of affinity have the same fields.
	anti := (*corev1.PodAffinity)(pod.Spec.Affinity.PodAntiAffinity)
	for _, each := range []*corev1.PodAffinity{pod.Spec.Affinity.PodAffinity, anti} {
		if each == nil {
			continue
		}
		terms = append(terms, each.RequiredDuringSchedulingIgnoredDuringExecution...)
		for _, preferred := range each.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, preferred.PodAffinityTerm)
		}
	}
	return terms
}

package admission

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/api/quota"
)

// taintNewNode keeps Pods off a Node until it has reported that it is ready.
func taintNewNode(_ context.Context, review *Review) error {
	node := created[*corev1.Node](review)
	if node == nil {
		return nil
	}
	notReady := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
	if !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.MatchTaint(&notReady) }) {
		node.Spec.Taints = append(node.Spec.Taints, notReady)
	}
	return nil
}

// tolerateOutages lets a Pod stay for five minutes on a node that has failed, unless it says otherwise.
func tolerateOutages(_ context.Context, review *Review) error {
	const seconds = 300
	pod, _ := written[*corev1.Pod](review, "")
	if pod == nil {
		return nil
	}
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}) {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
				Key:               key,
				Operator:          corev1.TolerationOpExists,
				Effect:            corev1.TaintEffectNoExecute,
				TolerationSeconds: new(int64(seconds)),
			})
		}
	}
	return nil
}

// tolerateExtendedResources lets a Pod onto the nodes that are tainted with the name of a resource that it requests.
func tolerateExtendedResources(_ context.Context, review *Review) error {
	pod, _ := written[*corev1.Pod](review, "")
	if pod == nil {
		return nil
	}
	missing := sets.New[string]()
	for c := range containersOf(&pod.Spec) {
		for name := range c.Resources.Requests {
			if quota.IsExtendedResource(name) {
				missing.Insert(string(name))
			}
		}
	}
	toleration := func(key string) corev1.Toleration {
		return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}
	}
	for _, stated := range pod.Spec.Tolerations {
		if stated.MatchToleration(new(toleration(stated.Key))) {
			missing.Delete(stated.Key)
		}
	}
	for _, key := range sets.List(missing) {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration(key))
	}
	return nil
}

// maxMergedTolerations bounds mergeTolerations, which compares each with each.
const maxMergedTolerations = 4096

// mergeTolerations joins two lists, and leaves out each toleration that another makes redundant.
// Of equal ones it keeps the first. The result shares no memory with the lists.
func mergeTolerations(own, added []corev1.Toleration) (merged []corev1.Toleration) {
	all := slices.Concat(own, added)
	for i, t := range all {
		implied := slices.ContainsFunc(merged, func(kept corev1.Toleration) bool { return implies(kept, t) }) ||
			slices.ContainsFunc(all[i+1:], func(later corev1.Toleration) bool {
				return implies(later, t) && !sameToleration(later, t)
			})
		if !implied {
			merged = append(merged, *t.DeepCopy())
		}
	}
	return merged
}

func sameToleration(a, b corev1.Toleration) bool {
	return a.MatchToleration(&b) && ptr.Equal(a.TolerationSeconds, b.TolerationSeconds)
}

// implies reports whether one toleration covers all the taints of another, for at least as long.
func implies(wide, narrow corev1.Toleration) bool {
	anyValue := wide.Operator == corev1.TolerationOpExists
	timed := wide.Effect == corev1.TaintEffectNoExecute && wide.TolerationSeconds != nil
	switch {
	case sameToleration(wide, narrow):
		return true
	case wide.Key != narrow.Key && (wide.Key != "" || !anyValue), wide.Effect != narrow.Effect && wide.Effect != "":
		return false
	case timed && (narrow.TolerationSeconds == nil || *narrow.TolerationSeconds > *wide.TolerationSeconds):
		return false
	case wide.Operator == "" || wide.Operator == corev1.TolerationOpEqual:
		return narrow.Operator == corev1.TolerationOpEqual && narrow.Value == wide.Value
	}
	return anyValue
}

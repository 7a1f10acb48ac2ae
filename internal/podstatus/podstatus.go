// Package podstatus reads and sets the phase and the conditions of a Pod.
package podstatus

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Condition returns one of a Pod's conditions, or nil.
func Condition(pod *corev1.Pod, wanted corev1.PodConditionType) *corev1.PodCondition {
	for i := range pod.Status.Conditions {
		if pod.Status.Conditions[i].Type == wanted {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// IsReady reports whether a Pod's Ready condition is true.
func IsReady(pod *corev1.Pod) bool {
	ready := Condition(pod, corev1.PodReady)
	return ready != nil && ready.Status == corev1.ConditionTrue
}

// HasEnded reports whether a Pod has succeeded or failed.
func HasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// SetCondition adds or replaces one of a Pod's conditions. Its transition time moves only if its status does,
// and has whole seconds, as a stored one has.
func SetCondition(pod *corev1.Pod, condition corev1.PodCondition) {
	current := Condition(pod, condition.Type)
	if current != nil && current.Status == condition.Status {
		condition.LastTransitionTime = current.LastTransitionTime
	} else {
		condition.LastTransitionTime = metav1.NewTime(time.Now().Truncate(time.Second))
	}
	if current == nil {
		pod.Status.Conditions = append(pod.Status.Conditions, condition)
	} else {
		*current = condition
	}
}

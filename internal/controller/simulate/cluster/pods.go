package cluster

import (
	"time"

	corev1 "k8s.io/api/core/v1"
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

// Backoff is the wait after so many failures in a row, of a container or of a Job's Pods. It doubles up to a limit,
// as on a cluster, but starts a hundred times shorter, so that a test of a failure takes seconds.
func Backoff(failures int32) time.Duration {
	const first, longest, doublings = 100 * time.Millisecond, 5 * time.Minute, 12
	if failures <= 0 {
		return 0
	}
	return min(first<<min(failures-1, doublings), longest)
}

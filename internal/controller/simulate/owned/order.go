package owned

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/podstatus"
)

// Preference is what a controller weighs, among Pods that have come equally far, before their ages.
// The Pod with the lower numbers is deleted first.
type Preference func(pod *corev1.Pod) (first, second int64)

// SortForDeletion puts the Pods first that a scale-down misses least: those without a Node, the pending, the unready,
// then by preference, which may be nil, then those that became ready last, restarted most and were created last.
func SortForDeletion(pods []*corev1.Pod, preference Preference) {
	type ranked struct {
		pod  *corev1.Pod
		rank [8]int64
	}
	all := make([]ranked, len(pods))
	for i, pod := range pods {
		var scheduled, ready, readySince, first, second int64
		if pod.Spec.NodeName != "" {
			scheduled = 1
		}
		if podstatus.IsReady(pod) {
			ready, readySince = 1, podstatus.Condition(pod, corev1.PodReady).LastTransitionTime.Unix()
		}
		if preference != nil {
			first, second = preference(pod)
		}
		phase := slices.Index([]corev1.PodPhase{corev1.PodPending, corev1.PodUnknown, corev1.PodRunning}, pod.Status.Phase)
		all[i] = ranked{pod, [...]int64{
			scheduled, int64(phase), ready, first, second, -readySince, -mostRestarts(pod), -pod.CreationTimestamp.Unix(),
		}}
	}
	slices.SortFunc(all, func(a, b ranked) int {
		if order := slices.Compare(a.rank[:], b.rank[:]); order != 0 {
			return order
		}
		// Timestamps have whole seconds, in which much happens here. The Pod that was written last is likely the newest.
		return cmp.Compare(revision(b.pod), revision(a.pod))
	})
	for i := range all {
		pods[i] = all[i].pod
	}
}

func mostRestarts(pod *corev1.Pod) (most int64) {
	for i := range pod.Status.ContainerStatuses {
		most = max(most, int64(pod.Status.ContainerStatuses[i].RestartCount))
	}
	return most
}

func revision(pod *corev1.Pod) int64 {
	number, _ := strconv.ParseInt(pod.ResourceVersion, 10, 64) // the store writes a number
	return number
}

package cluster

import (
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	"github.com/coracle/coracle/internal/podstatus"
)

// Now returns the time as an object stores it, in whole seconds.
func Now() metav1.Time { return metav1.NewTime(time.Now().Truncate(time.Second)) }

// SetCondition sets one of a Pod's conditions as a kubelet or a controller does, with the generation that it has seen.
func SetCondition(pod *corev1.Pod, name corev1.PodConditionType, holds bool, reason, message string) {
	status := corev1.ConditionFalse
	if holds {
		status = corev1.ConditionTrue
	}
	podstatus.SetCondition(pod, corev1.PodCondition{
		Type: name, Status: status, Reason: reason, Message: message, ObservedGeneration: pod.Generation,
	})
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

// Tolerates reports whether one of a Pod's tolerations covers a taint.
func Tolerates(tolerations []corev1.Toleration, taint *corev1.Taint) bool {
	// A toleration that compares numbers can only have been stored with its feature gate on.
	return scheduling.TolerationsTolerateTaint(logr.Discard(), tolerations, taint, true)
}

// ClaimName returns the name of the claim that one of a Pod's volumes mounts, or "" if it mounts none.
func ClaimName(pod *corev1.Pod, volume *corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return pod.Name + "-" + volume.Name
	default:
		return ""
	}
}

package kubelet

import (
	"context"
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/podstatus"
)

const (
	deadlineReason  = "DeadlineExceeded"
	deadlineMessage = "Pod was active on the node longer than the specified deadline"
)

// seconds converts a number from an object, which may be too large for a Duration.
func seconds(count int64) time.Duration {
	return time.Duration(min(max(count, 0), math.MaxInt32)) * time.Second
}

// collect deletes a Pod whose Node does not exist. One that has never started first gives its Node time to be created.
func (k *kubelet) collect(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	const patience = 40 * time.Second
	if pod.Status.StartTime == nil && pod.DeletionTimestamp == nil {
		if wait := k.waits.remaining(pod, "node", pod.Spec.NodeName, patience); wait > 0 {
			return wait, nil
		}
	}
	err := k.edit(ctx, pod, func(pod *corev1.Pod) {
		markDisrupted(pod, "DeletionByPodGC", "PodGC: node no longer exists")
		pod.Status.Phase = corev1.PodFailed
	})
	if err != nil {
		return 0, err
	}
	return 0, k.remove(ctx, pod)
}

// toleration returns how much longer a Pod may stay on its Node, if the Node's NoExecute taints limit that.
func (k *kubelet) toleration(pod *corev1.Pod, node *corev1.Node) (left time.Duration, limited bool) {
	var limit time.Duration
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		if allowed, forever := toleratedFor(pod, &taint); !forever && (!limited || allowed < limit) {
			limit, limited = allowed, true
		}
	}
	// Without a limit, this resets the stopwatch.
	return k.waits.remaining(pod, "taint", "", limit), limited
}

func toleratedFor(pod *corev1.Pod, taint *corev1.Taint) (allowed time.Duration, forever bool) {
	for i, toleration := range pod.Spec.Tolerations {
		switch {
		case !cluster.Tolerates(pod.Spec.Tolerations[i:i+1], taint):
		case toleration.TolerationSeconds == nil:
			return 0, true
		default:
			return seconds(*toleration.TolerationSeconds), false
		}
	}
	return 0, false
}

// evict deletes a Pod. One that has never started waits a second, or else a controller
// that puts its Pods on a tainted Node would replace them as fast as the server can write.
func (k *kubelet) evict(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	if pod.Status.StartTime == nil {
		if wait := k.waits.remaining(pod, "eviction", "", time.Second); wait > 0 {
			return wait, nil
		}
	}
	err := k.edit(ctx, pod, func(pod *corev1.Pod) {
		markDisrupted(pod, "DeletionByTaintManager", "Taint manager: deleting due to NoExecute taint")
	})
	if err != nil {
		return 0, err
	}
	k.Reporter("taint-eviction-controller").Normal(pod, "TaintManagerEviction", "Marking for deletion Pod %s", cluster.KeyOf(pod))
	return 0, k.writer.Delete(ctx, pod)
}

func markDisrupted(pod *corev1.Pod, reason, message string) {
	cluster.SetCondition(pod, corev1.DisruptionTarget, true, reason, message)
}

// markUnreachable is all that becomes of a Pod while its Node is not ready.
func markUnreachable(pod *corev1.Pod) {
	if podstatus.IsReady(pod) {
		cluster.SetCondition(pod, corev1.PodReady, false, "", "")
	}
}

// timeToDeadline returns how much longer a Pod may be active, if it has a deadline and has started.
func timeToDeadline(pod *corev1.Pod) (left time.Duration, limited bool) {
	if pod.Spec.ActiveDeadlineSeconds == nil || pod.Status.StartTime == nil {
		return 0, false
	}
	return time.Until(pod.Status.StartTime.Add(seconds(*pod.Spec.ActiveDeadlineSeconds))), true
}

func exceedDeadline(pod *corev1.Pod) {
	end(pod, killedCode)
	pod.Status.Reason, pod.Status.Message = deadlineReason, deadlineMessage
}

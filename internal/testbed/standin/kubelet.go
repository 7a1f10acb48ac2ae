package standin

import (
	"context"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/simulated"
)

// Kubelet stands in for the kubelets of all Nodes until the context ends. A Pod that has a Node gets the outcome
// that its annotation coracle.dev/simulate names, with no delay, in one write. There are no heartbeats and no Events.
func Kubelet(ctx context.Context, config *rest.Config) error {
	client, err := newClient(config)
	if err != nil {
		return err
	}
	k := &kubelet{client: client}
	return follow(ctx, client, "pods", fields.OneTermNotEqualSelector("spec.nodeName", ""), &corev1.Pod{}, k.reconcile)
}

type kubelet struct {
	client *kubernetes.Clientset
	// addresses counts those that Pods have been given.
	addresses atomic.Int64
}

func (k *kubelet) reconcile(ctx context.Context, pod *corev1.Pod) error {
	pods := k.client.CoreV1().Pods(pod.Namespace)
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		if pod.DeletionTimestamp == nil || *pod.DeletionGracePeriodSeconds == 0 {
			return nil
		}
		now := metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
		return pods.Delete(ctx, pod.Name, now)
	}
	next := pod.DeepCopy()
	setStatus(next, containerStateOf(pod))
	if pod.Status.PodIP == "" {
		next.Status.PodIP = simulated.Pods.Address(int(k.addresses.Add(1))%simulated.RangeSize, false).String()
	}
	if equality.Semantic.DeepEqual(pod.Status, next.Status) {
		return nil
	}
	_, err := pods.UpdateStatus(ctx, next, metav1.UpdateOptions{})
	return err
}

// containerState is the state of all of a Pod's containers, and the phase that follows from it.
type containerState struct {
	phase corev1.PodPhase
	ready bool
	// reason is why a container waits or has ended, and is empty for one that runs.
	reason   string
	exitCode int32
}

func containerStateOf(pod *corev1.Pod) containerState {
	outcome, policy := pod.Annotations[simulated.OutcomeAnnotation], pod.Spec.RestartPolicy
	if outcome == "" && policy != corev1.RestartPolicyAlways {
		outcome = "succeed"
	}
	// As in the simulation, a Pod with no controller ends if it is told to, whatever its restart policy.
	if metav1.GetControllerOf(pod) == nil && (outcome == "succeed" || outcome == "fail") {
		policy = corev1.RestartPolicyNever
	}
	fails := outcome == "fail" || outcome == "crash"
	switch {
	case pod.DeletionTimestamp != nil && policy == corev1.RestartPolicyAlways && isRunning(pod):
		return containerState{phase: corev1.PodSucceeded, reason: "Completed"}
	case pod.DeletionTimestamp != nil:
		const afterSIGTERM = 143
		return containerState{phase: corev1.PodFailed, reason: "Error", exitCode: afterSIGTERM}
	case outcome == "pending":
		return containerState{phase: corev1.PodPending, reason: "ContainerCreating"}
	case outcome == "pull-error":
		return containerState{phase: corev1.PodPending, reason: "ImagePullBackOff"}
	case outcome == "succeed" && policy != corev1.RestartPolicyAlways:
		return containerState{phase: corev1.PodSucceeded, reason: "Completed"}
	case fails && policy == corev1.RestartPolicyNever:
		return containerState{phase: corev1.PodFailed, reason: "Error", exitCode: 1}
	case fails || outcome == "succeed":
		return containerState{phase: corev1.PodRunning, reason: "CrashLoopBackOff"}
	}
	return containerState{phase: corev1.PodRunning, ready: outcome != "unready"}
}

func isRunning(pod *corev1.Pod) bool {
	return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Running != nil
}

func setStatus(pod *corev1.Pod, state containerState) {
	status := &pod.Status
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	status.Phase = state.phase
	var current corev1.ContainerState
	switch {
	case state.phase == corev1.PodSucceeded || state.phase == corev1.PodFailed:
		current.Terminated = &corev1.ContainerStateTerminated{
			Reason: state.reason, ExitCode: state.exitCode, StartedAt: *status.StartTime, FinishedAt: metav1.Now(),
		}
	case state.reason != "":
		current.Waiting = &corev1.ContainerStateWaiting{Reason: state.reason}
	default:
		current.Running = &corev1.ContainerStateRunning{StartedAt: *status.StartTime}
	}
	status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: current, Ready: state.ready,
		})
	}
	setCondition(status, corev1.PodScheduled, true)
	setCondition(status, corev1.PodInitialized, true)
	setCondition(status, corev1.ContainersReady, state.ready)
	setCondition(status, corev1.PodReady, state.ready && gatesAreOpen(pod))
}

func gatesAreOpen(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
		return !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		})
	})
}

func setCondition(status *corev1.PodStatus, name corev1.PodConditionType, holds bool) {
	condition := corev1.PodCondition{Type: name, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if holds {
		condition.Status = corev1.ConditionTrue
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == name })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
	} else if status.Conditions[i].Status != condition.Status {
		status.Conditions[i] = condition
	}
}

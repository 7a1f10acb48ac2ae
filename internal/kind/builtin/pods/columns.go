package pods

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func podColumns() []define.Column[corev1.Pod] {
	return define.WithNameAndAge(
		define.TextColumn("Ready", podReadiness),
		define.TextColumn("Status", podStatus),
		define.TextColumn("Restarts", podRestarts),
		define.TextColumn("IP", func(pod *corev1.Pod) string { return define.OrNone(pod.Status.PodIP) }).Wide(),
		define.TextColumn("Node", func(pod *corev1.Pod) string { return define.OrNone(pod.Spec.NodeName) }).Wide(),
		define.TextColumn("Nominated Node", func(pod *corev1.Pod) string {
			return define.OrNone(pod.Status.NominatedNodeName)
		}).Wide(),
		define.TextColumn("Readiness Gates", func(pod *corev1.Pod) string {
			if len(pod.Spec.ReadinessGates) == 0 {
				return define.None
			}
			open := countWhere(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
				return podCondition(pod, gate.ConditionType).Status == corev1.ConditionTrue
			})
			return fmt.Sprintf("%d/%d", open, len(pod.Spec.ReadinessGates))
		}).Wide(),
	)
}

// ContainerColumns are the wide columns of every kind that has a template.
func ContainerColumns[T any](specOf func(*T) *corev1.PodSpec) []define.Column[T] {
	return []define.Column[T]{
		define.TextColumn("Containers", func(obj *T) string {
			return define.JoinFunc(specOf(obj).Containers, func(c corev1.Container) string { return c.Name })
		}).Wide(),
		define.TextColumn("Images", func(obj *T) string {
			return define.JoinFunc(specOf(obj).Containers, func(c corev1.Container) string { return c.Image })
		}).Wide(),
	}
}

func countWhere[T any](items []T, holds func(T) bool) int {
	return len(slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !holds(item) }))
}

func podCondition(pod *corev1.Pod, of corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == of {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func isSidecar(container corev1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func podReadiness(pod *corev1.Pod) string {
	ready := countWhere(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses),
		func(status corev1.ContainerStatus) bool {
			return status.Ready && status.State.Running != nil
		})
	return fmt.Sprintf("%d/%d", ready, len(pod.Spec.Containers)+countWhere(pod.Spec.InitContainers, isSidecar))
}

func podStatus(pod *corev1.Pod) string {
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	if pod.DeletionTimestamp != nil && !ended {
		return "Terminating"
	}
	if podCondition(pod, corev1.PodScheduled).Reason == corev1.PodReasonSchedulingGated {
		return corev1.PodReasonSchedulingGated
	}
	for i, status := range pod.Status.InitContainerStatuses {
		switch reason := stateReason(status.State); {
		case status.State.Terminated != nil && status.State.Terminated.ExitCode == 0,
			status.Started != nil && *status.Started && status.Ready:
		case reason != "" && reason != "PodInitializing":
			return "Init:" + reason
		default:
			return fmt.Sprintf("Init:%d/%d", i, len(pod.Spec.InitContainers))
		}
	}
	for _, status := range pod.Status.ContainerStatuses {
		if reason := stateReason(status.State); reason != "" {
			return reason
		}
	}
	return cmp.Or(pod.Status.Reason, string(pod.Status.Phase))
}

// stateReason tells why a container is not running.
func stateReason(state corev1.ContainerState) string {
	switch ended := state.Terminated; {
	case state.Waiting != nil:
		return state.Waiting.Reason
	case ended == nil:
		return ""
	case ended.Signal != 0:
		return cmp.Or(ended.Reason, fmt.Sprint("Signal:", ended.Signal))
	default:
		return cmp.Or(ended.Reason, fmt.Sprint("ExitCode:", ended.ExitCode))
	}
}

func podRestarts(pod *corev1.Pod) string {
	var restarts int32
	var last metav1.Time
	for _, status := range pod.Status.ContainerStatuses {
		restarts += status.RestartCount
		if ended := status.LastTerminationState.Terminated; ended != nil && last.Before(&ended.FinishedAt) {
			last = ended.FinishedAt
		}
	}
	if restarts == 0 || last.IsZero() {
		return fmt.Sprint(restarts)
	}
	return fmt.Sprintf("%d (%s ago)", restarts, define.Age(last))
}

package pods

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/podstatus"
)

func podColumns() []define.Column[corev1.Pod] {
	return define.WithNameAndAge(
		define.TextColumn("Ready", func(pod *corev1.Pod) string {
			s := summarize(pod)
			return fmt.Sprintf("%d/%d", s.ready, s.total)
		}),
		define.TextColumn("Status", func(pod *corev1.Pod) string { return summarize(pod).status }),
		define.TimedColumn("Restarts", func(pod *corev1.Pod) any { return summarize(pod).restarts.cell() }),
		define.TextColumn("IP", func(pod *corev1.Pod) string { return define.OrNone(pod.Status.PodIP) }).Wide(),
		define.TextColumn("Node", func(pod *corev1.Pod) string { return define.OrNone(pod.Spec.NodeName) }).Wide(),
		define.TextColumn("Nominated Node", func(pod *corev1.Pod) string {
			return define.OrNone(pod.Status.NominatedNodeName)
		}).Wide(),
		define.TextColumn("Readiness Gates", openReadinessGates).Wide(),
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

func hasTrueCondition(pod *corev1.Pod, of corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == of && condition.Status == corev1.ConditionTrue
	})
}

// rowConditions marks the row of a Pod that has ended, which a client may show differently.
func rowConditions(pod *corev1.Pod) []metav1.TableRowCondition {
	if !podstatus.HasEnded(pod) {
		return nil
	}
	message := "The pod failed."
	if pod.Status.Phase == corev1.PodSucceeded {
		message = "The pod has completed successfully."
	}
	return []metav1.TableRowCondition{
		{Type: metav1.RowCompleted, Status: metav1.ConditionTrue, Reason: string(pod.Status.Phase), Message: message},
	}
}

func openReadinessGates(pod *corev1.Pod) string {
	if len(pod.Spec.ReadinessGates) == 0 {
		return define.None
	}
	isTrue := map[corev1.PodConditionType]bool{}
	for _, condition := range slices.Backward(pod.Status.Conditions) { // The first of a type counts.
		isTrue[condition.Type] = condition.Status == corev1.ConditionTrue
	}
	open := 0
	for _, gate := range pod.Spec.ReadinessGates {
		if isTrue[gate.ConditionType] {
			open++
		}
	}
	return fmt.Sprintf("%d/%d", open, len(pod.Spec.ReadinessGates))
}

// summary is what the Table of Pods makes of the statuses of a Pod's containers.
type summary struct {
	ready, total int
	status       string
	restarts     restarts
}

// restarts adds up the restarts of containers.
type restarts struct {
	count int
	last  metav1.Time
}

func (r *restarts) add(status *corev1.ContainerStatus) {
	r.count += int(status.RestartCount)
	if ended := status.LastTerminationState.Terminated; ended != nil && r.last.Before(&ended.FinishedAt) {
		r.last = ended.FinishedAt
	}
}

func (r restarts) cell() any {
	if r.count == 0 || r.last.IsZero() {
		return strconv.Itoa(r.count)
	}
	return kind.Age{Before: strconv.Itoa(r.count) + " (", Since: r.last, After: " ago)"}
}

func summarize(pod *corev1.Pod) summary {
	s := summary{total: len(pod.Spec.Containers), status: cmp.Or(pod.Status.Reason, string(pod.Status.Phase))}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonSchedulingGated {
			s.status = corev1.PodReasonSchedulingGated
		}
	}
	// Once a Pod is initialized, the restarts of the init containers that have ended no longer count.
	if ofSidecars, done := s.addInitContainers(pod); done || hasTrueCondition(pod, corev1.PodInitialized) {
		s.restarts = ofSidecars
		s.addContainers(pod)
	}
	switch {
	case pod.DeletionTimestamp == nil:
	case pod.Status.Reason == "NodeLost":
		s.status = "Unknown"
	case !podstatus.HasEnded(pod):
		s.status = "Terminating"
	}
	return s
}

// addInitContainers goes as far as the first init container that the Pod waits for, and reports whether there is none.
func (s *summary) addInitContainers(pod *corev1.Pod) (ofSidecars restarts, done bool) {
	sidecars := map[string]bool{}
	for i := range pod.Spec.InitContainers {
		if container := &pod.Spec.InitContainers[i]; isSidecar(container) {
			sidecars[container.Name] = true
			s.total++
		}
	}
	for i := range pod.Status.InitContainerStatuses {
		status := &pod.Status.InitContainerStatuses[i]
		s.restarts.add(status)
		if sidecars[status.Name] {
			ofSidecars.add(status)
		}
		switch ended, waiting := status.State.Terminated, status.State.Waiting; {
		case ended != nil && ended.ExitCode == 0:
			continue
		case sidecars[status.Name] && ptr.Deref(status.Started, false):
			if status.Ready {
				s.ready++
			}
			continue
		case ended != nil:
			s.status = "Init:" + terminationReason(ended)
		case waiting != nil && waiting.Reason != "" && waiting.Reason != "PodInitializing":
			s.status = "Init:" + waiting.Reason
		default:
			s.status = fmt.Sprintf("Init:%d/%d", i, len(pod.Spec.InitContainers))
		}
		return ofSidecars, false
	}
	return ofSidecars, true
}

// addContainers takes the status from the first container that is not running.
func (s *summary) addContainers(pod *corev1.Pod) {
	running := false
	for _, status := range slices.Backward(pod.Status.ContainerStatuses) {
		s.restarts.add(&status)
		switch ended, waiting := status.State.Terminated, status.State.Waiting; {
		case waiting != nil && waiting.Reason != "":
			s.status = waiting.Reason
		case ended != nil:
			s.status = terminationReason(ended)
		case status.Ready && status.State.Running != nil:
			running = true
			s.ready++
		}
	}
	// That one container has completed does not mean that the Pod has.
	if s.status == "Completed" && running {
		s.status = "NotReady"
		if hasTrueCondition(pod, corev1.PodReady) {
			s.status = "Running"
		}
	}
}

func terminationReason(ended *corev1.ContainerStateTerminated) string {
	switch {
	case ended.Reason != "":
		return ended.Reason
	case ended.Signal != 0:
		return fmt.Sprint("Signal:", ended.Signal)
	default:
		return fmt.Sprint("ExitCode:", ended.ExitCode)
	}
}

package kubelet

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
	"github.com/coracle/coracle/internal/controller/simulate/outcome"
	"github.com/coracle/coracle/internal/podstatus"
)

// stage is how far a Pod has come. The order counts: from running on, its containers have started.
type stage int

const (
	// unchanged leaves the Pod as it is.
	unchanged stage = iota
	creating
	misconfigured
	unpulled
	initializing
	running
	crashing
	ended
)

// The exit codes of containers.
const (
	failureCode = 1
	// killedCode is that of a process which SIGTERM has ended.
	killedCode = 143
)

// state is what a Pod's status is to show.
type state struct {
	stage stage
	// message says what holds the Pod up.
	message string
	// ready and probeFails are for a Pod that is running. With neither, it has yet to become ready.
	ready, probeFails bool
	exitCode          int32
	// restart counts one more restart of a Pod that is crashing.
	restart bool
}

// stateOf returns the state in which a fate leaves a Pod.
func stateOf(pod *corev1.Pod, fate outcome.Fate) state {
	policy := pod.Spec.RestartPolicy
	// A controller would replace a Pod that ends with another that does, without end. On a cluster, the container is
	// restarted instead. A Pod with no controller can do as it is told.
	controlled := metav1.GetControllerOfNoCopy(pod) != nil
	exit := func(code int32, restarted bool) state {
		if restarted {
			return state{stage: crashing, exitCode: code}
		}
		return state{stage: ended, exitCode: code}
	}
	switch fate {
	case outcome.Succeed:
		return exit(0, controlled && policy == corev1.RestartPolicyAlways)
	case outcome.Fail:
		return exit(failureCode, controlled && policy != corev1.RestartPolicyNever)
	case outcome.Crash:
		return exit(failureCode, policy != corev1.RestartPolicyNever)
	case outcome.Unready:
		return state{stage: running, probeFails: true}
	case outcome.PullError:
		return state{stage: unpulled}
	case outcome.Pending:
		return state{stage: creating}
	default:
		return state{stage: running, ready: true}
	}
}

// stateBefore returns the state of a new Pod during the delay of its fate.
func stateBefore(pod *corev1.Pod, fate outcome.Fate) state {
	switch {
	case fate == outcome.PullError || fate == outcome.Pending:
		return state{stage: creating}
	case fate == outcome.Ready && len(pod.Spec.InitContainers) > 0:
		return state{stage: initializing}
	default:
		return state{stage: running, ready: fate != outcome.Ready}
	}
}

// placement has the addresses to give a Pod that has none.
type placement struct{ hostAddresses, addresses []string }

// show sets a Pod's status. It keeps the times of all that does not change.
func (s state) show(pod *corev1.Pod, place placement) {
	status := &pod.Status
	status.ObservedGeneration = pod.Generation
	if status.StartTime == nil {
		status.StartTime = new(cluster.Now())
	}
	if status.HostIP == "" && len(place.hostAddresses) > 0 {
		status.HostIP = place.hostAddresses[0]
		for _, address := range place.hostAddresses {
			status.HostIPs = append(status.HostIPs, corev1.HostIP{IP: address})
		}
	}
	if status.PodIP == "" && len(place.addresses) > 0 {
		status.PodIP = place.addresses[0]
		for _, address := range place.addresses {
			status.PodIPs = append(status.PodIPs, corev1.PodIP{IP: address})
		}
	}
	switch {
	case s.stage == ended:
		status.Phase = phaseAfter(s.exitCode)
	case s.stage >= running:
		status.Phase = corev1.PodRunning
	}
	s.showContainers(pod)
	showConditions(pod, s.stage != creating && s.stage != ended)
}

func phaseAfter(exitCode int32) corev1.PodPhase {
	if exitCode == 0 {
		return corev1.PodSucceeded
	}
	return corev1.PodFailed
}

// stop ends a deleted Pod. A server that is told to stop exits cleanly, while a task has been cut short.
func stop(pod *corev1.Pod) {
	_, looping := crashLoop(pod)
	if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && pod.Status.Phase == corev1.PodRunning && !looping {
		end(pod, 0)
	} else {
		end(pod, killedCode)
	}
}

// end terminates the containers of a Pod that have been started, or are waiting to be.
func end(pod *corev1.Pod, exitCode int32) {
	status := &pod.Status
	status.Phase, status.ObservedGeneration = phaseAfter(exitCode), pod.Generation
	for _, statuses := range [][]corev1.ContainerStatus{
		status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses,
	} {
		for i := range statuses {
			terminateContainer(pod, &statuses[i], exitCode)
		}
	}
	showConditions(pod, false)
}

// showConditions derives a Pod's conditions from its phase and its containers.
func showConditions(pod *corev1.Pod, hasSandbox bool) {
	const usualConditions = 5
	status := &pod.Status
	status.Conditions = slices.Grow(status.Conditions, max(usualConditions-len(status.Conditions), 0))
	cluster.SetCondition(pod, corev1.PodReadyToStartContainers, hasSandbox, "", "")

	incomplete := namesOf(status.InitContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready })
	switch {
	case status.Phase == corev1.PodSucceeded:
		cluster.SetCondition(pod, corev1.PodInitialized, true, "PodCompleted", "")
	case status.Phase == corev1.PodPending && len(incomplete) > 0:
		message := fmt.Sprintf("containers with incomplete status: %v", incomplete)
		cluster.SetCondition(pod, corev1.PodInitialized, false, "ContainersNotInitialized", message)
	default:
		cluster.SetCondition(pod, corev1.PodInitialized, true, "", "")
	}

	var reason, message string
	unready := namesOf(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready })
	switch {
	case status.Phase == corev1.PodSucceeded:
		reason = "PodCompleted"
	case status.Phase == corev1.PodFailed:
		reason = "PodFailed"
	case len(unready) > 0:
		reason, message = "ContainersNotReady", fmt.Sprintf("containers with unready status: %v", unready)
	}
	if gate := closedGate(pod); reason == "" && gate != "" {
		cluster.SetCondition(pod, corev1.PodReady, false, "ReadinessGatesNotReady", fmt.Sprintf("the readiness gate %q is not true", gate))
	} else {
		cluster.SetCondition(pod, corev1.PodReady, reason == "", reason, message)
	}
	cluster.SetCondition(pod, corev1.ContainersReady, reason == "", reason, message)
	cluster.SetCondition(pod, corev1.PodScheduled, true, "", "")
}

func namesOf(statuses []corev1.ContainerStatus, wanted func(corev1.ContainerStatus) bool) (names []string) {
	for _, status := range statuses {
		if wanted(status) {
			names = append(names, status.Name)
		}
	}
	return names
}

// closedGate returns the first of a Pod's readiness gates whose condition is not true.
func closedGate(pod *corev1.Pod) corev1.PodConditionType {
	i := slices.IndexFunc(pod.Spec.ReadinessGates, func(gate corev1.PodReadinessGate) bool {
		condition := podstatus.Condition(pod, gate.ConditionType)
		return condition == nil || condition.Status != corev1.ConditionTrue
	})
	if i < 0 {
		return ""
	}
	return pod.Spec.ReadinessGates[i].ConditionType
}

package kubelet

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/controller/simulate/cluster"
)

const (
	runtimeName     = "simulated"
	crashLoopReason = "CrashLoopBackOff"
)

// crashLoop returns how often a Pod's containers have been restarted, and whether they are waiting for the next time.
func crashLoop(pod *corev1.Pod) (restarts int32, looping bool) {
	if len(pod.Status.ContainerStatuses) == 0 {
		return 0, false
	}
	first := pod.Status.ContainerStatuses[0]
	return first.RestartCount, isLooping(&first)
}

func isLooping(status *corev1.ContainerStatus) bool {
	return status.State.Waiting != nil && status.State.Waiting.Reason == crashLoopReason
}

// statusesOf returns a status for each container, which is the earlier one where there is one.
func statusesOf(containers []corev1.Container, earlier []corev1.ContainerStatus) (statuses []corev1.ContainerStatus) {
	byName := make(map[string]int, len(earlier))
	for i := range earlier {
		byName[earlier[i].Name] = i
	}
	for i := range containers {
		status := corev1.ContainerStatus{Name: containers[i].Name, Image: containers[i].Image}
		if place, known := byName[status.Name]; known {
			status = earlier[place]
		}
		statuses = append(statuses, status)
	}
	return statuses
}

func (s state) showContainers(pod *corev1.Pod) {
	spec, status := &pod.Spec, &pod.Status
	status.InitContainerStatuses = statusesOf(spec.InitContainers, status.InitContainerStatuses)
	status.ContainerStatuses = statusesOf(spec.Containers, status.ContainerStatuses)
	initialized := status.Phase != corev1.PodPending
	for i := range spec.InitContainers {
		container, shown := &spec.InitContainers[i], &status.InitContainerStatuses[i]
		isSidecar := container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
		switch {
		case initialized && isSidecar && s.stage != ended:
			runContainer(pod, container, shown, true)
		case initialized:
			terminateContainer(pod, shown, 0)
			shown.Ready = !isSidecar
		case i == 0 && s.stage != creating:
			s.showContainer(pod, container, shown)
		default:
			waitContainer(shown, "PodInitializing", "")
		}
	}
	for i := range spec.Containers {
		if initialized || len(spec.InitContainers) == 0 {
			s.showContainer(pod, &spec.Containers[i], &status.ContainerStatuses[i])
		} else {
			waitContainer(&status.ContainerStatuses[i], "PodInitializing", "")
		}
	}
	if s.stage < running {
		return
	}
	var debuggers []corev1.Container
	for _, ephemeral := range spec.EphemeralContainers {
		debuggers = append(debuggers, corev1.Container(ephemeral.EphemeralContainerCommon))
	}
	status.EphemeralContainerStatuses = statusesOf(debuggers, status.EphemeralContainerStatuses)
	for i := range debuggers {
		if s.stage == ended {
			terminateContainer(pod, &status.EphemeralContainerStatuses[i], 0)
		} else {
			runContainer(pod, &debuggers[i], &status.EphemeralContainerStatuses[i], false)
		}
	}
}

func (s state) showContainer(pod *corev1.Pod, container *corev1.Container, status *corev1.ContainerStatus) {
	switch s.stage {
	case creating, unchanged:
		waitContainer(status, "ContainerCreating", "")
	case misconfigured:
		waitContainer(status, "CreateContainerConfigError", s.message)
	case unpulled:
		waitContainer(status, "ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", container.Image))
	case initializing, running:
		runContainer(pod, container, status, s.ready)
	case crashing:
		if s.restart || !isLooping(status) {
			status.Image = container.Image
			restartContainer(pod, status, s.exitCode)
			message := fmt.Sprintf("back-off %v restarting failed container=%s", cluster.Backoff(status.RestartCount), container.Name)
			waitContainer(status, crashLoopReason, message)
		}
	case ended:
		terminateContainer(pod, status, s.exitCode)
	}
}

func waitContainer(status *corev1.ContainerStatus, reason, message string) {
	status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	status.Ready, status.Started = false, new(false)
}

func runContainer(pod *corev1.Pod, container *corev1.Container, status *corev1.ContainerStatus, ready bool) {
	if status.State.Running != nil && status.Image != container.Image {
		restartContainer(pod, status, 0)
	}
	if status.State.Running == nil {
		status.Image = container.Image
		identify(pod, status)
		status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: cluster.Now()}}
	}
	status.Ready, status.Started = ready, new(true)
	// A resize takes effect at once.
	if resources := container.Resources; len(resources.Requests)+len(resources.Limits) > 0 {
		status.AllocatedResources = resources.Requests
		status.Resources = &corev1.ResourceRequirements{Requests: resources.Requests, Limits: resources.Limits}
	}
}

func restartContainer(pod *corev1.Pod, status *corev1.ContainerStatus, exitCode int32) {
	terminateContainer(pod, status, exitCode)
	status.LastTerminationState, status.State = status.State, corev1.ContainerState{}
	status.RestartCount++
}

func terminateContainer(pod *corev1.Pod, status *corev1.ContainerStatus, exitCode int32) {
	if status.State.Terminated != nil {
		return
	}
	identify(pod, status)
	terminated := &corev1.ContainerStateTerminated{
		ExitCode: exitCode, Reason: "Completed", StartedAt: cluster.Now(), FinishedAt: cluster.Now(), ContainerID: status.ContainerID,
	}
	if exitCode != 0 {
		terminated.Reason = "Error"
	}
	if status.State.Running != nil {
		terminated.StartedAt = status.State.Running.StartedAt
	}
	status.State = corev1.ContainerState{Terminated: terminated}
	status.Ready, status.Started = false, new(false)
}

// identify gives one run of a container its ID.
func identify(pod *corev1.Pod, status *corev1.ContainerStatus) {
	sum := sha256.Sum256(fmt.Append(nil, pod.UID, status.Name, status.RestartCount))
	status.ContainerID, status.ImageID = fmt.Sprintf("%s://%x", runtimeName, sum[:8]), status.Image
}

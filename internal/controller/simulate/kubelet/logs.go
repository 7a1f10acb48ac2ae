package kubelet

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Log returns the log of a container, which is one line that says that nothing ran.
// It is empty for a Pod that is on no Node.
func Log(pod *corev1.Pod, options *corev1.PodLogOptions) (string, error) {
	name, err := containerToLog(pod, options.Container)
	if err != nil || pod.Spec.NodeName == "" {
		return "", err
	}
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses, pod.Status.EphemeralContainerStatuses)
	var status corev1.ContainerStatus
	if i := slices.IndexFunc(statuses, func(status corev1.ContainerStatus) bool { return status.Name == name }); i >= 0 {
		status = statuses[i]
	}
	shown := status.State
	if options.Previous || isLooping(&status) {
		shown = status.LastTerminationState
	}
	line := fmt.Sprintf("Coracle simulates container %q (image %q), and runs nothing.", name, status.Image)
	var at time.Time
	switch {
	case shown.Running != nil:
		at = shown.Running.StartedAt.Time
	case shown.Terminated != nil:
		at = shown.Terminated.FinishedAt.Time
		line += fmt.Sprintf(" It exited with code %d.", shown.Terminated.ExitCode)
	case options.Previous:
		return "", apierrors.NewBadRequest(fmt.Sprintf("previous terminated container %q in pod %q not found", name, pod.Name))
	default:
		reason := "ContainerCreating"
		if shown.Waiting != nil {
			reason = shown.Waiting.Reason
		}
		return "", apierrors.NewBadRequest(fmt.Sprintf("container %q in pod %q is waiting to start: %s", name, pod.Name, reason))
	}
	return cutLog(line+"\n", at, options), nil
}

func containerToLog(pod *corev1.Pod, asked string) (string, error) {
	var names []string
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		names = append(names, container.Name)
	}
	for _, container := range pod.Spec.EphemeralContainers {
		names = append(names, container.Name)
	}
	switch {
	case asked == "" && len(pod.Spec.Containers) == 1:
		return pod.Spec.Containers[0].Name, nil
	case asked == "":
		return "", apierrors.NewBadRequest(fmt.Sprintf("a container name must be specified for pod %s, choose one of: %v", pod.Name, names))
	case !slices.Contains(names, asked):
		return "", apierrors.NewBadRequest(fmt.Sprintf("container %q is not valid for pod %s", asked, pod.Name))
	}
	return asked, nil
}

// cutLog returns as much of a line that was written at a given time as the options ask for.
func cutLog(line string, at time.Time, options *corev1.PodLogOptions) string {
	switch {
	case options.TailLines != nil && *options.TailLines == 0,
		options.SinceTime != nil && at.Before(options.SinceTime.Time),
		options.SinceSeconds != nil && time.Since(at) > seconds(*options.SinceSeconds):
		return ""
	case options.Timestamps:
		line = at.UTC().Format(time.RFC3339Nano) + " " + line
	}
	if limit := options.LimitBytes; limit != nil && *limit > 0 && *limit < int64(len(line)) {
		return line[:*limit]
	}
	return line
}

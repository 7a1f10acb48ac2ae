package pods

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// restartRule reports whether the container of a given name starts again after an exit.
type restartRule func(name string, exitCode int32) bool

// validateContainerStatuses checks the statuses of all three sorts of container. The Checker is at the status.
func validateContainerStatuses(check *define.Checker, pod, old *corev1.Pod) {
	status, spec := &pod.Status, &pod.Spec
	validateList := func(name string, statuses, was []corev1.ContainerStatus, restarts restartRule) {
		validateRestarts(check.At(name), statuses, was, restarts)
		for i := range statuses {
			validateContainerStatus(check.At(name).Index(i), &statuses[i], spec)
		}
	}
	regular, init, all := containersByName(spec.Containers), containersByName(spec.InitContainers), canRestartAll(spec)

	validateList("containerStatuses", status.ContainerStatuses, old.Status.ContainerStatuses,
		func(name string, exitCode int32) bool { return all || restartsAfter(exitCode, regular[name], spec) })
	validateAllocatedResources(check.At("containerStatuses"), status.ContainerStatuses, regular, status)

	validateList("initContainerStatuses", status.InitContainerStatuses, old.Status.InitContainerStatuses,
		func(name string, exitCode int32) bool {
			// Kubernetes 1.34 goes by an init container's own policy only if that makes it a sidecar.
			container := init[name]
			heedsOwn := container != nil && (isSidecar(container) || check.API.Since(35))
			return all || restartsAfter(exitCode, nil, spec) || (heedsOwn && restartsAfter(exitCode, container, spec))
		})
	validateAllocatedResources(check.At("initContainerStatuses"), status.InitContainerStatuses, init, status)

	validateList("ephemeralContainerStatuses", status.EphemeralContainerStatuses, old.Status.EphemeralContainerStatuses,
		func(string, int32) bool { return false })
	for i := range status.EphemeralContainerStatuses {
		forbid(check.At("ephemeralContainerStatuses").Index(i), "an ephemeral container has no resources",
			member{"allocatedResourcesStatus", len(status.EphemeralContainerStatuses[i].AllocatedResourcesStatus) > 0})
	}
}

// canRestartAll reports whether some container's exit restarts all of them, whatever their policies.
func canRestartAll(spec *corev1.PodSpec) bool {
	for container := range Containers(spec) {
		for _, rule := range container.RestartPolicyRules {
			if rule.Action == corev1.ContainerRestartRuleActionRestartAllContainers {
				return true
			}
		}
	}
	return false
}

// validateRestarts refuses that a container leaves the terminated state, unless its policy restarts it.
func validateRestarts(check *define.Checker, statuses, old []corev1.ContainerStatus, restarts restartRule) {
	alive := map[string]bool{}
	for i := range statuses {
		if statuses[i].State.Terminated == nil {
			alive[statuses[i].Name] = true
		}
	}
	for i := range old {
		name, ended := old[i].Name, old[i].State.Terminated
		if ended != nil && alive[name] && !restarts(name, ended.ExitCode) {
			check.Index(i).At("state").Forbidden("may not be transitioned to non-terminated state")
		}
	}
}

// restartsAfter reports whether a container, which may be nil, starts again after an exit.
func restartsAfter(exitCode int32, container *corev1.Container, spec *corev1.PodSpec) bool {
	policy := spec.RestartPolicy
	if container != nil && container.RestartPolicy != nil {
		for _, rule := range container.RestartPolicyRules {
			codes := rule.ExitCodes
			if codes != nil &&
				slices.Contains(codes.Values, exitCode) == (codes.Operator == corev1.ContainerRestartRuleOnExitCodesOpIn) {
				return true
			}
		}
		policy = corev1.RestartPolicy(*container.RestartPolicy)
	}
	return policy == corev1.RestartPolicyAlways || (policy == corev1.RestartPolicyOnFailure && exitCode != 0)
}

func validateContainerStatus(check *define.Checker, status *corev1.ContainerStatus, spec *corev1.PodSpec) {
	const longestImageRef = 256
	for i, mount := range status.VolumeMounts {
		if mount.VolumeStatus == nil || mount.VolumeStatus.Image == nil {
			continue
		}
		at := check.At("volumeMounts").Index(i).At("volumeStatus", "image", "imageRef")
		ref := mount.VolumeStatus.Image.ImageRef
		at.NotEmpty(ref)
		at.MaxBytes(ref, longestImageRef)
	}
	if status.User == nil || status.User.Linux == nil {
		return
	}
	check, user := check.At("user", "linux"), status.User.Linux
	if isWindows(spec) {
		check.Forbidden(notOnWindows)
		return
	}
	validateID(check, "uid", &user.UID)
	validateID(check, "gid", &user.GID)
	validateGroups(check, user.SupplementalGroups)
}

// validateAllocatedResources checks the health that is reported for the devices of each container.
func validateAllocatedResources(
	check *define.Checker, statuses []corev1.ContainerStatus,
	containers map[string]*corev1.Container, pod *corev1.PodStatus,
) {
	var held map[holding]bool
	for i := range statuses {
		for j, allocated := range statuses[i].AllocatedResourcesStatus {
			if held == nil {
				held = holdingsOf(containers, pod.ExtendedResourceClaimStatus)
			}
			at, container := check.Index(i).At("allocatedResourcesStatus").Index(j), statuses[i].Name
			if containers[container] != nil && !held[holding{container, string(allocated.Name)}] {
				at.At("name").Invalid(allocated.Name,
					"must be one of the container's requests, or one of its claims as claim:NAME or claim:NAME/REQUEST")
			}
			seen := map[corev1.ResourceID]bool{}
			for k, device := range allocated.Resources {
				define.OneOf(at.At("resources").Index(k).At("health"), device.Health, corev1.ResourceHealthStatusHealthy,
					corev1.ResourceHealthStatusUnhealthy, corev1.ResourceHealthStatusUnknown)
				define.Unique(at.At("resources").Index(k).At("resourceID"), seen, device.ResourceID)
			}
		}
	}
}

// holding is a resource of a container, by the name that the container's status has for it.
type holding struct {
	container, resource string
}

func holdingsOf(containers map[string]*corev1.Container, extended *corev1.PodExtendedResourceClaimStatus) map[holding]bool {
	held := map[holding]bool{}
	for name, container := range containers {
		for requested := range container.Resources.Requests {
			held[holding{name, string(requested)}] = true
		}
		for _, claim := range container.Resources.Claims {
			held[holding{name, strings.TrimSuffix("claim:"+claim.Name+"/"+claim.Request, "/")}] = true
		}
	}
	if extended != nil && len(extended.ResourceClaimName) <= validation.DNS1123SubdomainMaxLength {
		for _, mapping := range extended.RequestMappings {
			held[holding{mapping.ContainerName, "claim:" + extended.ResourceClaimName + "/" + mapping.RequestName}] = true
		}
	}
	return held
}

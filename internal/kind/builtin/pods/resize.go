package pods

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// prepareResize keeps only the changes to resources. It leaves containers that have been added, removed or renamed
// as they are, for validation to refuse.
func prepareResize(pod, old *corev1.Pod, resizesPod bool) {
	wanted := pod.Spec
	if len(wanted.Containers) != len(old.Spec.Containers) || len(wanted.InitContainers) != len(old.Spec.InitContainers) {
		return
	}
	keepMetadataAndStatus(pod, old)
	pod.Spec = *old.Spec.DeepCopy()
	pod.Spec.Containers = resized(pod.Spec.Containers, wanted.Containers)
	pod.Spec.InitContainers = resized(pod.Spec.InitContainers, wanted.InitContainers)
	if resizesPod {
		pod.Spec.Resources = wanted.Resources
	}
}

func resized(containers, wanted []corev1.Container) []corev1.Container {
	for i := range containers {
		if containers[i].Name != wanted[i].Name {
			return wanted
		}
		containers[i].Resources, containers[i].ResizePolicy = wanted[i].Resources, wanted[i].ResizePolicy
	}
	return containers
}

const podLevelResizeGate = "InPlacePodLevelResourcesVerticalScaling"

func validateResize(_ context.Context, check *define.Checker, pod, old *corev1.Pod) {
	// Only the faults of the Pod itself are ratcheted. That it cannot be resized is not one to tolerate.
	ratcheted, check := check, check.Strict()
	switch {
	case isMirror(old.Annotations):
		forbidForPod(check, "static pods cannot be resized")
		return
	case isWindows(&old.Spec):
		forbidForPod(check, "windows pods cannot be resized")
		return
	case (pod.Spec.Resources != nil || old.Spec.Resources != nil) && !check.API.Enabled(podLevelResizeGate):
		forbidForPod(check, "pods with pod-level resources cannot be resized")
		return
	}
	validatePodAlone(ratcheted, pod)
	check = check.At("spec")
	if qualityOfService(&pod.Spec) != old.Status.QOSClass {
		check.Invalid(old.Status.QOSClass, "Pod QOS Class may not change as a result of resizing")
	}
	if !nodeCanResize(old) {
		check.Forbidden("the Pod runs on a node that does not report its containers' resources, and so cannot resize them")
	}
	if old.Spec.Resources != nil {
		validateResizedResources(check, check.At("resources"), pod.Spec.Resources, old.Spec.Resources)
	}
	regular := validateSameContainers(check.At(regularList), pod.Spec.Containers, old.Spec.Containers)
	init := validateSameContainers(check.At(initList), pod.Spec.InitContainers, old.Spec.InitContainers)
	if regular && init {
		validateResizedContainers(check, &pod.Spec, &old.Spec)
	}
}

// nodeCanResize goes by the first running container: a kubelet that can resize reports its resources.
func nodeCanResize(pod *corev1.Pod) bool {
	statuses := pod.Status.ContainerStatuses
	running := slices.IndexFunc(statuses, func(status corev1.ContainerStatus) bool { return status.State.Running != nil })
	return running < 0 || statuses[running].Resources != nil
}

func validateSameContainers(check *define.Checker, containers, old []corev1.Container) bool {
	if len(containers) != len(old) {
		check.Forbidden("a resize may not add or remove containers")
		return false
	}
	same := true
	for i := range containers {
		if containers[i].Name != old[i].Name {
			check.Index(i).At("name").Forbidden("a resize may not rename or reorder containers")
			same = false
		}
	}
	return same
}

func validateResizedContainers(check *define.Checker, spec, old *corev1.PodSpec) {
	validateResized := func(at place, container, was *corev1.Container) {
		validateResizedResources(check, at.in(check).At("resources"), &container.Resources, &was.Resources)
		if !define.Equal(container.ResizePolicy, was.ResizePolicy) {
			check.Forbidden(onlyCPUAndMemory)
		}
	}
	for i := range spec.Containers {
		validateResized(place{regularList, i}, &spec.Containers[i], &old.Containers[i])
	}
	for i := range spec.InitContainers {
		container, was := &spec.InitContainers[i], &old.InitContainers[i]
		if isSidecar(container) {
			validateResized(place{initList, i}, container, was)
		} else if !define.Equal(container, was) {
			check.Forbidden("of the init containers, only sidecars can be resized")
		}
	}
}

const onlyCPUAndMemory = "only cpu and memory resources are mutable"

// validateResizedResources lets the amounts of cpu and memory change, and nothing else. resources may be nil.
func validateResizedResources(spec, check *define.Checker, resources, old *corev1.ResourceRequirements) {
	if resources == nil {
		resources = &corev1.ResourceRequirements{}
	}
	lacksAny := func(list, was corev1.ResourceList) bool {
		for name := range was {
			if _, kept := list[name]; !kept {
				return true
			}
		}
		return false
	}
	forbid(check, "cannot be removed by a resize",
		member{"requests", lacksAny(resources.Requests, old.Requests)},
		member{"limits", lacksAny(resources.Limits, old.Limits)})
	rest := withoutCPUAndMemory(resources)
	if !check.API.Since(35) {
		rest.Claims = nil // Kubernetes 1.34 compares without the new claims, and so cannot resize a container that has any.
	}
	if !define.Equal(rest, withoutCPUAndMemory(old)) {
		spec.Forbidden(onlyCPUAndMemory)
	}
}

func withoutCPUAndMemory(resources *corev1.ResourceRequirements) *corev1.ResourceRequirements {
	rest := resources.DeepCopy()
	for _, list := range []corev1.ResourceList{rest.Requests, rest.Limits} {
		delete(list, corev1.ResourceCPU)
		delete(list, corev1.ResourceMemory)
	}
	return rest
}

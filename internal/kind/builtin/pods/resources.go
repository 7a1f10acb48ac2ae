package pods

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// canOvercommit reports whether a request for a resource may be lower than its limit.
func canOvercommit(name corev1.ResourceName) bool {
	return define.IsNativeResource(name) && !define.IsHugePages(name)
}

func isCPUOrMemory(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory
}

func requestsOf(container *corev1.Container) corev1.ResourceList { return container.Resources.Requests }

func limitsOf(container *corev1.Container) corev1.ResourceList { return container.Resources.Limits }

// peakOf returns the most of each resource that a Pod's containers have at any one time. It gives the result of
// component-helpers, which takes time in proportion to the init containers times the resources.
func peakOf(spec *corev1.PodSpec, listOf func(*corev1.Container) corev1.ResourceList) corev1.ResourceList {
	plus := func(a, b resource.Quantity) resource.Quantity {
		sum := a.DeepCopy()
		sum.Add(b)
		return sum
	}
	running, sidecars, starting := corev1.ResourceList{}, corev1.ResourceList{}, corev1.ResourceList{}
	for i := range spec.Containers {
		for name, amount := range listOf(&spec.Containers[i]) {
			running[name] = plus(running[name], amount)
		}
	}
	for i := range spec.InitContainers {
		container := &spec.InitContainers[i]
		for name, amount := range listOf(container) {
			// An init container runs beside the sidecars that come before it.
			together := plus(amount, sidecars[name])
			if isSidecar(container) {
				running[name], sidecars[name] = plus(running[name], amount), together
			} else if most, found := starting[name]; !found || together.Cmp(most) > 0 {
				starting[name] = together
			}
		}
	}
	for name, amount := range starting {
		if most, found := running[name]; !found || amount.Cmp(most) > 0 {
			running[name] = amount
		}
	}
	return running
}

// qualityOfService goes by the Pod's own resources if it has them, and otherwise by those of its containers.
func qualityOfService(spec *corev1.PodSpec) corev1.PodQOSClass {
	asksForAny, allExact := false, true
	consider := func(resources *corev1.ResourceRequirements) {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := resources.Requests[name], resources.Limits[name]
			asksForAny = asksForAny || request.Sign() > 0 || limit.Sign() > 0
			allExact = allExact && limit.Sign() > 0 && request.Cmp(limit) == 0
		}
	}
	if spec.Resources != nil {
		consider(spec.Resources)
	} else {
		for container := range Containers(spec) {
			consider(&container.Resources)
		}
	}
	switch {
	case !asksForAny:
		return corev1.PodQOSBestEffort
	case allExact:
		return corev1.PodQOSGuaranteed
	default:
		return corev1.PodQOSBurstable
	}
}

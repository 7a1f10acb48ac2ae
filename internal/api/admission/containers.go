package admission

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
)

// container is one of a Pod's containers, of any role. Changes to it reach the Pod.
type container struct {
	*corev1.Container
	// role is how messages refer to it, and list and index are its place in the Pod's spec.
	role, list string
	index      int
}

// containersOf yields the init containers, the ordinary ones and the ephemeral ones, in that order.
func containersOf(spec *corev1.PodSpec) iter.Seq[container] {
	return func(yield func(container) bool) {
		for i := range spec.InitContainers {
			if !yield(container{&spec.InitContainers[i], "init container", "initContainers", i}) {
				return
			}
		}
		for i := range spec.Containers {
			if !yield(container{&spec.Containers[i], "container", "containers", i}) {
				return
			}
		}
		for i := range spec.EphemeralContainers {
			common := (*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon)
			if !yield(container{common, "ephemeral container", ephemeralContainers, i}) {
				return
			}
		}
	}
}

const ephemeralContainers = "ephemeralContainers"

// sizedContainersOf returns those that can have resources: the ordinary ones, and then the init containers.
func sizedContainersOf(spec *corev1.PodSpec) (sized []container) {
	for _, list := range []string{"containers", "initContainers"} {
		for c := range containersOf(spec) {
			if c.list == list {
				sized = append(sized, c)
			}
		}
	}
	return sized
}

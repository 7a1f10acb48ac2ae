package pods

import (
	"iter"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Containers yields the init containers, and then the containers.
func Containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// The fields of a spec that list containers.
const (
	initList      = "initContainers"
	regularList   = "containers"
	ephemeralList = "ephemeralContainers"
)

// place is where a spec has a container.
type place struct {
	list  string
	index int
}

// in returns the container's Checker, given that of the spec.
func (p place) in(spec *define.Checker) *define.Checker { return spec.At(p.list).Index(p.index) }

// allContainers yields the containers of all three sorts, in the order in which they start.
func allContainers(spec *corev1.PodSpec) iter.Seq2[place, *corev1.Container] {
	return func(yield func(place, *corev1.Container) bool) {
		for i := range spec.InitContainers {
			if !yield(place{initList, i}, &spec.InitContainers[i]) {
				return
			}
		}
		for i := range spec.Containers {
			if !yield(place{regularList, i}, &spec.Containers[i]) {
				return
			}
		}
		for i := range spec.EphemeralContainers {
			if !yield(place{ephemeralList, i}, asContainer(&spec.EphemeralContainers[i])) {
				return
			}
		}
	}
}

func asContainer(container *corev1.EphemeralContainer) *corev1.Container {
	return (*corev1.Container)(&container.EphemeralContainerCommon)
}

// isSidecar reports whether an init container keeps running beside the containers.
func isSidecar(container *corev1.Container) bool {
	return container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

func containersByName(containers []corev1.Container) map[string]*corev1.Container {
	byName := make(map[string]*corev1.Container, len(containers))
	for i := range containers {
		byName[containers[i].Name] = &containers[i]
	}
	return byName
}

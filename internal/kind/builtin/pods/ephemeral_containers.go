package pods

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func prepareEphemeralContainers(pod, old *corev1.Pod) {
	wanted := pod.Spec.EphemeralContainers
	keepMetadataAndStatus(pod, old)
	pod.Spec = *old.Spec.DeepCopy()
	pod.Spec.EphemeralContainers = wanted
}

func validateEphemeralUpdate(_ context.Context, check *define.Checker, pod, old *corev1.Pod) {
	if isMirror(pod.Annotations) {
		forbidForPod(check.Strict(), "a static Pod cannot have ephemeral containers")
		return
	}
	validatePodAlone(check, pod)
	byName := map[string]*corev1.EphemeralContainer{}
	for i, container := range pod.Spec.EphemeralContainers {
		byName[container.Name] = &pod.Spec.EphemeralContainers[i]
	}
	changed := func(was corev1.EphemeralContainer) bool { return !define.Equal(&was, byName[was.Name]) }
	if slices.ContainsFunc(old.Spec.EphemeralContainers, changed) {
		check.At("spec", ephemeralList).Forbidden("existing ephemeral containers may not be changed or removed")
	}
}

// validateEphemeralContainers checks the list, given the names of the Pod's other containers.
func (r *specRules) validateEphemeralContainers(check *define.Checker, others map[string]bool) {
	const why = "cannot be set for an ephemeral container"
	names := map[string]bool{}
	for i := range r.spec.EphemeralContainers {
		at, ephemeral := check.Index(i), &r.spec.EphemeralContainers[i]
		container := asContainer(ephemeral)
		r.validateContainer(at, container)
		if others[container.Name] {
			at.At("name").Duplicate(container.Name)
		} else {
			define.Unique(at.At("name"), names, container.Name)
		}
		if target := ephemeral.TargetContainerName; target != "" && !others[target] {
			check.Add(field.NotFound(at.At("targetContainerName").Path, target))
		}
		resources := container.Resources
		forbid(at, why, probesAndHooksOf(container)...)
		forbid(at, why,
			member{"ports", container.Ports != nil},
			member{"resources", resources.Limits != nil || resources.Requests != nil || resources.Claims != nil},
			member{"resizePolicy", container.ResizePolicy != nil},
			member{"restartPolicy", container.RestartPolicy != nil},
			member{"restartPolicyRules", container.RestartPolicyRules != nil})
		for j, mount := range container.VolumeMounts {
			forbid(at.At("volumeMounts").Index(j), why,
				member{"subPath", mount.SubPath != ""}, member{"subPathExpr", mount.SubPathExpr != ""})
		}
	}
}

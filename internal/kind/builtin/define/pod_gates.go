package define

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/release"
)

// dropGated takes out of a write what a feature gate that is off guards, unless the stored object has the like.
func (c *compiler[T, P]) dropGated(write kind.Write) {
	if spec := podSpecOf(write.Object); spec != nil {
		dropGatedFromPod(c.env.API, spec, podSpecOf(write.Old))
	}
	c.gated.dropUnlessInUse(write)
}

// podSpecOf returns the spec of a Pod or of an object's Pod template, or nil if there is none.
func podSpecOf(obj kind.Object) *corev1.PodSpec {
	switch obj := obj.(type) {
	case *corev1.Pod:
		return &obj.Spec
	case *corev1.PodTemplate:
		return &obj.Template.Spec
	case *corev1.ReplicationController:
		if obj.Spec.Template != nil {
			return &obj.Spec.Template.Spec
		}
	case *appsv1.Deployment:
		return &obj.Spec.Template.Spec
	case *appsv1.ReplicaSet:
		return &obj.Spec.Template.Spec
	case *appsv1.StatefulSet:
		return &obj.Spec.Template.Spec
	case *appsv1.DaemonSet:
		return &obj.Spec.Template.Spec
	case *batchv1.Job:
		return &obj.Spec.Template.Spec
	case *batchv1.CronJob:
		return &obj.Spec.JobTemplate.Spec.Template.Spec
	}
	return nil
}

// dropGatedFromPod covers the two gates that guard more, or less, than a whole field. old may be nil.
func dropGatedFromPod(api release.API, spec, old *corev1.PodSpec) {
	if slices.ContainsFunc(spec.Volumes, isImageVolume) && !api.Enabled("ImageVolume") &&
		(old == nil || !slices.ContainsFunc(old.Volumes, isImageVolume)) {
		dropImageVolumes(spec)
	}
	if gated := ownRestartPolicies(spec); len(gated) > 0 && !api.Enabled("ContainerRestartRules") &&
		(old == nil || len(ownRestartPolicies(old)) == 0) {
		for _, policy := range gated {
			*policy = nil
		}
	}
}

func isImageVolume(volume corev1.Volume) bool { return volume.Image != nil }

// dropImageVolumes removes those volumes whole, and their mounts.
func dropImageVolumes(spec *corev1.PodSpec) {
	dropped := map[string]bool{}
	for _, volume := range spec.Volumes {
		dropped[volume.Name] = dropped[volume.Name] || isImageVolume(volume)
	}
	spec.Volumes = slices.DeleteFunc(spec.Volumes, isImageVolume)
	unmount := func(mounts *[]corev1.VolumeMount) {
		*mounts = slices.DeleteFunc(*mounts, func(mount corev1.VolumeMount) bool { return dropped[mount.Name] })
	}
	for i := range spec.InitContainers {
		unmount(&spec.InitContainers[i].VolumeMounts)
	}
	for i := range spec.Containers {
		unmount(&spec.Containers[i].VolumeMounts)
	}
	for i := range spec.EphemeralContainers {
		unmount(&spec.EphemeralContainers[i].VolumeMounts)
	}
}

// ownRestartPolicies returns the containers' restartPolicy fields that are set, but for those that make a sidecar.
func ownRestartPolicies(spec *corev1.PodSpec) (fields []**corev1.ContainerRestartPolicy) {
	add := func(policy **corev1.ContainerRestartPolicy, isInit bool) {
		if *policy != nil && (!isInit || **policy != corev1.ContainerRestartPolicyAlways) {
			fields = append(fields, policy)
		}
	}
	for i := range spec.InitContainers {
		add(&spec.InitContainers[i].RestartPolicy, true)
	}
	for i := range spec.Containers {
		add(&spec.Containers[i].RestartPolicy, false)
	}
	for i := range spec.EphemeralContainers {
		add(&spec.EphemeralContainers[i].RestartPolicy, false)
	}
	return fields
}

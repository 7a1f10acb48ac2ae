package builtin

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// containersOf yields the containers and the init containers.
func containersOf(spec *corev1.PodSpec) func(yield func(*corev1.Container) bool) {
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

// defaultPod adds the defaults that a Pod has and a template has not.
func defaultPod(pod *corev1.Pod) {
	defaultPodSpec(&pod.Spec)
	orNew(&pod.Spec.EnableServiceLinks, true)
	for container := range containersOf(&pod.Spec) {
		for name, limit := range container.Resources.Limits {
			if container.Resources.Requests == nil {
				container.Resources.Requests = corev1.ResourceList{}
			}
			if _, requested := container.Resources.Requests[name]; !requested {
				container.Resources.Requests[name] = limit.DeepCopy()
			}
		}
		for i := range container.Ports {
			if pod.Spec.HostNetwork {
				orDefault(&container.Ports[i].HostPort, container.Ports[i].ContainerPort)
			}
		}
	}
	// The single address and the list say the same, and the single one wins.
	status := &pod.Status
	if status.PodIP != "" && (len(status.PodIPs) == 0 || status.PodIPs[0].IP != status.PodIP) {
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	} else if len(status.PodIPs) > 0 {
		status.PodIP = status.PodIPs[0].IP
	}
}

func defaultPodSpec(spec *corev1.PodSpec) {
	orDefault(&spec.DNSPolicy, corev1.DNSClusterFirst)
	orDefault(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	orDefault(&spec.SchedulerName, corev1.DefaultSchedulerName)
	orNew(&spec.SecurityContext, corev1.PodSecurityContext{})
	if *orNew(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds) < 0 {
		spec.TerminationGracePeriodSeconds = new(int64(1))
	}
	spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	roundUp(spec.Overhead)
	for container := range containersOf(spec) {
		defaultContainer(container)
	}
	for i := range spec.EphemeralContainers {
		defaultContainer((*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon))
	}
	for i := range spec.Volumes {
		defaultVolume(&spec.Volumes[i].VolumeSource)
	}
}

func defaultContainer(container *corev1.Container) {
	orDefault(&container.ImagePullPolicy, pullPolicyOf(container.Image))
	orDefault(&container.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	orDefault(&container.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	roundUp(container.Resources.Limits, container.Resources.Requests)
	for i := range container.Ports {
		orDefault(&container.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, variable := range container.Env {
		if source := variable.ValueFrom; source != nil {
			defaultFieldRef(source.FieldRef)
			if source.FileKeyRef != nil {
				orNew(&source.FileKeyRef.Optional, false)
			}
		}
	}
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe, container.StartupProbe} {
		if probe == nil {
			continue
		}
		orDefault(&probe.TimeoutSeconds, 1)
		orDefault(&probe.PeriodSeconds, 10)
		orDefault(&probe.SuccessThreshold, 1)
		orDefault(&probe.FailureThreshold, 3)
		if defaultHTTPGet(probe.HTTPGet); probe.GRPC != nil {
			orNew(&probe.GRPC.Service, "")
		}
	}
	if hooks := container.Lifecycle; hooks != nil {
		for _, hook := range []*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
			if hook != nil {
				defaultHTTPGet(hook.HTTPGet)
			}
		}
	}
}

// pullPolicyOf pulls every time an image whose tag is latest, or that has neither tag nor digest.
func pullPolicyOf(image string) corev1.PullPolicy {
	name, _, pinned := strings.Cut(image, "@")
	repository, tag, tagged := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	wellFormed := repository != "" && repository == strings.ToLower(repository) && !strings.Contains(image, " ")
	if wellFormed && (tag == "latest" || (!tagged && !pinned)) {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func defaultHTTPGet(get *corev1.HTTPGetAction) {
	if get != nil {
		orDefault(&get.Path, "/")
		orDefault(&get.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultFieldRef(reference *corev1.ObjectFieldSelector) {
	if reference != nil {
		orDefault(&reference.APIVersion, "v1")
	}
}

// roundUp keeps quantities to thousandths.
func roundUp(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, quantity := range list {
			quantity.RoundUp(resource.Milli)
			list[name] = quantity
		}
	}
}

func defaultVolume(source *corev1.VolumeSource) {
	const fileMode = 0o644
	if len(chosen(*source)) == 0 {
		source.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
	var files []corev1.DownwardAPIVolumeFile
	switch {
	case source.Secret != nil:
		orNew(&source.Secret.DefaultMode, fileMode)
	case source.ConfigMap != nil:
		orNew(&source.ConfigMap.DefaultMode, fileMode)
	case source.DownwardAPI != nil:
		orNew(&source.DownwardAPI.DefaultMode, fileMode)
		files = source.DownwardAPI.Items
	case source.Projected != nil:
		orNew(&source.Projected.DefaultMode, fileMode)
		for _, projected := range source.Projected.Sources {
			if projected.ServiceAccountToken != nil {
				orNew(&projected.ServiceAccountToken.ExpirationSeconds, 3600)
			}
			if projected.DownwardAPI != nil {
				files = append(files, projected.DownwardAPI.Items...)
			}
		}
	case source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate != nil:
		defaultClaimSpec(&source.Ephemeral.VolumeClaimTemplate.Spec)
	case source.Image != nil:
		orDefault(&source.Image.PullPolicy, pullPolicyOf(source.Image.Reference))
	case source.ISCSI != nil:
		orDefault(&source.ISCSI.ISCSIInterface, "default")
	case source.RBD != nil:
		defaultRBD(&source.RBD.RBDPool, &source.RBD.RadosUser, &source.RBD.Keyring)
	case source.ScaleIO != nil:
		defaultScaleIO(&source.ScaleIO.StorageMode, &source.ScaleIO.FSType)
	}
	defaultSharedSources(source.HostPath, source.AzureDisk)
	for _, file := range files {
		defaultFieldRef(file.FieldRef)
	}
}

// defaultSharedSources takes the sources whose types a Pod and a PersistentVolume have in common.
func defaultSharedSources(hostPath *corev1.HostPathVolumeSource, disk *corev1.AzureDiskVolumeSource) {
	if hostPath != nil {
		orNew(&hostPath.Type, corev1.HostPathUnset)
	}
	if disk != nil {
		orNew(&disk.CachingMode, corev1.AzureDataDiskCachingReadWrite)
		orNew(&disk.Kind, corev1.AzureSharedBlobDisk)
		orNew(&disk.FSType, "ext4")
		orNew(&disk.ReadOnly, false)
	}
}

func defaultRBD(pool, user, keyring *string) {
	orDefault(pool, "rbd")
	orDefault(user, "admin")
	orDefault(keyring, "/etc/ceph/keyring")
}

func defaultScaleIO(mode, fileSystem *string) {
	orDefault(mode, "ThinProvisioned")
	orDefault(fileSystem, "xfs")
}

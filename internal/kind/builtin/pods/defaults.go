package pods

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/persistentvolumes"
)

// Containers yields the containers and the init containers.
func Containers(spec *corev1.PodSpec) func(yield func(*corev1.Container) bool) {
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
	DefaultSpec(&pod.Spec)
	define.OrNew(&pod.Spec.EnableServiceLinks, true)
	for container := range Containers(&pod.Spec) {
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
				define.OrDefault(&container.Ports[i].HostPort, container.Ports[i].ContainerPort)
			}
		}
	}
	// podIP mirrors podIPs[0]. If they differ, podIP wins.
	status := &pod.Status
	if status.PodIP != "" && (len(status.PodIPs) == 0 || status.PodIPs[0].IP != status.PodIP) {
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	} else if len(status.PodIPs) > 0 {
		status.PodIP = status.PodIPs[0].IP
	}
}

// DefaultSpec sets the defaults that Pods and Pod templates share.
func DefaultSpec(spec *corev1.PodSpec) {
	define.OrDefault(&spec.DNSPolicy, corev1.DNSClusterFirst)
	define.OrDefault(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	define.OrDefault(&spec.SchedulerName, corev1.DefaultSchedulerName)
	define.OrNew(&spec.SecurityContext, corev1.PodSecurityContext{})
	if *define.OrNew(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds) < 0 {
		spec.TerminationGracePeriodSeconds = new(int64(1))
	}
	spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	define.RoundUpToMilli(spec.Overhead)
	for container := range Containers(spec) {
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
	define.OrDefault(&container.ImagePullPolicy, pullPolicyOf(container.Image))
	define.OrDefault(&container.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	define.OrDefault(&container.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	define.RoundUpToMilli(container.Resources.Limits, container.Resources.Requests)
	for i := range container.Ports {
		define.OrDefault(&container.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, variable := range container.Env {
		if source := variable.ValueFrom; source != nil {
			defaultFieldRef(source.FieldRef)
			if source.FileKeyRef != nil {
				define.OrNew(&source.FileKeyRef.Optional, false)
			}
		}
	}
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe, container.StartupProbe} {
		if probe == nil {
			continue
		}
		define.OrDefault(&probe.TimeoutSeconds, 1)
		define.OrDefault(&probe.PeriodSeconds, 10)
		define.OrDefault(&probe.SuccessThreshold, 1)
		define.OrDefault(&probe.FailureThreshold, 3)
		defaultHTTPGet(probe.HTTPGet)
		if probe.GRPC != nil {
			define.OrNew(&probe.GRPC.Service, "")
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

// pullPolicyOf returns Always for an image whose tag is latest, or that has neither tag nor digest.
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
		define.OrDefault(&get.Path, "/")
		define.OrDefault(&get.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultFieldRef(reference *corev1.ObjectFieldSelector) {
	if reference != nil {
		define.OrDefault(&reference.APIVersion, "v1")
	}
}

func defaultVolume(source *corev1.VolumeSource) {
	const fileMode = 0o644
	if len(define.SetMembers(*source)) == 0 {
		source.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
	var files []corev1.DownwardAPIVolumeFile
	switch {
	case source.Secret != nil:
		define.OrNew(&source.Secret.DefaultMode, fileMode)
	case source.ConfigMap != nil:
		define.OrNew(&source.ConfigMap.DefaultMode, fileMode)
	case source.DownwardAPI != nil:
		define.OrNew(&source.DownwardAPI.DefaultMode, fileMode)
		files = source.DownwardAPI.Items
	case source.Projected != nil:
		define.OrNew(&source.Projected.DefaultMode, fileMode)
		for _, projected := range source.Projected.Sources {
			if projected.ServiceAccountToken != nil {
				define.OrNew(&projected.ServiceAccountToken.ExpirationSeconds, 3600)
			}
			if projected.DownwardAPI != nil {
				files = append(files, projected.DownwardAPI.Items...)
			}
		}
	case source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate != nil:
		persistentvolumes.DefaultClaimSpec(&source.Ephemeral.VolumeClaimTemplate.Spec)
	case source.Image != nil:
		define.OrDefault(&source.Image.PullPolicy, pullPolicyOf(source.Image.Reference))
	case source.ISCSI != nil:
		define.OrDefault(&source.ISCSI.ISCSIInterface, "default")
	case source.RBD != nil:
		persistentvolumes.DefaultRBD(&source.RBD.RBDPool, &source.RBD.RadosUser, &source.RBD.Keyring)
	case source.ScaleIO != nil:
		persistentvolumes.DefaultScaleIO(&source.ScaleIO.StorageMode, &source.ScaleIO.FSType)
	}
	persistentvolumes.DefaultSharedSources(source.HostPath, source.AzureDisk)
	for _, file := range files {
		defaultFieldRef(file.FieldRef)
	}
}

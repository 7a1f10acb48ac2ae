package pods

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/persistentvolumes"
)

// defaultPod adds the defaults that a Pod has and a template has not.
func defaultPod(pod *corev1.Pod) {
	spec := &pod.Spec
	DefaultSpec(spec)
	dropInitContainerAnnotations(pod.Annotations)
	define.OrNew(&spec.EnableServiceLinks, true)
	if *spec.TerminationGracePeriodSeconds < 0 {
		spec.TerminationGracePeriodSeconds = new(int64(1))
	}
	for container := range Containers(spec) {
		for name, limit := range container.Resources.Limits {
			defaultAmount(&container.Resources.Requests, name, limit)
		}
		for i := range container.Ports {
			if spec.HostNetwork {
				define.OrDefault(&container.Ports[i].HostPort, container.Ports[i].ContainerPort)
			}
		}
	}
	if spec.Resources != nil {
		defaultPodResources(spec)
	}
	defaultStatus(&pod.Status)
}

func defaultPodTemplate(t *corev1.PodTemplate) {
	DefaultSpec(&t.Template.Spec)
	dropInitContainerAnnotations(t.Template.Annotations)
}

// dropInitContainerAnnotations removes what stood for init containers before they had a field.
func dropInitContainerAnnotations(annotations map[string]string) {
	delete(annotations, "pod.alpha.kubernetes.io/init-containers")
	delete(annotations, "pod.alpha.kubernetes.io/init-container-statuses")
	delete(annotations, "pod.beta.kubernetes.io/init-containers")
	delete(annotations, "pod.beta.kubernetes.io/init-container-statuses")
}

// defaultAmount adds a resource to a list that lacks it.
func defaultAmount(list *corev1.ResourceList, name corev1.ResourceName, amount resource.Quantity) {
	if *list == nil {
		*list = corev1.ResourceList{}
	}
	if _, found := (*list)[name]; !found {
		(*list)[name] = amount.DeepCopy()
	}
}

// defaultPodResources completes the resources of the Pod as a whole from those of its containers, and from its limits.
func defaultPodResources(spec *corev1.PodSpec) {
	resources := spec.Resources
	if len(resources.Limits)+len(resources.Requests) == 0 {
		return
	}
	for name, limit := range peakOf(spec, limitsOf) {
		if _, requested := resources.Requests[name]; define.IsHugePages(name) && !requested {
			defaultAmount(&resources.Limits, name, limit)
		}
	}
	if len(resources.Limits) == 0 {
		return
	}
	for name, request := range peakOf(spec, requestsOf) {
		if isCPUOrMemory(name) {
			defaultAmount(&resources.Requests, name, request)
		}
	}
	for name, limit := range resources.Limits {
		if isCPUOrMemory(name) || define.IsHugePages(name) {
			defaultAmount(&resources.Requests, name, limit)
		}
	}
}

func defaultStatus(status *corev1.PodStatus) {
	// podIP mirrors podIPs[0]. If they differ, podIP wins.
	if status.PodIP != "" && (len(status.PodIPs) == 0 || status.PodIPs[0].IP != status.PodIP) {
		status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	} else if len(status.PodIPs) > 0 {
		status.PodIP = status.PodIPs[0].IP
	}
	define.RoundUpToMilli(status.AllocatedResources)
	roundResources(status.Resources)
	for _, statuses := range [][]corev1.ContainerStatus{
		status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses,
	} {
		for i := range statuses {
			define.RoundUpToMilli(statuses[i].AllocatedResources)
			roundResources(statuses[i].Resources)
		}
	}
}

func roundResources(resources *corev1.ResourceRequirements) {
	if resources != nil {
		define.RoundUpToMilli(resources.Limits, resources.Requests)
	}
}

// DefaultSpec sets the defaults that Pods and Pod templates share.
func DefaultSpec(spec *corev1.PodSpec) {
	define.OrDefault(&spec.DNSPolicy, corev1.DNSClusterFirst)
	define.OrDefault(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	define.OrDefault(&spec.SchedulerName, corev1.DefaultSchedulerName)
	define.OrNew(&spec.SecurityContext, corev1.PodSecurityContext{})
	define.OrNew(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	define.RoundUpToMilli(spec.Overhead)
	roundResources(spec.Resources)
	for _, container := range allContainers(spec) {
		defaultContainer(container)
	}
	for i := range spec.Volumes {
		defaultVolume(&spec.Volumes[i].VolumeSource)
	}
}

func defaultContainer(container *corev1.Container) {
	if container.ImagePullPolicy == "" {
		container.ImagePullPolicy = pullPolicyOf(container.Image)
	}
	define.OrDefault(&container.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	define.OrDefault(&container.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	roundResources(&container.Resources)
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

// defaultVolume covers each source that is set, so that a second one is refused only for being there.
func defaultVolume(source *corev1.VolumeSource) {
	if *source == (corev1.VolumeSource{}) {
		source.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
	if source.Secret != nil {
		define.OrNew(&source.Secret.DefaultMode, corev1.SecretVolumeSourceDefaultMode)
	}
	if source.ConfigMap != nil {
		define.OrNew(&source.ConfigMap.DefaultMode, corev1.ConfigMapVolumeSourceDefaultMode)
	}
	if source.DownwardAPI != nil {
		define.OrNew(&source.DownwardAPI.DefaultMode, corev1.DownwardAPIVolumeSourceDefaultMode)
		defaultDownwardFiles(source.DownwardAPI.Items)
	}
	if source.Projected != nil {
		defaultProjection(source.Projected)
	}
	if source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate != nil {
		persistentvolumes.DefaultClaimSpec(&source.Ephemeral.VolumeClaimTemplate.Spec)
	}
	if source.Image != nil && source.Image.PullPolicy == "" {
		source.Image.PullPolicy = pullPolicyOf(source.Image.Reference)
	}
	if source.ISCSI != nil {
		define.OrDefault(&source.ISCSI.ISCSIInterface, "default")
	}
	if source.RBD != nil {
		persistentvolumes.DefaultRBD(&source.RBD.RBDPool, &source.RBD.RadosUser, &source.RBD.Keyring)
	}
	if source.ScaleIO != nil {
		persistentvolumes.DefaultScaleIO(&source.ScaleIO.StorageMode, &source.ScaleIO.FSType)
	}
	persistentvolumes.DefaultSharedSources(source.HostPath, source.AzureDisk)
}

func defaultProjection(volume *corev1.ProjectedVolumeSource) {
	const hour = 3600
	define.OrNew(&volume.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)
	for _, source := range volume.Sources {
		if source.ServiceAccountToken != nil {
			define.OrNew(&source.ServiceAccountToken.ExpirationSeconds, hour)
		}
		if source.DownwardAPI != nil {
			defaultDownwardFiles(source.DownwardAPI.Items)
		}
	}
}

func defaultDownwardFiles(files []corev1.DownwardAPIVolumeFile) {
	for _, file := range files {
		defaultFieldRef(file.FieldRef)
	}
}

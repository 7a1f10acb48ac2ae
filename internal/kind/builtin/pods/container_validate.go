package pods

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func validateContainer(check *define.Checker, container *corev1.Container, volumes, names map[string]bool) {
	check.At("name").DNSLabel(container.Name)
	define.Unique(check.At("name"), names, container.Name)
	check.At("image").NotEmpty(container.Image)
	define.OneOf(check.At("imagePullPolicy"),
		container.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	define.OneOf(check.At("terminationMessagePolicy"), container.TerminationMessagePolicy,
		corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	portNames := map[string]bool{}
	for i, port := range container.Ports {
		at := check.At("ports").Index(i)
		if port.Name != "" {
			at.At("name").Invalid(port.Name, validation.IsValidPortName(port.Name)...)
			define.Unique(at.At("name"), portNames, port.Name)
		}
		if port.ContainerPort == 0 {
			at.At("containerPort").Required("")
		} else {
			at.At("containerPort").Port(port.ContainerPort)
		}
		if port.HostPort != 0 {
			at.At("hostPort").Port(port.HostPort)
		}
		ValidateProtocol(at.At("protocol"), port.Protocol)
	}
	validateEnvironment(check, container)
	validateMounts(check.At("volumeMounts"), container.VolumeMounts, volumes)
	validateResources(check.At("resources"), container.Resources)
	for name, probe := range probesOf(container) {
		validateProbe(check.At(name), probe, name != "readinessProbe")
	}
	validateContainerSecurity(check.At("securityContext"), container.SecurityContext)
	validateContainerDetails(check, container, volumes)
}

// ValidateProtocol checks the protocol of a port.
func ValidateProtocol(check *define.Checker, protocol corev1.Protocol) {
	define.OneOf(check, protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
}

func probesOf(container *corev1.Container) map[string]*corev1.Probe {
	return map[string]*corev1.Probe{
		"livenessProbe":  container.LivenessProbe,
		"readinessProbe": container.ReadinessProbe,
		"startupProbe":   container.StartupProbe,
	}
}

func validateInitContainer(check *define.Checker, container *corev1.Container) {
	if isSidecar(*container) {
		return
	}
	const problem = "may not be set for init containers without restartPolicy=Always"
	if container.Lifecycle != nil {
		check.At("lifecycle").Forbidden(problem)
	}
	for name, probe := range probesOf(container) {
		if probe != nil {
			check.At(name).Forbidden(problem)
		}
	}
}

func validateHostPorts(check *define.Checker, spec *corev1.PodSpec) {
	taken := map[string]bool{}
	for i, container := range spec.Containers {
		for j, port := range container.Ports {
			if port.HostPort == 0 {
				continue
			}
			at := check.Index(i).At("ports").Index(j).At("hostPort")
			define.Unique(at, taken, fmt.Sprintf("%s/%s/%d", port.Protocol, port.HostIP, port.HostPort))
			if spec.HostNetwork && port.HostPort != port.ContainerPort {
				at.Invalid(port.HostPort, "must match `containerPort` when `hostNetwork` is true")
			}
		}
	}
}

func validateEnvironment(check *define.Checker, container *corev1.Container) {
	for i, variable := range container.Env {
		at := check.At("env").Index(i)
		if at.At("name").NotEmpty(variable.Name) {
			at.At("name").Invalid(variable.Name, validation.IsRelaxedEnvVarName(variable.Name)...)
		}
		if variable.ValueFrom != nil {
			validateValueSource(at.At("valueFrom"), variable)
		}
	}
	for i, source := range container.EnvFrom {
		at := check.At("envFrom").Index(i)
		switch {
		case source.ConfigMapRef == nil && source.SecretRef == nil:
			check.At("envFrom").Invalid("", "must specify one of: `configMapRef` or `secretRef`")
		case source.ConfigMapRef != nil && source.SecretRef != nil:
			check.At("envFrom").Invalid("", "may not have more than one field specified at a time")
		case source.ConfigMapRef != nil:
			at.At("configMapRef", "name").NotEmpty(source.ConfigMapRef.Name)
		default:
			at.At("secretRef", "name").NotEmpty(source.SecretRef.Name)
		}
	}
}

func validateValueSource(check *define.Checker, variable corev1.EnvVar) {
	source := variable.ValueFrom
	switch sources := len(define.SetMembers(*source)); {
	case sources == 0:
		check.Invalid("",
			"must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef`, `secretKeyRef` or `fileKeyRef`")
	case variable.Value != "":
		check.Invalid("", "may not be specified when `value` is not empty")
	case sources > 1:
		check.Invalid("", "may not have more than one field specified at a time")
	}
	validateKey := func(check *define.Checker, name, key string) {
		check.At("name").Invalid(name, validation.IsDNS1123Subdomain(name)...)
		if check.At("key").NotEmpty(key) {
			check.At("key").Invalid(key, validation.IsConfigMapKey(key)...)
		}
	}
	if reference := source.ConfigMapKeyRef; reference != nil {
		validateKey(check.At("configMapKeyRef"), reference.Name, reference.Key)
	}
	if reference := source.SecretKeyRef; reference != nil {
		validateKey(check.At("secretKeyRef"), reference.Name, reference.Key)
	}
	if reference := source.FieldRef; reference != nil && check.At("fieldRef", "fieldPath").NotEmpty(reference.FieldPath) {
		path := reference.FieldPath
		known := slices.Contains([]string{
			"metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName",
			"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
		}, path)
		if !known && !strings.HasPrefix(path, "metadata.labels['") && !strings.HasPrefix(path, "metadata.annotations['") {
			check.At("fieldRef", "fieldPath").Invalid(path,
				"error converting fieldPath: field label not supported: "+path)
		}
	}
}

func validateMounts(check *define.Checker, mounts []corev1.VolumeMount, volumes map[string]bool) {
	paths := map[string]bool{}
	for i, mount := range mounts {
		at := check.Index(i)
		at.At("name").NotEmpty(mount.Name)
		if !volumes[mount.Name] {
			check.Add(field.NotFound(at.At("name").Path, mount.Name))
		}
		at.At("mountPath").NotEmpty(mount.MountPath)
		if paths[mount.MountPath] {
			at.At("mountPath").Invalid(mount.MountPath, "must be unique")
		}
		paths[mount.MountPath] = true
		validateRelativePath(check.At("subPath"), mount.SubPath)
	}
}

func validateResources(check *define.Checker, resources corev1.ResourceRequirements) {
	for part, list := range map[string]corev1.ResourceList{"limits": resources.Limits, "requests": resources.Requests} {
		for name, quantity := range list {
			at := check.At(part).Key(string(name))
			standard := slices.Contains([]corev1.ResourceName{
				corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage,
			}, name)
			if !standard && !strings.Contains(string(name), "/") &&
				!strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
				at.Invalid(name, "must be a standard resource type or fully qualified",
					"must be a standard resource for containers")
			}
			at.NonNegativeQuantity(quantity)
		}
	}
	for name, request := range resources.Requests {
		// Extended resources and huge pages cannot be overcommitted, so the request must equal the limit.
		exact := strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) ||
			(strings.Contains(string(name), "/") &&
				!strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix))
		switch limit, limited := resources.Limits[name]; {
		case exact && !limited:
			check.At("limits").Required("Limit must be set for non overcommitable resources")
		case exact && request.Cmp(limit) != 0:
			check.At("requests").Invalid(request.String(), fmt.Sprintf("must be equal to %s limit of %s", name, &limit))
		case limited && request.Cmp(limit) > 0:
			check.At("requests").Invalid(request.String(),
				fmt.Sprintf("must be less than or equal to %s limit of %s", name, &limit))
		}
	}
}

func validateProbe(check *define.Checker, probe *corev1.Probe, oneSuccess bool) {
	if probe == nil {
		return
	}
	if !check.AtMostOne(probe.ProbeHandler, "handler") {
		check.Required("must specify a handler type")
	}
	switch {
	case probe.Exec != nil:
		if len(probe.Exec.Command) == 0 {
			check.At("exec", "command").Required("")
		}
	case probe.HTTPGet != nil:
		check.At("httpGet", "port").PortOrName(probe.HTTPGet.Port)
		define.OneOf(check.At("httpGet", "scheme"), probe.HTTPGet.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
	case probe.TCPSocket != nil:
		check.At("tcpSocket", "port").PortOrName(probe.TCPSocket.Port)
	case probe.GRPC != nil:
		check.At("grpc", "port").Port(probe.GRPC.Port)
	}
	for name, value := range map[string]int32{
		"initialDelaySeconds": probe.InitialDelaySeconds,
		"timeoutSeconds":      probe.TimeoutSeconds,
		"periodSeconds":       probe.PeriodSeconds,
		"successThreshold":    probe.SuccessThreshold,
		"failureThreshold":    probe.FailureThreshold,
	} {
		define.NonNegative(check.At(name), &value)
	}
	if oneSuccess && probe.SuccessThreshold != 1 {
		check.At("successThreshold").Invalid(probe.SuccessThreshold, "must be 1")
	}
}

package builtin

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func validateContainer(check *checker, container *corev1.Container, volumes, names map[string]bool) {
	check.at("name").label(container.Name)
	unique(check.at("name"), names, container.Name)
	check.at("image").present(container.Image)
	oneOf(check.at("imagePullPolicy"), container.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	oneOf(check.at("terminationMessagePolicy"), container.TerminationMessagePolicy, corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	portNames := map[string]bool{}
	for i, port := range container.Ports {
		at := check.at("ports").index(i)
		if port.Name != "" {
			at.at("name").invalid(port.Name, validation.IsValidPortName(port.Name)...)
			unique(at.at("name"), portNames, port.Name)
		}
		if port.ContainerPort == 0 {
			at.at("containerPort").required("")
		} else {
			at.at("containerPort").port(port.ContainerPort)
		}
		if port.HostPort != 0 {
			at.at("hostPort").port(port.HostPort)
		}
		validateProtocol(at.at("protocol"), port.Protocol)
	}
	validateEnvironment(check, container)
	validateMounts(check.at("volumeMounts"), container.VolumeMounts, volumes)
	validateResources(check.at("resources"), container.Resources)
	for name, probe := range probesOf(container) {
		validateProbe(check.at(name), probe, name != "readinessProbe")
	}
	validateContainerSecurity(check.at("securityContext"), container.SecurityContext)
	validateContainerDetails(check, container, volumes)
}

func validateProtocol(check *checker, protocol corev1.Protocol) {
	oneOf(check, protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
}

func probesOf(container *corev1.Container) map[string]*corev1.Probe {
	return map[string]*corev1.Probe{"livenessProbe": container.LivenessProbe, "readinessProbe": container.ReadinessProbe, "startupProbe": container.StartupProbe}
}

func validateInitContainer(check *checker, container *corev1.Container) {
	if isSidecar(*container) {
		return
	}
	const problem = "may not be set for init containers without restartPolicy=Always"
	if container.Lifecycle != nil {
		check.at("lifecycle").forbidden(problem)
	}
	for name, probe := range probesOf(container) {
		if probe != nil {
			check.at(name).forbidden(problem)
		}
	}
}

func validateHostPorts(check *checker, spec *corev1.PodSpec) {
	taken := map[string]bool{}
	for i, container := range spec.Containers {
		for j, port := range container.Ports {
			if port.HostPort == 0 {
				continue
			}
			at := check.index(i).at("ports").index(j).at("hostPort")
			unique(at, taken, fmt.Sprintf("%s/%s/%d", port.Protocol, port.HostIP, port.HostPort))
			if spec.HostNetwork && port.HostPort != port.ContainerPort {
				at.invalid(port.HostPort, "must match `containerPort` when `hostNetwork` is true")
			}
		}
	}
}

func validateEnvironment(check *checker, container *corev1.Container) {
	for i, variable := range container.Env {
		at := check.at("env").index(i)
		if at.at("name").present(variable.Name) {
			at.at("name").invalid(variable.Name, validation.IsRelaxedEnvVarName(variable.Name)...)
		}
		if variable.ValueFrom != nil {
			validateValueSource(at.at("valueFrom"), variable)
		}
	}
	for i, source := range container.EnvFrom {
		at := check.at("envFrom").index(i)
		switch {
		case source.ConfigMapRef == nil && source.SecretRef == nil:
			check.at("envFrom").invalid("", "must specify one of: `configMapRef` or `secretRef`")
		case source.ConfigMapRef != nil && source.SecretRef != nil:
			check.at("envFrom").invalid("", "may not have more than one field specified at a time")
		case source.ConfigMapRef != nil:
			at.at("configMapRef", "name").present(source.ConfigMapRef.Name)
		default:
			at.at("secretRef", "name").present(source.SecretRef.Name)
		}
	}
}

func validateValueSource(check *checker, variable corev1.EnvVar) {
	source := variable.ValueFrom
	switch sources := len(chosen(*source)); {
	case sources == 0:
		check.invalid("", "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef`, `secretKeyRef` or `fileKeyRef`")
	case variable.Value != "":
		check.invalid("", "may not be specified when `value` is not empty")
	case sources > 1:
		check.invalid("", "may not have more than one field specified at a time")
	}
	validateKey := func(check *checker, name, key string) {
		check.at("name").invalid(name, validation.IsDNS1123Subdomain(name)...)
		if check.at("key").present(key) {
			check.at("key").invalid(key, validation.IsConfigMapKey(key)...)
		}
	}
	if reference := source.ConfigMapKeyRef; reference != nil {
		validateKey(check.at("configMapKeyRef"), reference.Name, reference.Key)
	}
	if reference := source.SecretKeyRef; reference != nil {
		validateKey(check.at("secretKeyRef"), reference.Name, reference.Key)
	}
	if reference := source.FieldRef; reference != nil && check.at("fieldRef", "fieldPath").present(reference.FieldPath) {
		path := reference.FieldPath
		known := slices.Contains([]string{
			"metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName",
			"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
		}, path)
		if !known && !strings.HasPrefix(path, "metadata.labels['") && !strings.HasPrefix(path, "metadata.annotations['") {
			check.at("fieldRef", "fieldPath").invalid(path, "error converting fieldPath: field label not supported: "+path)
		}
	}
}

func validateMounts(check *checker, mounts []corev1.VolumeMount, volumes map[string]bool) {
	paths := map[string]bool{}
	for i, mount := range mounts {
		at := check.index(i)
		at.at("name").present(mount.Name)
		if !volumes[mount.Name] {
			check.add(field.NotFound(at.at("name").path, mount.Name))
		}
		at.at("mountPath").present(mount.MountPath)
		if paths[mount.MountPath] {
			at.at("mountPath").invalid(mount.MountPath, "must be unique")
		}
		paths[mount.MountPath] = true
		validateRelativePath(check.at("subPath"), mount.SubPath)
	}
}

func validateResources(check *checker, resources corev1.ResourceRequirements) {
	for part, list := range map[string]corev1.ResourceList{"limits": resources.Limits, "requests": resources.Requests} {
		for name, quantity := range list {
			at := check.at(part).key(string(name))
			standard := slices.Contains([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}, name)
			if !standard && !strings.Contains(string(name), "/") && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
				at.invalid(name, "must be a standard resource type or fully qualified", "must be a standard resource for containers")
			}
			at.quantity(quantity)
		}
	}
	for name, request := range resources.Requests {
		// Devices and huge pages cannot be shared out beyond what there is.
		exact := strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) ||
			(strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix))
		switch limit, limited := resources.Limits[name]; {
		case exact && !limited:
			check.at("limits").required("Limit must be set for non overcommitable resources")
		case exact && request.Cmp(limit) != 0:
			check.at("requests").invalid(request.String(), fmt.Sprintf("must be equal to %s limit of %s", name, &limit))
		case limited && request.Cmp(limit) > 0:
			check.at("requests").invalid(request.String(), fmt.Sprintf("must be less than or equal to %s limit of %s", name, &limit))
		}
	}
}

func validateProbe(check *checker, probe *corev1.Probe, oneSuccess bool) {
	if probe == nil {
		return
	}
	if !check.atMostOne(probe.ProbeHandler, "handler") {
		check.required("must specify a handler type")
	}
	switch {
	case probe.Exec != nil:
		if len(probe.Exec.Command) == 0 {
			check.at("exec", "command").required("")
		}
	case probe.HTTPGet != nil:
		check.at("httpGet", "port").portOrName(probe.HTTPGet.Port)
		oneOf(check.at("httpGet", "scheme"), probe.HTTPGet.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
	case probe.TCPSocket != nil:
		check.at("tcpSocket", "port").portOrName(probe.TCPSocket.Port)
	case probe.GRPC != nil:
		check.at("grpc", "port").port(probe.GRPC.Port)
	}
	for name, value := range map[string]int32{
		"initialDelaySeconds": probe.InitialDelaySeconds, "timeoutSeconds": probe.TimeoutSeconds, "periodSeconds": probe.PeriodSeconds,
		"successThreshold": probe.SuccessThreshold, "failureThreshold": probe.FailureThreshold,
	} {
		nonNegative(check.at(name), &value)
	}
	if oneSuccess && probe.SuccessThreshold != 1 {
		check.at("successThreshold").invalid(probe.SuccessThreshold, "must be 1")
	}
}

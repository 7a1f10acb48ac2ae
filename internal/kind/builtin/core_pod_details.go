package builtin

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

func validateNameResolution(check *checker, spec *corev1.PodSpec) {
	for i, alias := range spec.HostAliases {
		at := check.at("hostAliases").index(i)
		at.at("ip").address(alias.IP)
		for j, name := range alias.Hostnames {
			at.at("hostnames").index(j).subdomain(name)
		}
	}
	config, at := spec.DNSConfig, check.at("dnsConfig")
	if config == nil {
		return
	}
	const mostServers = 3
	if spec.DNSPolicy == corev1.DNSNone && len(config.Nameservers) == 0 {
		at.at("nameservers").required("must provide at least one DNS nameserver when `dnsPolicy` is None")
	} else if len(config.Nameservers) > mostServers {
		at.at("nameservers").invalid(config.Nameservers, "must not have more than 3 nameservers")
	}
	for i, server := range config.Nameservers {
		at.at("nameservers").index(i).address(server)
	}
	for i, option := range config.Options {
		at.at("options").index(i).present(option.Name)
	}
}

// validateGatesAndClaims checks what a Pod waits for.
func validateGatesAndClaims(check *checker, spec *corev1.PodSpec) {
	for i, gate := range spec.ReadinessGates {
		check.at("readinessGates").index(i).at("conditionType").qualified(string(gate.ConditionType))
	}
	gates := map[string]bool{}
	for i, gate := range spec.SchedulingGates {
		check.at("schedulingGates").index(i).qualified(gate.Name)
		unique(check.at("schedulingGates").index(i), gates, gate.Name)
	}
	claims := map[string]bool{}
	for i, claim := range spec.ResourceClaims {
		claims[claim.Name] = true
		at := check.at("resourceClaims").index(i)
		if at.at("name").label(claim.Name); len(chosen(claim)) != 1 {
			at.invalid(claim, "must specify exactly one of `resourceClaimName` or `resourceClaimTemplateName`")
		}
	}
	if spec.OS != nil {
		oneOf(check.at("os"), spec.OS.Name, corev1.Linux, corev1.Windows)
	}
	if spec.HostPID && ptr.Deref(spec.ShareProcessNamespace, false) {
		check.at("securityContext", "shareProcessNamespace").invalid(true, "ShareProcessNamespace and HostPID cannot both be enabled")
	}
	for i := range spec.Containers {
		for j, claim := range spec.Containers[i].Resources.Claims {
			if !claims[claim.Name] {
				check.add(field.NotFound(check.at("containers").index(i).at("resources", "claims").index(j).path, claim.Name))
			}
		}
	}
}

func validateContainerDetails(check *checker, container *corev1.Container, volumes map[string]bool) {
	if hooks := container.Lifecycle; hooks != nil {
		for name, hook := range map[string]*corev1.LifecycleHandler{"postStart": hooks.PostStart, "preStop": hooks.PreStop} {
			switch at := check.at("lifecycle", name); {
			case hook == nil:
			case !at.atMostOne(*hook, "handler"):
				at.required("must specify a handler type")
			case hook.Exec != nil && len(hook.Exec.Command) == 0:
				at.at("exec", "command").required("")
			}
		}
	}
	for _, policy := range container.ResizePolicy {
		oneOf(check.at("resizePolicy"), policy.ResourceName, corev1.ResourceCPU, corev1.ResourceMemory)
		oneOf(check.at("resizePolicy"), policy.RestartPolicy, corev1.NotRequired, corev1.RestartContainer)
	}
	for i, device := range container.VolumeDevices {
		at := check.at("volumeDevices").index(i)
		if at.at("devicePath").present(device.DevicePath); !volumes[device.Name] {
			check.add(field.NotFound(at.at("name").path, device.Name))
		}
	}
}

// validateNewPod has the rules that hold for a Pod, but not for a template.
func validateNewPod(check *checker, spec *corev1.PodSpec) {
	if len(spec.EphemeralContainers) > 0 {
		check.at("ephemeralContainers").forbidden("cannot be set on create; use the ephemeralcontainers updates instead")
	}
	if spec.NodeName != "" && len(spec.SchedulingGates) > 0 {
		check.at("nodeName").forbidden("cannot be set until all schedulingGates have been cleared")
	}
	for i, volume := range spec.Volumes {
		for j, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if source.ServiceAccountToken != nil && spec.ServiceAccountName == "" {
				check.at("volumes").index(i).at("projected", "sources").index(j).at("serviceAccountToken").forbidden("must not be specified when serviceAccountName is not set")
			}
		}
	}
}

func validatePodStatus(check *checker, status, old *corev1.PodStatus) {
	for i, condition := range status.Conditions {
		check.at("conditions").index(i).at("Type").qualified(string(condition.Type))
	}
	for i, address := range status.PodIPs {
		check.at("podIPs").index(i).address(address.IP)
	}
	check.at("qosClass").immutable(status.QOSClass, old.QOSClass)
}

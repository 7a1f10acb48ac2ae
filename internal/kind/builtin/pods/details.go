package pods

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func validateNameResolution(check *define.Checker, spec *corev1.PodSpec) {
	for i, alias := range spec.HostAliases {
		at := check.At("hostAliases").Index(i)
		at.At("ip").IP(alias.IP)
		for j, name := range alias.Hostnames {
			at.At("hostnames").Index(j).DNSSubdomain(name)
		}
	}
	config, at := spec.DNSConfig, check.At("dnsConfig")
	if config == nil {
		return
	}
	const mostServers = 3
	if spec.DNSPolicy == corev1.DNSNone && len(config.Nameservers) == 0 {
		at.At("nameservers").Required("must provide at least one DNS nameserver when `dnsPolicy` is None")
	} else if len(config.Nameservers) > mostServers {
		at.At("nameservers").Invalid(config.Nameservers, "must not have more than 3 nameservers")
	}
	for i, server := range config.Nameservers {
		at.At("nameservers").Index(i).IP(server)
	}
	for i, option := range config.Options {
		at.At("options").Index(i).NotEmpty(option.Name)
	}
}

// validateGatesAndClaims checks readiness gates, scheduling gates and resource claims, and also os and hostPID.
func validateGatesAndClaims(check *define.Checker, spec *corev1.PodSpec) {
	for i, gate := range spec.ReadinessGates {
		check.At("readinessGates").Index(i).At("conditionType").QualifiedName(string(gate.ConditionType))
	}
	gates := map[string]bool{}
	for i, gate := range spec.SchedulingGates {
		check.At("schedulingGates").Index(i).QualifiedName(gate.Name)
		define.Unique(check.At("schedulingGates").Index(i), gates, gate.Name)
	}
	claims := map[string]bool{}
	for i, claim := range spec.ResourceClaims {
		claims[claim.Name] = true
		at := check.At("resourceClaims").Index(i)
		at.At("name").DNSLabel(claim.Name)
		if len(define.SetMembers(claim)) != 1 {
			at.Invalid(claim, "must specify exactly one of `resourceClaimName` or `resourceClaimTemplateName`")
		}
	}
	if spec.OS != nil {
		define.OneOf(check.At("os"), spec.OS.Name, corev1.Linux, corev1.Windows)
	}
	if spec.HostPID && ptr.Deref(spec.ShareProcessNamespace, false) {
		check.At("securityContext", "shareProcessNamespace").Invalid(true,
			"ShareProcessNamespace and HostPID cannot both be enabled")
	}
	for i := range spec.Containers {
		for j, claim := range spec.Containers[i].Resources.Claims {
			if !claims[claim.Name] {
				check.Add(field.NotFound(check.At("containers").Index(i).At("resources", "claims").Index(j).Path,
					claim.Name))
			}
		}
	}
}

func validateContainerDetails(check *define.Checker, container *corev1.Container, volumes map[string]bool) {
	if hooks := container.Lifecycle; hooks != nil {
		for name, hook := range map[string]*corev1.LifecycleHandler{
			"postStart": hooks.PostStart,
			"preStop":   hooks.PreStop,
		} {
			switch at := check.At("lifecycle", name); {
			case hook == nil:
			case !at.AtMostOne(*hook, "handler"):
				at.Required("must specify a handler type")
			case hook.Exec != nil && len(hook.Exec.Command) == 0:
				at.At("exec", "command").Required("")
			}
		}
	}
	for _, policy := range container.ResizePolicy {
		define.OneOf(check.At("resizePolicy"), policy.ResourceName, corev1.ResourceCPU, corev1.ResourceMemory)
		define.OneOf(check.At("resizePolicy"), policy.RestartPolicy, corev1.NotRequired, corev1.RestartContainer)
	}
	for i, device := range container.VolumeDevices {
		at := check.At("volumeDevices").Index(i)
		at.At("devicePath").NotEmpty(device.DevicePath)
		if !volumes[device.Name] {
			check.Add(field.NotFound(at.At("name").Path, device.Name))
		}
	}
}

// validateNewPod has the rules that hold for a Pod, but not for a template.
func validateNewPod(check *define.Checker, spec *corev1.PodSpec) {
	if len(spec.EphemeralContainers) > 0 {
		check.At("ephemeralContainers").Forbidden("cannot be set on create; use the ephemeralcontainers updates instead")
	}
	if spec.NodeName != "" && len(spec.SchedulingGates) > 0 {
		check.At("nodeName").Forbidden("cannot be set until all schedulingGates have been cleared")
	}
	for i, volume := range spec.Volumes {
		for j, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if source.ServiceAccountToken != nil && spec.ServiceAccountName == "" {
				check.At("volumes").Index(i).At("projected", "sources").Index(j).At("serviceAccountToken").Forbidden(
					"must not be specified when serviceAccountName is not set")
			}
		}
	}
}

func validatePodStatus(check *define.Checker, status, old *corev1.PodStatus) {
	for i, condition := range status.Conditions {
		check.At("conditions").Index(i).At("Type").QualifiedName(string(condition.Type))
	}
	for i, address := range status.PodIPs {
		check.At("podIPs").Index(i).IP(address.IP)
	}
	check.At("qosClass").Immutable(status.QOSClass, old.QOSClass)
}

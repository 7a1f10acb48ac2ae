package services

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func serviceWarnings(service, _ *corev1.Service) []string {
	spec, path := &service.Spec, field.NewPath("spec")
	warnings := ignoredFieldWarnings(spec)
	if _, found := service.Annotations[corev1.DeprecatedAnnotationTopologyAwareHints]; found {
		warnings = append(warnings, fmt.Sprintf("annotation %s is deprecated, please use %s instead",
			corev1.DeprecatedAnnotationTopologyAwareHints, corev1.AnnotationTopologyMode))
	}
	for i, address := range spec.ClusterIPs {
		warnings = append(warnings, define.IPWarnings(path.Child("clusterIPs").Index(i), address)...)
	}
	for i, address := range spec.ExternalIPs {
		warnings = append(warnings, define.IPWarnings(path.Child("externalIPs").Index(i), address)...)
	}
	warnings = append(warnings, define.IPWarnings(path.Child("loadBalancerIP"), spec.LoadBalancerIP)...)
	for i, text := range spec.LoadBalancerSourceRanges {
		warnings = append(warnings, define.CIDRWarnings(path.Child("loadBalancerSourceRanges").Index(i), text)...)
	}
	return warnings
}

func ignoredFieldWarnings(spec *corev1.ServiceSpec) (warnings []string) {
	ignored := func(applies bool, name, when string) {
		if applies {
			warnings = append(warnings, "spec."+name+" is ignored "+when)
		}
	}
	if isHeadless(spec) {
		const headless = "for headless services"
		ignored(spec.LoadBalancerIP != "", "loadBalancerIP", headless)
		ignored(len(spec.ExternalIPs) > 0, "externalIPs", headless)
		ignored(spec.SessionAffinity != corev1.ServiceAffinityNone, "SessionAffinity", headless)
	}
	ignored(!hasClusterIP(spec) && len(spec.ExternalIPs) > 0, "externalIPs", `when spec.type is "ExternalName"`)
	ignored(hasClusterIP(spec) && spec.ExternalName != "", "externalName", `when spec.type is not "ExternalName"`)
	return warnings
}

func statusWarnings(service, _ *corev1.Service) (warnings []string) {
	path := field.NewPath("status", "loadBalancer", "ingress")
	for i, address := range service.Status.LoadBalancer.Ingress {
		warnings = append(warnings, define.IPWarnings(path.Index(i), address.IP)...)
	}
	return warnings
}

package services

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/pods"
)

func validateServiceStatus(_ context.Context, check *define.Checker, service, _ *corev1.Service) {
	at, addresses := check.At("status", "loadBalancer", "ingress"), service.Status.LoadBalancer.Ingress
	if len(addresses) > 0 && service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		at.Forbidden("may only be used when `spec.type` is 'LoadBalancer'")
	}
	for i, address := range addresses {
		at.Index(i).LoadBalancerIngress(address.IP, address.Hostname)
	}
}

func validateService(ctx context.Context, check *define.Checker, service, old *corev1.Service) {
	check, spec := check.At("spec"), &service.Spec
	define.OneOf(check.At("type"), spec.Type, corev1.ServiceTypeClusterIP,
		corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
	define.OneOf(check.At("sessionAffinity"),
		spec.SessionAffinity, corev1.ServiceAffinityClientIP, corev1.ServiceAffinityNone)
	check.At("selector").Labels(spec.Selector)
	headless := spec.ClusterIP == corev1.ClusterIPNone
	if headless && spec.SessionAffinity != corev1.ServiceAffinityNone {
		warning.AddWarning(ctx, "", "spec.SessionAffinity is ignored for headless services")
	}
	switch {
	case !hasClusterIP(spec):
		if len(spec.ClusterIPs) > 0 {
			check.At("clusterIPs").Forbidden("may not be set for ExternalName services")
		}
		if check.At("externalName").NotEmpty(spec.ExternalName) {
			check.At("externalName").DNSSubdomain(strings.TrimSuffix(spec.ExternalName, "."))
		}
	case headless && hasNodePorts(spec):
		check.At("clusterIPs").Index(0).Invalid(spec.ClusterIP,
			fmt.Sprintf("may not be set to 'None' for %s services", spec.Type))
	case !headless && len(spec.Ports) == 0:
		check.At("ports").Required("")
	}
	if old != nil && hasClusterIP(spec) && hasClusterIP(&old.Spec) && spec.ClusterIP != old.Spec.ClusterIP {
		check.At("clusterIPs").Index(0).Invalid(spec.ClusterIPs, "may not change once set")
	}
	for i, address := range spec.ExternalIPs {
		check.Add(validation.IsValidIPForLegacyField(check.At("externalIPs").Index(i).Path, address, false, nil)...)
	}
	policy := spec.ExternalTrafficPolicy
	if isExternal(spec) {
		define.OneOf(check.At("externalTrafficPolicy"),
			policy, corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal)
	} else if policy != "" {
		check.At("externalTrafficPolicy").Invalid(policy, "may only be set for externally-accessible services")
	}
	validateServicePorts(check.At("ports"), spec)
}

func validateServicePorts(check *define.Checker, spec *corev1.ServiceSpec) {
	names, ports, nodePorts := map[string]bool{}, map[corev1.ServicePort]bool{}, map[corev1.ServicePort]bool{}
	for i, port := range spec.Ports {
		at := check.Index(i)
		if port.Name != "" || len(spec.Ports) > 1 {
			at.At("name").DNSLabel(port.Name)
		}
		if port.Name != "" {
			define.Unique(at.At("name"), names, port.Name)
		}
		at.At("port").Port(port.Port)
		at.At("targetPort").PortOrName(port.TargetPort)
		pods.ValidateProtocol(at.At("protocol"), port.Protocol)
		define.Unique(at, ports, corev1.ServicePort{Protocol: port.Protocol, Port: port.Port})
		if port.NodePort == 0 {
			continue
		}
		define.Unique(at.At("nodePort"), nodePorts, corev1.ServicePort{Protocol: port.Protocol, NodePort: port.NodePort})
		if spec.Type == corev1.ServiceTypeClusterIP {
			at.At("nodePort").Forbidden("may not be used when `type` is 'ClusterIP'")
		}
	}
}

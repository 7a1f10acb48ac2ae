package services

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const (
	onlyForLoadBalancers = "may only be used when `type` is 'LoadBalancer'"
	maxAffinitySeconds   = 24 * 60 * 60
)

func validateService(_ context.Context, root *define.Checker, service, old *corev1.Service) {
	check, spec := root.At("spec"), &service.Spec
	define.OneOf(check.At("type"), spec.Type, corev1.ServiceTypeClusterIP,
		corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
	check.At("selector").Labels(spec.Selector)
	switch {
	case !hasClusterIP(spec):
		validateAlias(check, spec)
	case isHeadless(spec) && hasNodePorts(spec):
		check.At("clusterIPs").Index(0).Invalid(spec.ClusterIP,
			fmt.Sprintf("may not be set to 'None' for %s services", spec.Type))
	case !isHeadless(spec) && len(spec.Ports) == 0:
		check.At("ports").Required("")
	}
	for i, address := range spec.ExternalIPs {
		if at := check.At("externalIPs").Index(i); at.ValidIP(address) {
			at.RoutableIP(address)
		}
	}
	validatePorts(check.At("ports"), spec)
	validateAffinity(check, spec)
	validateTraffic(check, spec)
	validateLoadBalancer(check, spec)
	validateSourceRanges(root, service)
	validateTopologyMode(root.At("metadata", "annotations"), service.Annotations)
	if old != nil {
		validateUpdate(check, spec, &old.Spec)
	}
}

func validateUpdate(check *define.Checker, spec, old *corev1.ServiceSpec) {
	if hasClusterIP(spec) && hasClusterIP(old) {
		validateAddressingUpdate(check, spec, old)
	}
	if isLoadBalancer(spec) && isLoadBalancer(old) && !define.Equal(spec.LoadBalancerClass, old.LoadBalancerClass) {
		check.At("loadBalancerClass").Invalid(spec.LoadBalancerClass, "may not change once set")
	}
	if hasHealthCheck(spec) && hasHealthCheck(old) && spec.HealthCheckNodePort != old.HealthCheckNodePort {
		check.At("healthCheckNodePort").Forbidden("field is immutable")
	}
}

// validateAlias checks a Service of the type ExternalName.
func validateAlias(check *define.Checker, spec *corev1.ServiceSpec) {
	const notForAliases = "may not be set for ExternalName services"
	if len(spec.ClusterIPs) > 0 {
		check.At("clusterIPs").Forbidden(notForAliases)
	}
	if len(spec.IPFamilies) > 0 {
		check.At("ipFamilies").Forbidden(notForAliases)
	}
	if spec.IPFamilyPolicy != nil {
		check.At("ipFamilyPolicy").Forbidden(notForAliases)
	}
	if name := strings.TrimSuffix(spec.ExternalName, "."); check.At("externalName").NotEmpty(name) {
		check.At("externalName").DNSSubdomain(name)
	}
}

func validatePorts(check *define.Checker, spec *corev1.ServiceSpec) {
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
		at.At("protocol").Protocol(port.Protocol)
		if port.AppProtocol != nil {
			at.At("appProtocol").QualifiedName(*port.AppProtocol)
		}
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

func validateAffinity(check *define.Checker, spec *corev1.ServiceSpec) {
	define.OneOf(check.At("sessionAffinity"), spec.SessionAffinity, corev1.ServiceAffinityClientIP,
		corev1.ServiceAffinityNone)
	if spec.SessionAffinity != corev1.ServiceAffinityClientIP {
		return
	}
	if seconds := *spec.SessionAffinityConfig.ClientIP.TimeoutSeconds; seconds < 1 || seconds > maxAffinitySeconds {
		check.At("sessionAffinityConfig", "clientIP", "timeoutSeconds").
			Invalid(seconds, fmt.Sprintf("must be from 1 to %d", maxAffinitySeconds))
	}
}

func validateTraffic(check *define.Checker, spec *corev1.ServiceSpec) {
	if policy := spec.ExternalTrafficPolicy; isExternal(spec) {
		define.OneOf(check.At("externalTrafficPolicy"), policy,
			corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal)
	} else if policy != "" {
		check.At("externalTrafficPolicy").Invalid(policy, "may only be set for externally-accessible services")
	}
	if port := spec.HealthCheckNodePort; hasHealthCheck(spec) {
		check.At("healthCheckNodePort").Port(port)
	} else if port != 0 {
		check.At("healthCheckNodePort").Invalid(port,
			"is only for a LoadBalancer whose `externalTrafficPolicy` is 'Local'")
	}
	if policy := spec.InternalTrafficPolicy; policy != nil {
		define.OneOf(check.At("internalTrafficPolicy"), *policy,
			corev1.ServiceInternalTrafficPolicyCluster, corev1.ServiceInternalTrafficPolicyLocal)
	}
	if preference := spec.TrafficDistribution; preference != nil {
		define.OneOf(check.At("trafficDistribution"), *preference,
			corev1.ServiceTrafficDistributionPreferClose, //nolint:staticcheck // deprecated, and still accepted
			corev1.ServiceTrafficDistributionPreferSameZone, corev1.ServiceTrafficDistributionPreferSameNode)
	}
}

func validateLoadBalancer(check *define.Checker, spec *corev1.ServiceSpec) {
	if class := spec.LoadBalancerClass; class != nil && isLoadBalancer(spec) {
		check.At("loadBalancerClass").QualifiedName(*class)
	} else if class != nil {
		check.At("loadBalancerClass").Forbidden(onlyForLoadBalancers)
	}
	if spec.AllocateLoadBalancerNodePorts != nil && !isLoadBalancer(spec) {
		check.At("allocateLoadBalancerNodePorts").Forbidden(onlyForLoadBalancers)
	}
}

// validateSourceRanges checks the field, or else the annotation that came before it. Both allow spaces around a range.
func validateSourceRanges(root *define.Checker, service *corev1.Service) {
	const key = corev1.AnnotationLoadBalancerSourceRangesKey
	var check *define.Checker
	if ranges := service.Spec.LoadBalancerSourceRanges; len(ranges) > 0 {
		check = root.At("spec", "LoadBalancerSourceRanges") // kube-apiserver's spelling
		for i, text := range ranges {
			check.Index(i).ValidCIDR(strings.TrimSpace(text))
		}
	} else if list, found := service.Annotations[key]; found {
		check = root.At("metadata", "annotations").Key(key)
		if strings.TrimSpace(list) != "" {
			for text := range strings.SplitSeq(list, ",") {
				check.ValidCIDR(strings.TrimSpace(text))
			}
		}
	}
	if check != nil && !isLoadBalancer(&service.Spec) {
		check.Forbidden(onlyForLoadBalancers)
	}
}

func validateTopologyMode(check *define.Checker, annotations map[string]string) {
	mode, hasMode := annotations[corev1.AnnotationTopologyMode]
	hints, hasHints := annotations[corev1.DeprecatedAnnotationTopologyAwareHints]
	if hasMode && hasHints && mode != hints {
		check.Key(corev1.AnnotationTopologyMode).
			Invalid(mode, "must equal the annotation "+corev1.DeprecatedAnnotationTopologyAwareHints)
	}
}

func validateServiceStatus(_ context.Context, check *define.Checker, service, _ *corev1.Service) {
	check, addresses := check.At("status", "loadBalancer", "ingress"), service.Status.LoadBalancer.Ingress
	if len(addresses) > 0 && !isLoadBalancer(&service.Spec) {
		check.Forbidden("may only be used when `spec.type` is 'LoadBalancer'")
		return
	}
	for i, address := range addresses {
		check.Index(i).LoadBalancerIngress(address.IP, address.Hostname)
		switch mode := check.Index(i).At("ipMode"); {
		case address.IPMode == nil && address.IP != "":
			mode.Required("an `ip` needs one")
		case address.IPMode != nil && address.IP == "":
			mode.Forbidden("may not be set without `ip`")
		case address.IPMode != nil:
			define.OneOf(mode, *address.IPMode, corev1.LoadBalancerIPModeProxy, corev1.LoadBalancerIPModeVIP)
		}
	}
}

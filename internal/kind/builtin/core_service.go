package builtin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/warning"
)

func services() row {
	return define(names{
		version: corev1.SchemeGroupVersion, resource: "services", short: []string{"svc"}, categories: inAll(), namespaced: true, status: true,
		fields: map[string]string{"spec.clusterIP": "", "spec.type": ""},
	}, func(env Environment) behavior[corev1.Service] {
		return behavior[corev1.Service]{
			validateStatus: validateServiceStatus,
			name:           metavalidation.NameIsDNS1035Label, defaults: defaultService, validate: validateService, claims: serviceClaims,
			prepare: func(ctx context.Context, service, old *corev1.Service, _ user.Info) error {
				if old != nil {
					carryOver(service, old)
				}
				return allocate(ctx, env, service, old)
			},
			createOnUpdate: true, deletion: answersWithObject(),
			columns: aged(
				text("Type", func(s *corev1.Service) string { return string(s.Spec.Type) }),
				text("Cluster-IP", func(s *corev1.Service) string { return orNone(s.Spec.ClusterIP) }),
				text("External-IP", externalAddresses),
				text("Port(s)", func(s *corev1.Service) string {
					return orNone(joined(s.Spec.Ports, func(port corev1.ServicePort) string {
						if port.NodePort > 0 {
							return fmt.Sprintf("%d:%d/%s", port.Port, port.NodePort, port.Protocol)
						}
						return fmt.Sprintf("%d/%s", port.Port, port.Protocol)
					}))
				}),
				text("Selector", func(s *corev1.Service) string { return labels.FormatLabels(s.Spec.Selector) }).wide(),
			),
		}
	})
}

func externalAddresses(service *corev1.Service) string {
	switch service.Spec.Type {
	case corev1.ServiceTypeExternalName:
		return service.Spec.ExternalName
	case corev1.ServiceTypeLoadBalancer:
		var addresses []string
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			addresses = append(addresses, cmp.Or(ingress.IP, ingress.Hostname))
		}
		slices.Sort(addresses)
		return cmp.Or(strings.Join(append(addresses, service.Spec.ExternalIPs...), ","), "<pending>")
	default:
		return orNone(strings.Join(service.Spec.ExternalIPs, ","))
	}
}

func hasClusterIP(spec *corev1.ServiceSpec) bool { return spec.Type != corev1.ServiceTypeExternalName }

func hasNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer
}

func hasHealthCheck(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeLoadBalancer && spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func isExternal(spec *corev1.ServiceSpec) bool {
	return hasNodePorts(spec) || (spec.Type == corev1.ServiceTypeClusterIP && len(spec.ExternalIPs) > 0)
}

func defaultService(service *corev1.Service) {
	spec := &service.Spec
	orDefault(&spec.Type, corev1.ServiceTypeClusterIP)
	switch orDefault(&spec.SessionAffinity, corev1.ServiceAffinityNone); spec.SessionAffinity {
	case corev1.ServiceAffinityNone:
		spec.SessionAffinityConfig = nil
	case corev1.ServiceAffinityClientIP:
		config := orNew(&orNew(&spec.SessionAffinityConfig, corev1.SessionAffinityConfig{}).ClientIP, corev1.ClientIPConfig{})
		orNew(&config.TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		orDefault(&port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	if isExternal(spec) {
		orDefault(&spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if orNew(&spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster); !hasClusterIP(spec) {
		spec.InternalTrafficPolicy = nil
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		orNew(&spec.AllocateLoadBalancerNodePorts, true)
		for i, ingress := range service.Status.LoadBalancer.Ingress {
			if ingress.IP != "" {
				orNew(&service.Status.LoadBalancer.Ingress[i].IPMode, corev1.LoadBalancerIPModeVIP)
			}
		}
	}
}

// carryOver keeps what was allocated and an update leaves out, and drops what a new type has no use for.
func carryOver(service, previous *corev1.Service) {
	spec, old := &service.Spec, &previous.Spec
	switch {
	case hasClusterIP(spec) && hasClusterIP(old):
		orDefault(&spec.ClusterIP, old.ClusterIP)
		if spec.ClusterIP != old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs) {
			spec.ClusterIPs = nil
		}
		if spec.IPFamilyPolicy == nil && len(spec.IPFamilies) == 0 {
			spec.IPFamilyPolicy, spec.IPFamilies = old.IPFamilyPolicy, old.IPFamilies
		}
	case hasClusterIP(old) && (spec.ClusterIP == old.ClusterIP || spec.ClusterIP == ""):
		spec.ClusterIP, spec.ClusterIPs, spec.IPFamilies, spec.IPFamilyPolicy = "", nil, nil, nil
	}
	keepNodePorts(spec, old)
	if hasHealthCheck(spec) {
		orDefault(&spec.HealthCheckNodePort, old.HealthCheckNodePort)
	} else if spec.HealthCheckNodePort == old.HealthCheckNodePort {
		spec.HealthCheckNodePort = 0
	}
	if !isExternal(spec) && spec.ExternalTrafficPolicy == old.ExternalTrafficPolicy {
		spec.ExternalTrafficPolicy = ""
	}
	if old.Type == corev1.ServiceTypeLoadBalancer && spec.Type != old.Type {
		spec.AllocateLoadBalancerNodePorts, spec.LoadBalancerClass, service.Status.LoadBalancer = nil, nil, corev1.LoadBalancerStatus{}
	}
}

func validateServiceStatus(_ context.Context, check *checker, service, _ *corev1.Service) {
	at, addresses := check.at("status", "loadBalancer", "ingress"), service.Status.LoadBalancer.Ingress
	if len(addresses) > 0 && service.Spec.Type != corev1.ServiceTypeLoadBalancer {
		at.forbidden("may only be used when `spec.type` is 'LoadBalancer'")
	}
	for i, address := range addresses {
		at.index(i).balancer(address.IP, address.Hostname)
	}
}

func validateService(ctx context.Context, check *checker, service, old *corev1.Service) {
	check, spec := check.at("spec"), &service.Spec
	oneOf(check.at("type"), spec.Type, corev1.ServiceTypeClusterIP, corev1.ServiceTypeExternalName, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
	oneOf(check.at("sessionAffinity"), spec.SessionAffinity, corev1.ServiceAffinityClientIP, corev1.ServiceAffinityNone)
	check.at("selector").labels(spec.Selector)
	headless := spec.ClusterIP == corev1.ClusterIPNone
	if headless && spec.SessionAffinity != corev1.ServiceAffinityNone {
		warning.AddWarning(ctx, "", "spec.SessionAffinity is ignored for headless services")
	}
	switch {
	case !hasClusterIP(spec):
		if len(spec.ClusterIPs) > 0 {
			check.at("clusterIPs").forbidden("may not be set for ExternalName services")
		}
		if check.at("externalName").present(spec.ExternalName) {
			check.at("externalName").subdomain(strings.TrimSuffix(spec.ExternalName, "."))
		}
	case headless && hasNodePorts(spec):
		check.at("clusterIPs").index(0).invalid(spec.ClusterIP, fmt.Sprintf("may not be set to 'None' for %s services", spec.Type))
	case !headless && len(spec.Ports) == 0:
		check.at("ports").required("")
	}
	if old != nil && hasClusterIP(spec) && hasClusterIP(&old.Spec) && spec.ClusterIP != old.Spec.ClusterIP {
		check.at("clusterIPs").index(0).invalid(spec.ClusterIPs, "may not change once set")
	}
	for i, address := range spec.ExternalIPs {
		check.add(validation.IsValidIPForLegacyField(check.at("externalIPs").index(i).path, address, false, nil)...)
	}
	if policy := spec.ExternalTrafficPolicy; isExternal(spec) {
		oneOf(check.at("externalTrafficPolicy"), policy, corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal)
	} else if policy != "" {
		check.at("externalTrafficPolicy").invalid(policy, "may only be set for externally-accessible services")
	}
	validateServicePorts(check.at("ports"), spec)
}

func validateServicePorts(check *checker, spec *corev1.ServiceSpec) {
	names, ports, nodePorts := map[string]bool{}, map[corev1.ServicePort]bool{}, map[corev1.ServicePort]bool{}
	for i, port := range spec.Ports {
		at := check.index(i)
		if port.Name != "" || len(spec.Ports) > 1 {
			at.at("name").label(port.Name)
		}
		if port.Name != "" {
			unique(at.at("name"), names, port.Name)
		}
		at.at("port").port(port.Port)
		at.at("targetPort").portOrName(port.TargetPort)
		validateProtocol(at.at("protocol"), port.Protocol)
		unique(at, ports, corev1.ServicePort{Protocol: port.Protocol, Port: port.Port})
		if port.NodePort == 0 {
			continue
		}
		unique(at.at("nodePort"), nodePorts, corev1.ServicePort{Protocol: port.Protocol, NodePort: port.NodePort})
		if spec.Type == corev1.ServiceTypeClusterIP {
			at.at("nodePort").forbidden("may not be used when `type` is 'ClusterIP'")
		}
	}
}

// keepNodePorts gives each port that states no node port the one that it had, and takes them away if the type has none.
func keepNodePorts(spec, old *corev1.ServiceSpec) {
	byName, had, used := map[string]int32{}, map[int32]bool{}, map[int32]bool{}
	for _, port := range slices.Backward(old.Ports) {
		byName[port.Name], had[port.NodePort] = port.NodePort, true
	}
	for _, port := range spec.Ports {
		used[port.NodePort] = true
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		earlier := byName[port.Name]
		if !hasNodePorts(spec) && had[port.NodePort] {
			port.NodePort = 0
		} else if hasNodePorts(spec) && port.NodePort == 0 && !used[earlier] {
			port.NodePort, used[earlier] = earlier, true
		}
	}
}

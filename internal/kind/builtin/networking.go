package builtin

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

func networkingKinds() []row {
	type (
		ingress = networkingv1.Ingress
		class   = networkingv1.IngressClass
		policy  = networkingv1.NetworkPolicy
	)
	version := networkingv1.SchemeGroupVersion
	return []row{
		define(names{version: version, resource: "ingresses", short: []string{"ing"}, namespaced: true, status: true}, func(Environment) behavior[ingress] {
			return behavior[ingress]{generation: true, validate: validateIngress, validateStatus: validateIngressStatus, columns: aged(
				text("Class", func(i *ingress) string { return valueOr(i.Spec.IngressClassName, none) }),
				text("Hosts", func(i *ingress) string {
					hosts := strings.Split(joined(i.Spec.Rules, func(rule networkingv1.IngressRule) string { return rule.Host }), ",")
					return firstFew(slices.DeleteFunc(hosts, func(host string) bool { return host == "" }), "*")
				}),
				text("Address", func(i *ingress) string {
					return joined(i.Status.LoadBalancer.Ingress, func(at networkingv1.IngressLoadBalancerIngress) string { return cmp.Or(at.IP, at.Hostname) })
				}),
				text("Ports", func(i *ingress) string { return map[bool]string{false: "80", true: "80, 443"}[len(i.Spec.TLS) > 0] }),
			)}
		}),
		define(names{version: version, resource: "ingressclasses"}, func(Environment) behavior[class] {
			return behavior[class]{
				generation: true, columns: aged(text("Controller", func(c *class) string { return c.Spec.Controller })),
				defaults: func(c *class) {
					if c.Spec.Parameters != nil {
						orNew(&c.Spec.Parameters.Scope, networkingv1.IngressClassParametersReferenceScopeCluster)
					}
				},
			}
		}),
		define(names{version: version, resource: "networkpolicies", short: []string{"netpol"}, namespaced: true}, func(Environment) behavior[policy] {
			return behavior[policy]{
				generation: true, defaults: defaultNetworkPolicy,
				columns: aged(text("Pod-Selector", func(p *policy) string { return metav1.FormatLabelSelector(&p.Spec.PodSelector) })),
			}
		}),
		define(names{version: version, resource: "ipaddresses", short: []string{"ip"}}, func(Environment) behavior[networkingv1.IPAddress] {
			return behavior[networkingv1.IPAddress]{name: pathName}
		}),
		define[networkingv1.ServiceCIDR](names{version: version, resource: "servicecidrs", status: true}, nil),
	}
}

func defaultNetworkPolicy(policy *networkingv1.NetworkPolicy) {
	spec := &policy.Spec
	defaultPorts := func(ports []networkingv1.NetworkPolicyPort) {
		for i := range ports {
			orNew(&ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
	for _, rule := range spec.Ingress {
		defaultPorts(rule.Ports)
	}
	for _, rule := range spec.Egress {
		defaultPorts(rule.Ports)
	}
	if len(spec.PolicyTypes) == 0 {
		if spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}; len(spec.Egress) > 0 {
			spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
}

func validateIngressStatus(_ context.Context, check *checker, obj, _ *networkingv1.Ingress) {
	for i, address := range obj.Status.LoadBalancer.Ingress {
		check.at("status", "loadBalancer", "ingress").index(i).balancer(address.IP, address.Hostname)
	}
}

func validateIngress(_ context.Context, check *checker, ingress, _ *networkingv1.Ingress) {
	check, spec := check.at("spec"), &ingress.Spec
	if spec.DefaultBackend != nil {
		validateBackend(check.at("defaultBackend"), spec.DefaultBackend)
	} else if len(spec.Rules) == 0 {
		check.invalid(spec.Rules, "either `defaultBackend` or `rules` must be specified")
	}
	check.at("ingressClassName").subdomain(valueOr(spec.IngressClassName, ""))
	for i, tls := range spec.TLS {
		for j, host := range tls.Hosts {
			validateHost(check.at("tls").index(i).at("hosts").index(j), host)
		}
		check.at("tls").index(i).at("secretName").subdomain(tls.SecretName)
	}
	for i, rule := range spec.Rules {
		at := check.at("rules").index(i)
		if _, err := netip.ParseAddr(rule.Host); err == nil {
			at.at("host").invalid(rule.Host, "must be a DNS name, not an IP address")
		}
		if validateHost(at.at("host"), rule.Host); rule.HTTP == nil {
			continue
		}
		if len(rule.HTTP.Paths) == 0 {
			at.at("http", "paths").required("")
		}
		for j, path := range rule.HTTP.Paths {
			validateIngressPath(at.at("http", "paths").index(j), path)
		}
	}
}

func validateHost(check *checker, host string) {
	if strings.Contains(host, "*") {
		check.invalid(host, validation.IsWildcardDNS1123Subdomain(host)...)
	} else {
		check.subdomain(host)
	}
}

func validateIngressPath(check *checker, path networkingv1.HTTPIngressPath) {
	if path.PathType == nil {
		check.at("pathType").required("pathType must be specified")
		return
	}
	oneOf(check.at("pathType"), *path.PathType, networkingv1.PathTypeExact, networkingv1.PathTypeImplementationSpecific, networkingv1.PathTypePrefix)
	if !strings.HasPrefix(path.Path, "/") && (path.Path != "" || *path.PathType != networkingv1.PathTypeImplementationSpecific) {
		check.at("path").invalid(path.Path, "must be an absolute path")
	}
	validateBackend(check.at("backend"), &path.Backend)
}

func validateBackend(check *checker, backend *networkingv1.IngressBackend) {
	switch service := backend.Service; {
	case service != nil && backend.Resource != nil:
		check.invalid("", "cannot set both resource and service backends")
	case service == nil && backend.Resource == nil:
		check.invalid("", "resource or service backend is required")
	case service != nil:
		if check.at("service", "name").present(service.Name) {
			check.at("service", "name").invalid(service.Name, validation.IsDNS1035Label(service.Name)...)
		}
		switch port := service.Port; {
		case port.Name != "" && port.Number != 0:
			check.invalid("", "cannot set both port name & port number")
		case port.Name != "":
			check.at("service", "port", "name").invalid(port.Name, validation.IsValidPortName(port.Name)...)
		case port.Number != 0:
			check.at("service", "port", "number").port(port.Number)
		default:
			check.required("port name or number is required")
		}
	}
}

func endpointSlices() row {
	type slice = discoveryv1.EndpointSlice
	return define(names{version: discoveryv1.SchemeGroupVersion, resource: "endpointslices", namespaced: true}, func(Environment) behavior[slice] {
		return behavior[slice]{
			generation: true, specOf: func(s *slice) any { return []any{s.Labels, s.AddressType, s.Endpoints, s.Ports} },
			defaults: func(s *slice) {
				for i := range s.Ports {
					orNew(&s.Ports[i].Name, "")
					orNew(&s.Ports[i].Protocol, corev1.ProtocolTCP)
				}
			},
			columns: aged(
				text("AddressType", func(s *slice) string { return string(s.AddressType) }),
				text("Ports", func(s *slice) string {
					return cmp.Or(joined(s.Ports, func(port discoveryv1.EndpointPort) string { return valueOr(port.Port, *port.Name) }), unset)
				}),
				text("Endpoints", func(s *slice) string {
					var addresses []string
					for _, endpoint := range s.Endpoints {
						addresses = append(addresses, endpoint.Addresses...)
					}
					return firstFew(addresses, unset)
				})),
		}
	})
}

package networking

import (
	"context"
	"net/netip"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func validateIngressStatus(_ context.Context, check *define.Checker, obj, _ *networkingv1.Ingress) {
	for i, address := range obj.Status.LoadBalancer.Ingress {
		check.At("status", "loadBalancer", "ingress").Index(i).LoadBalancerIngress(address.IP, address.Hostname)
	}
}

func validateIngress(_ context.Context, check *define.Checker, ingress, _ *networkingv1.Ingress) {
	check, spec := check.At("spec"), &ingress.Spec
	if spec.DefaultBackend != nil {
		validateBackend(check.At("defaultBackend"), spec.DefaultBackend)
	} else if len(spec.Rules) == 0 {
		check.Invalid(spec.Rules, "either `defaultBackend` or `rules` must be specified")
	}
	check.At("ingressClassName").DNSSubdomain(define.ValueOr(spec.IngressClassName, ""))
	for i, tls := range spec.TLS {
		for j, host := range tls.Hosts {
			validateHost(check.At("tls").Index(i).At("hosts").Index(j), host)
		}
		check.At("tls").Index(i).At("secretName").DNSSubdomain(tls.SecretName)
	}
	for i, rule := range spec.Rules {
		at := check.At("rules").Index(i)
		if _, err := netip.ParseAddr(rule.Host); err == nil {
			at.At("host").Invalid(rule.Host, "must be a DNS name, not an IP address")
		}
		validateHost(at.At("host"), rule.Host)
		if rule.HTTP == nil {
			continue
		}
		if len(rule.HTTP.Paths) == 0 {
			at.At("http", "paths").Required("")
		}
		for j, path := range rule.HTTP.Paths {
			validateIngressPath(at.At("http", "paths").Index(j), path)
		}
	}
}

func validateHost(check *define.Checker, host string) {
	if strings.Contains(host, "*") {
		check.Invalid(host, validation.IsWildcardDNS1123Subdomain(host)...)
	} else {
		check.DNSSubdomain(host)
	}
}

func validateIngressPath(check *define.Checker, path networkingv1.HTTPIngressPath) {
	if path.PathType == nil {
		check.At("pathType").Required("pathType must be specified")
		return
	}
	define.OneOf(check.At("pathType"), *path.PathType, networkingv1.PathTypeExact,
		networkingv1.PathTypeImplementationSpecific, networkingv1.PathTypePrefix)
	if !strings.HasPrefix(path.Path, "/") &&
		(path.Path != "" || *path.PathType != networkingv1.PathTypeImplementationSpecific) {
		check.At("path").Invalid(path.Path, "must be an absolute path")
	}
	validateBackend(check.At("backend"), &path.Backend)
}

func validateBackend(check *define.Checker, backend *networkingv1.IngressBackend) {
	switch service := backend.Service; {
	case service != nil && backend.Resource != nil:
		check.Invalid("", "cannot set both resource and service backends")
	case service == nil && backend.Resource == nil:
		check.Invalid("", "resource or service backend is required")
	case service != nil:
		if check.At("service", "name").NotEmpty(service.Name) {
			check.At("service", "name").Invalid(service.Name, validation.IsDNS1035Label(service.Name)...)
		}
		switch port := service.Port; {
		case port.Name != "" && port.Number != 0:
			check.Invalid("", "cannot set both port name & port number")
		case port.Name != "":
			check.At("service", "port", "name").Invalid(port.Name, validation.IsValidPortName(port.Name)...)
		case port.Number != 0:
			check.At("service", "port", "number").Port(port.Number)
		default:
			check.Required("port name or number is required")
		}
	}
}

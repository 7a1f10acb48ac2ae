package networking

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/builtin/services"
)

type ingress = networkingv1.Ingress

// classAnnotation named an Ingress's class before spec.ingressClassName did.
const classAnnotation = "kubernetes.io/ingress.class"

func describeIngress(define.Environment) define.Behavior[ingress] {
	return define.Behavior[ingress]{
		Generation:     true,
		Validate:       validateIngress,
		ValidateStatus: validateIngressStatus,
		Warnings:       ingressWarnings,
		StatusWarnings: ingressStatusWarnings,
		Columns: define.WithNameAndAge(
			define.TextColumn("Class", func(i *ingress) string {
				return define.ValueOr(i.Spec.IngressClassName, define.None)
			}),
			define.TextColumn("Hosts", listHosts),
			define.TextColumn("Address", listAddresses),
			define.TextColumn("Ports", func(i *ingress) string {
				if len(i.Spec.TLS) > 0 {
					return "80, 443"
				}
				return "80"
			}),
		),
	}
}

// listHosts shows three hosts. As on kube-apiserver, what it counts beyond them are rules, with a host or without.
func listHosts(i *ingress) string {
	const shown = 3
	var hosts []string
	for _, rule := range i.Spec.Rules {
		if len(hosts) == shown {
			return fmt.Sprintf("%s + %d more...", strings.Join(hosts, ","), len(i.Spec.Rules)-shown)
		}
		if rule.Host != "" {
			hosts = append(hosts, rule.Host)
		}
	}
	return cmp.Or(strings.Join(hosts, ","), "*")
}

func listAddresses(i *ingress) string {
	textOf := func(at networkingv1.IngressLoadBalancerIngress) string { return cmp.Or(at.IP, at.Hostname) }
	return strings.Join(define.DistinctTexts(i.Status.LoadBalancer.Ingress, textOf), ",")
}

func ingressWarnings(obj, old *ingress) []string {
	if _, annotated := obj.Annotations[classAnnotation]; annotated && old == nil && obj.Spec.IngressClassName == nil {
		return []string{fmt.Sprintf("annotation %q is deprecated, please use 'spec.ingressClassName' instead",
			classAnnotation)}
	}
	return nil
}

func ingressStatusWarnings(obj, _ *ingress) (warnings []string) {
	path := field.NewPath("status", "loadBalancer", "ingress")
	for i, address := range obj.Status.LoadBalancer.Ingress {
		warnings = append(warnings, define.IPWarnings(path.Index(i), address.IP)...)
	}
	return warnings
}

func validateIngressStatus(_ context.Context, check *define.Checker, obj, _ *ingress) {
	for i, address := range obj.Status.LoadBalancer.Ingress {
		check.At("status", "loadBalancer", "ingress").Index(i).LoadBalancerIngress(address.IP, address.Hostname)
	}
}

func validateIngress(_ context.Context, root *define.Checker, obj, old *ingress) {
	check, spec := root.At("spec"), &obj.Spec
	if spec.DefaultBackend != nil {
		validateBackend(check.At("defaultBackend"), spec.DefaultBackend)
	} else if len(spec.Rules) == 0 {
		check.Invalid(spec.Rules, "either `defaultBackend` or `rules` must be specified")
	}
	check.At("ingressClassName").NameIfSet(spec.IngressClassName)
	class, annotated := obj.Annotations[classAnnotation]
	if old == nil && annotated && spec.IngressClassName != nil && class != *spec.IngressClassName {
		root.At("annotations", classAnnotation).Invalid(class, "must match `ingressClassName` when both are specified")
	}
	for i, tls := range spec.TLS {
		for j, host := range tls.Hosts {
			validateHost(check.At("tls").Index(i).At("hosts").Index(j), host)
		}
		check.At("tls").Index(i).At("secretName").DNSSubdomain(tls.SecretName)
	}
	for i, rule := range spec.Rules {
		validateRule(check.At("rules").Index(i), rule)
	}
}

func validateRule(check *define.Checker, rule networkingv1.IngressRule) {
	if define.ParseIP(rule.Host).IsValid() {
		check.At("host").Invalid(rule.Host, "must be a DNS name, not an IP address")
	}
	if rule.Host != "" {
		validateHost(check.At("host"), rule.Host)
	}
	if rule.HTTP == nil {
		return
	}
	if len(rule.HTTP.Paths) == 0 {
		check.At("http", "paths").Required("")
	}
	for i, path := range rule.HTTP.Paths {
		validateIngressPath(check.At("http", "paths").Index(i), path)
	}
}

func validateHost(check *define.Checker, host string) {
	if strings.Contains(host, "*") {
		check.Invalid(host, validation.IsWildcardDNS1123Subdomain(host)...)
	} else {
		check.NameIfSet(&host)
	}
}

func validateIngressPath(check *define.Checker, path networkingv1.HTTPIngressPath) {
	if path.PathType == nil {
		check.At("pathType").Required("pathType must be specified")
		return
	}
	switch *path.PathType {
	case networkingv1.PathTypeExact, networkingv1.PathTypePrefix:
		validateAbsolute(check.At("path"), path.Path)
		validateNormalized(check.At("path"), path.Path)
	case networkingv1.PathTypeImplementationSpecific:
		validateAbsolute(check.At("path"), cmp.Or(path.Path, "/"))
	default:
		define.OneOf(check.At("pathType"), *path.PathType,
			networkingv1.PathTypeExact, networkingv1.PathTypeImplementationSpecific, networkingv1.PathTypePrefix)
	}
	validateBackend(check.At("backend"), &path.Backend)
}

func validateAbsolute(check *define.Checker, path string) {
	if !strings.HasPrefix(path, "/") {
		check.Invalid(path, "must be an absolute path")
	}
}

// validateNormalized refuses a path that proxies would rewrite before they match it.
func validateNormalized(check *define.Checker, path string) {
	for _, part := range []string{"//", "/./", "/../", "%2f", "%2F"} {
		if strings.Contains(path, part) {
			check.Invalid(path, "must not contain '"+part+"'")
		}
	}
	for _, end := range []string{"/..", "/."} {
		if strings.HasSuffix(path, end) {
			check.Invalid(path, "cannot end with '"+end+"'")
		}
	}
}

func validateBackend(check *define.Checker, backend *networkingv1.IngressBackend) {
	switch service, resource := backend.Service, backend.Resource; {
	case service != nil && resource != nil:
		check.Invalid("", "cannot set both resource and service backends")
	case resource != nil:
		validateReference(check.At("resource"), resource.APIGroup, resource.Kind, resource.Name)
	case service != nil:
		validateServiceBackend(check, service)
	default:
		check.Invalid("", "resource or service backend is required")
	}
}

func validateServiceBackend(check *define.Checker, service *networkingv1.IngressServiceBackend) {
	if at := check.At("service", "name"); at.NotEmpty(service.Name) {
		at.Invalid(service.Name, services.NameRule(check.API)(service.Name, false)...)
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

// validateReference checks a reference to an object of any kind.
func validateReference(check *define.Checker, group *string, kind, name string) {
	check.At("apiGroup").NameIfSet(group)
	check.At("kind").PathSegment(kind)
	check.At("name").PathSegment(name)
}

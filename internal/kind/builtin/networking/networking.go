// Package networking defines the kinds of the API group networking.k8s.io.
package networking

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	type (
		ingress = networkingv1.Ingress
		class   = networkingv1.IngressClass
		policy  = networkingv1.NetworkPolicy
	)
	version := networkingv1.SchemeGroupVersion
	return []define.Row{
		define.Kind(define.Names{
			Version:    version,
			Resource:   "ingresses",
			ShortNames: []string{"ing"},
			Namespaced: true,
			Status:     true,
		}, func(define.Environment) define.Behavior[ingress] {
			return define.Behavior[ingress]{
				Generation:     true,
				Validate:       validateIngress,
				ValidateStatus: validateIngressStatus,
				Columns: define.WithNameAndAge(
					define.TextColumn("Class", func(i *ingress) string {
						return define.ValueOr(i.Spec.IngressClassName, define.None)
					}),
					define.TextColumn("Hosts", func(i *ingress) string {
						hosts := strings.Split(define.JoinFunc(i.Spec.Rules,
							func(rule networkingv1.IngressRule) string { return rule.Host }),
							",")
						return define.JoinFirstFew(slices.DeleteFunc(hosts, func(host string) bool { return host == "" }),
							"*")
					}),
					define.TextColumn("Address", func(i *ingress) string {
						return define.JoinFunc(i.Status.LoadBalancer.Ingress,
							func(at networkingv1.IngressLoadBalancerIngress) string { return cmp.Or(at.IP, at.Hostname) })
					}),
					define.TextColumn("Ports", func(i *ingress) string {
						return map[bool]string{false: "80", true: "80, 443"}[len(i.Spec.TLS) > 0]
					}),
				),
			}
		}),
		define.Kind(define.Names{
			Version:  version,
			Resource: "ingressclasses",
		}, func(define.Environment) define.Behavior[class] {
			return define.Behavior[class]{
				Generation: true,
				Columns: define.WithNameAndAge(
					define.TextColumn("Controller", func(c *class) string { return c.Spec.Controller }),
				),
				Defaults: func(c *class) {
					if c.Spec.Parameters != nil {
						define.OrNew(&c.Spec.Parameters.Scope, networkingv1.IngressClassParametersReferenceScopeCluster)
					}
				},
			}
		}),
		define.Kind(define.Names{
			Version:    version,
			Resource:   "networkpolicies",
			ShortNames: []string{"netpol"},
			Namespaced: true,
		}, func(define.Environment) define.Behavior[policy] {
			return define.Behavior[policy]{
				Generation: true,
				Defaults:   defaultNetworkPolicy,
				Columns: define.WithNameAndAge(
					define.TextColumn("Pod-Selector", func(p *policy) string {
						return metav1.FormatLabelSelector(&p.Spec.PodSelector)
					}),
				),
			}
		}),
		define.Kind(define.Names{
			Version:    version,
			Resource:   "ipaddresses",
			ShortNames: []string{"ip"},
		}, func(define.Environment) define.Behavior[networkingv1.IPAddress] {
			return define.Behavior[networkingv1.IPAddress]{ValidateName: define.PathSegmentName}
		}),
		define.Kind[networkingv1.ServiceCIDR](define.Names{
			Version:  version,
			Resource: "servicecidrs",
			Status:   true,
		}, nil),
	}
}

func defaultNetworkPolicy(policy *networkingv1.NetworkPolicy) {
	spec := &policy.Spec
	defaultPorts := func(ports []networkingv1.NetworkPolicyPort) {
		for i := range ports {
			define.OrNew(&ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
	for _, rule := range spec.Ingress {
		defaultPorts(rule.Ports)
	}
	for _, rule := range spec.Egress {
		defaultPorts(rule.Ports)
	}
	if len(spec.PolicyTypes) == 0 {
		spec.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}
		if len(spec.Egress) > 0 {
			spec.PolicyTypes = append(spec.PolicyTypes, networkingv1.PolicyTypeEgress)
		}
	}
}

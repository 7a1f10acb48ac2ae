// Package networking defines the kinds of the API group networking.k8s.io.
package networking

import (
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	version := networkingv1.SchemeGroupVersion
	return []define.Row{
		define.Kind(define.Names{
			Version:    version,
			Resource:   "ingresses",
			ShortNames: []string{"ing"},
			Namespaced: true,
			Status:     true,
		}, describeIngress),
		define.Kind(define.Names{Version: version, Resource: "ingressclasses"}, describeIngressClass),
		define.Kind(define.Names{
			Version:    version,
			Resource:   "networkpolicies",
			ShortNames: []string{"netpol"},
			Namespaced: true,
		}, describeNetworkPolicy),
		define.Kind(define.Names{
			Version:    version,
			Resource:   "ipaddresses",
			ShortNames: []string{"ip"},
		}, describeIPAddress),
		define.Kind(define.Names{Version: version, Resource: "servicecidrs", Status: true}, describeServiceCIDR),
	}
}

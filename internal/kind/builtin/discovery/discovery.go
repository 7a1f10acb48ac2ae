// Package discovery defines the kinds of the API group discovery.k8s.io.
package discovery

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{endpointSlices()}
}

func endpointSlices() define.Row {
	type slice = discoveryv1.EndpointSlice
	return define.Kind(define.Names{
		Version:    discoveryv1.SchemeGroupVersion,
		Resource:   "endpointslices",
		Namespaced: true,
	}, func(define.Environment) define.Behavior[slice] {
		return define.Behavior[slice]{
			Generation: true,
			SpecOf:     func(s *slice) any { return []any{s.Labels, s.AddressType, s.Endpoints, s.Ports} },
			Defaults: func(s *slice) {
				for i := range s.Ports {
					define.OrNew(&s.Ports[i].Name, "")
					define.OrNew(&s.Ports[i].Protocol, corev1.ProtocolTCP)
				}
			},
			Columns: define.WithNameAndAge(
				define.TextColumn("AddressType", func(s *slice) string { return string(s.AddressType) }),
				define.TextColumn("Ports", func(s *slice) string {
					return cmp.Or(define.JoinFunc(s.Ports, func(port discoveryv1.EndpointPort) string {
						return define.ValueOr(port.Port, *port.Name)
					}),
						define.Unset)
				}),
				define.TextColumn("Endpoints", func(s *slice) string {
					var addresses []string
					for _, endpoint := range s.Endpoints {
						addresses = append(addresses, endpoint.Addresses...)
					}
					return define.JoinFirstFew(addresses, define.Unset)
				}),
			),
		}
	})
}

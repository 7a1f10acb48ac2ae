// Package discovery defines the kinds of the API group discovery.k8s.io.
package discovery

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type slice = discoveryv1.EndpointSlice

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{endpointSlices()}
}

func endpointSlices() define.Row {
	return define.Kind(define.Names{
		Version:    discoveryv1.SchemeGroupVersion,
		Resource:   "endpointslices",
		Namespaced: true,
	}, func(define.Environment) define.Behavior[slice] {
		return define.Behavior[slice]{
			Generation: true,
			SpecOf:     func(s *slice) any { return []any{s.Labels, s.AddressType, s.Endpoints, s.Ports} },
			Finish:     dropTopology,
			Validate:   validateSlice,
			Warnings:   sliceWarnings,
			Defaults: func(s *slice) {
				for i := range s.Ports {
					define.OrNew(&s.Ports[i].Name, "")
					define.OrNew(&s.Ports[i].Protocol, corev1.ProtocolTCP)
				}
			},
			Columns: define.WithNameAndAge(
				define.TextColumn("AddressType", func(s *slice) string { return string(s.AddressType) }),
				define.TextColumn("Ports", func(s *slice) string {
					ports := make([]string, len(s.Ports))
					for i, port := range s.Ports {
						ports[i] = define.ValueOr(port.Port, define.ValueOr(port.Name, "*"))
					}
					return define.JoinFirstFew(ports, define.Unset)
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

// dropTopology ignores deprecatedTopology, which this version of the API can read but not write.
func dropTopology(_ context.Context, s, old *slice) error {
	if old != nil && define.Equal(s.Endpoints, old.Endpoints) {
		return nil
	}
	for i := range s.Endpoints {
		s.Endpoints[i].DeprecatedTopology = nil
	}
	return nil
}

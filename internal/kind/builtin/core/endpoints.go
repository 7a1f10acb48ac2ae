package core

import (
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

//nolint:staticcheck // deprecated, and still served
type endpoints = corev1.Endpoints

func serviceEndpoints() define.Row {
	return define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "endpoints",
		ShortNames: []string{"ep"},
		Namespaced: true,
		Warning:    "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
	}, func(define.Environment) define.Behavior[endpoints] {
		return define.Behavior[endpoints]{
			CreateOnUpdate: true,
			Columns:        define.WithNameAndAge(define.TextColumn("Endpoints", listEndpoints)),
			Defaults: func(e *endpoints) {
				for _, subset := range e.Subsets {
					for i := range subset.Ports {
						define.OrDefault(&subset.Ports[i].Protocol, corev1.ProtocolTCP)
					}
				}
			},
		}
	})
}

func listEndpoints(e *endpoints) string {
	var all []string
	for _, subset := range e.Subsets {
		for _, port := range subset.Ports {
			for _, address := range subset.Addresses {
				all = append(all, net.JoinHostPort(address.IP, strconv.Itoa(int(port.Port))))
			}
		}
	}
	return define.JoinFirstFew(all, define.None)
}

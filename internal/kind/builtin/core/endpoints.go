package core

import (
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

//nolint:staticcheck // deprecated, and still served
type endpoints = corev1.Endpoints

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

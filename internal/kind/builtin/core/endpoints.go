package core

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

//nolint:staticcheck // deprecated, and still served
type (
	endpoints       = corev1.Endpoints
	endpointAddress = corev1.EndpointAddress
	endpointPort    = corev1.EndpointPort
)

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
			Validate:       validateEndpoints,
			Warnings:       endpointsWarnings,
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

func validateEndpoints(_ context.Context, check *define.Checker, e, _ *endpoints) {
	for i, subset := range e.Subsets {
		at := check.At("subsets").Index(i)
		if len(subset.Addresses) == 0 && len(subset.NotReadyAddresses) == 0 {
			at.Required("must specify `addresses` or `notReadyAddresses`")
		}
		validateEndpointAddresses(at.At("addresses"), subset.Addresses)
		validateEndpointAddresses(at.At("notReadyAddresses"), subset.NotReadyAddresses)
		validateEndpointPorts(at.At("ports"), subset.Ports)
	}
}

func validateEndpointAddresses(check *define.Checker, addresses []endpointAddress) {
	for i, address := range addresses {
		at := check.Index(i)
		if at.At("ip").ValidIP(address.IP) {
			at.At("ip").RoutableIP(address.IP)
		}
		if address.Hostname != "" {
			at.At("hostname").DNSLabel(address.Hostname)
		}
		at.At("nodeName").NameIfSet(address.NodeName)
	}
}

func validateEndpointPorts(check *define.Checker, ports []endpointPort) {
	for i, port := range ports {
		at := check.Index(i)
		if port.Name != "" || len(ports) > 1 {
			at.At("name").DNSLabel(port.Name)
		}
		at.At("port").Port(port.Port)
		at.At("protocol").Protocol(port.Protocol)
		if port.AppProtocol != nil {
			at.At("appProtocol").QualifiedName(*port.AppProtocol)
		}
	}
}

func endpointsWarnings(e, _ *endpoints) (warnings []string) {
	// The controller copies the addresses of Pods, which have had their own warnings.
	if e.Labels["endpoints.kubernetes.io/managed-by"] == "endpoint-controller" {
		return nil
	}
	about := func(path *field.Path, addresses []endpointAddress) {
		for i, address := range addresses {
			warnings = append(warnings, define.IPWarnings(path.Index(i).Child("ip"), address.IP)...)
		}
	}
	for i, subset := range e.Subsets {
		path := field.NewPath("subsets").Index(i)
		about(path.Child("addresses"), subset.Addresses)
		about(path.Child("notReadyAddresses"), subset.NotReadyAddresses)
	}
	return warnings
}

// listEndpoints shows the first pairs of address and port. It only counts the others, which can be billions.
func listEndpoints(e *endpoints) string {
	const shown = 3
	if len(e.Subsets) == 0 {
		return define.None
	}
	var texts []string
	var count int64
	for _, subset := range e.Subsets {
		addresses := int64(len(subset.Addresses))
		pairs := addresses * int64(max(len(subset.Ports), 1))
		for i := range min(pairs, int64(shown-len(texts))) {
			text := subset.Addresses[i%addresses].IP
			if len(subset.Ports) > 0 {
				text = net.JoinHostPort(text, strconv.Itoa(int(subset.Ports[i/addresses].Port)))
			}
			texts = append(texts, text)
		}
		count += pairs
	}
	if count > shown {
		return fmt.Sprintf("%s + %d more...", strings.Join(texts, ","), count-shown)
	}
	return strings.Join(texts, ",")
}

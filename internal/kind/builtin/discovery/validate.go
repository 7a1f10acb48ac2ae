package discovery

import (
	"context"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const (
	maxEndpoints = 1000
	maxAddresses = 100
	// The field's documentation says 100, which kube-apiserver does not enforce.
	maxPorts = 20000
	maxHints = 8
)

func validateSlice(_ context.Context, check *define.Checker, s, old *slice) {
	if at := check.At("addressType"); at.NotEmpty(string(s.AddressType)) {
		define.OneOf(at, s.AddressType, discoveryv1.AddressTypeFQDN, discoveryv1.AddressTypeIPv4,
			discoveryv1.AddressTypeIPv6)
	}
	if old != nil {
		check.At("addressType").Immutable(s.AddressType, old.AddressType)
	}
	changed := old == nil || !define.Equal(s.Endpoints, old.Endpoints)
	if at := check.At("endpoints"); changed && at.MaxItems(len(s.Endpoints), maxEndpoints) {
		for i := range s.Endpoints {
			validateEndpoint(at.Index(i), &s.Endpoints[i], s.AddressType)
		}
	}
	if at := check.At("ports"); at.MaxItems(len(s.Ports), maxPorts) {
		validatePorts(at, s.Ports)
	}
}

func validateEndpoint(check *define.Checker, endpoint *discoveryv1.Endpoint, of discoveryv1.AddressType) {
	if len(endpoint.Addresses) == 0 {
		check.At("addresses").Required("must contain at least 1 address")
	}
	check.At("addresses").MaxItems(len(endpoint.Addresses), maxAddresses)
	for i, address := range endpoint.Addresses {
		validateAddress(check.At("addresses"), i, address, of)
	}
	check.At("nodeName").NameIfSet(endpoint.NodeName)
	if name := endpoint.Hostname; name != nil {
		check.At("hostname").Invalid(*name, validation.IsDNS1123Label(*name)...)
	}
	if endpoint.Hints != nil {
		validateHints(check.At("hints"), endpoint.Hints)
	}
}

func validateAddress(list *define.Checker, index int, address string, of discoveryv1.AddressType) {
	check := list.Index(index)
	switch of {
	case discoveryv1.AddressTypeFQDN:
		check.Add(validation.IsFullyQualifiedDomainName(check.Path, address)...)
		return
	case discoveryv1.AddressTypeIPv4:
		if !check.ValidIP(address) {
			return
		}
	case discoveryv1.AddressTypeIPv6:
		if errs := validation.IsValidIP(check.Path, address); len(errs) > 0 {
			check.Add(errs...)
			return
		}
	default:
		return
	}
	if define.ParseIP(address).Is4() != (of == discoveryv1.AddressTypeIPv4) {
		list.Invalid(address, "must be an "+string(of)+" address")
	}
	check.RoutableIP(address)
}

func validateHints(check *define.Checker, hints *discoveryv1.EndpointHints) {
	if !check.At("forZones").MaxItems(len(hints.ForZones), maxHints) {
		return
	}
	zones, nodes := map[string]bool{}, map[string]bool{}
	for i, zone := range hints.ForZones {
		at := check.At("forZones").Index(i).At("name")
		define.Unique(at, zones, zone.Name)
		at.Invalid(zone.Name, validation.IsValidLabelValue(zone.Name)...)
	}
	if !check.At("forNodes").MaxItems(len(hints.ForNodes), maxHints) {
		return
	}
	for i, node := range hints.ForNodes {
		at := check.At("forNodes").Index(i).At("name")
		define.Unique(at, nodes, node.Name)
		at.NameIfSet(&node.Name)
	}
}

func validatePorts(check *define.Checker, ports []discoveryv1.EndpointPort) {
	names := map[string]bool{}
	for i, port := range ports {
		at := check.Index(i)
		if *port.Name != "" {
			at.At("name").DNSLabel(*port.Name)
		}
		define.Unique(at.At("name"), names, *port.Name)
		at.At("protocol").Protocol(*port.Protocol)
		if port.AppProtocol != nil {
			at.At("appProtocol").QualifiedName(*port.AppProtocol)
		}
	}
}

func sliceWarnings(s, old *slice) (warnings []string) {
	if s.AddressType == discoveryv1.AddressTypeFQDN && old == nil {
		return []string{"spec.addressType: FQDN endpoints are deprecated"}
	}
	switch s.Labels[discoveryv1.LabelManagedBy] {
	case "endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io":
		// These copy addresses from objects that have had their own warnings.
		return nil
	}
	for i, endpoint := range s.Endpoints {
		path := field.NewPath("endpoints").Index(i).Child("addresses")
		for j, address := range endpoint.Addresses {
			warnings = append(warnings, define.IPWarnings(path.Index(j), address)...)
		}
	}
	return warnings
}

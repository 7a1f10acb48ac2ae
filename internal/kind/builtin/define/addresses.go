package define

import (
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"
)

// ParseIP reads an IP address in any form that older fields accept. For other text, the result is not valid.
func ParseIP(text string) netip.Addr {
	address, _ := netip.AddrFromSlice(netutils.ParseIPSloppy(text))
	return address.Unmap()
}

// ValidIP is IP, and reports whether the address is valid.
func (c *Checker) ValidIP(value string) bool {
	before := len(c.Errors())
	c.IP(value)
	return len(c.Errors()) == before
}

// ValidCIDR requires a range of addresses, and until 1.36 allows the irregular forms that older fields accept.
func (c *Checker) ValidCIDR(value string) {
	c.Add(validation.IsValidCIDRForLegacyField(c.Path, value, c.API.Enabled("StrictIPCIDRValidation"), nil)...)
}

// RoutableIP refuses a valid address that cannot be that of another host in the cluster.
func (c *Checker) RoutableIP(value string) {
	switch address := ParseIP(value); {
	case address.IsUnspecified():
		c.Invalid(value, "may not be unspecified")
	case address.IsLoopback():
		c.Invalid(value, "may not be in the loopback range")
	case address.IsLinkLocalUnicast():
		c.Invalid(value, "may not be in the link-local range")
	case address.IsLinkLocalMulticast():
		c.Invalid(value, "may not be in the link-local multicast range")
	}
}

// Protocol requires the protocol of a port.
func (c *Checker) Protocol(protocol corev1.Protocol) {
	OneOf(c, protocol, corev1.ProtocolSCTP, corev1.ProtocolTCP, corev1.ProtocolUDP)
}

// IPWarnings returns the warnings about an address in an irregular form. Text that is no address has none.
func IPWarnings(path *field.Path, value string) []string {
	if !ParseIP(value).IsValid() {
		return nil
	}
	return stillAccepted(validation.GetWarningsForIP(path, value))
}

// CIDRWarnings is IPWarnings for a range of addresses.
func CIDRWarnings(path *field.Path, value string) []string {
	if _, _, err := netutils.ParseCIDRSloppy(value); err != nil {
		return nil
	}
	return stillAccepted(validation.GetWarningsForCIDR(path, value))
}

// stillAccepted gives the library's warnings the wording of kube-apiserver, which does not yet refuse these forms.
func stillAccepted(warnings []string) []string {
	const later = " will be considered invalid in a future Kubernetes release: "
	for i, text := range warnings {
		warnings[i] = strings.Replace(text, " is invalid: ", later, 1)
	}
	return warnings
}

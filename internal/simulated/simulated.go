// Package simulated has the marks by which the rest of a server knows the simulation's work:
// its user, its addresses and its annotations.
package simulated

import "net/netip"

const (
	// User is the name under which the simulation writes.
	User = "system:simulation"
	// OutcomeAnnotation on a Pod says what becomes of it.
	OutcomeAnnotation = "coracle.dev/simulate"
	// EndpointsAnnotation marks an EndpointSlice whose endpoints are simulated Pods.
	EndpointsAnnotation = "coracle.dev/simulated"
)

// Range is a block of simulated addresses.
type Range int

// The ranges. All lie in 240.0.0.0/8, which is reserved, and in 100::/64, which routers discard.
const (
	Pods Range = iota
	Nodes
	LoadBalancers
	Ingresses
)

// RangeSize is how many addresses a range has. They are numbered from 0.
const RangeSize = 1<<20 - 2

// Address returns the address with a given number, in one of the two families.
func (r Range) Address(number int, ipv6 bool) netip.Addr {
	offset := int(r)<<20 + number + 1
	low := [4]byte{240, byte(offset >> 16), byte(offset >> 8), byte(offset)}
	if !ipv6 {
		return netip.AddrFrom4(low)
	}
	address := [16]byte{0x01}
	copy(address[12:], low[:])
	return netip.AddrFrom16(address)
}

// IsAddress reports whether an address is of the kind that the simulation hands out.
func IsAddress(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{240}), 8).Contains(address) ||
		netip.PrefixFrom(netip.AddrFrom16([16]byte{0x01}), 64).Contains(address)
}

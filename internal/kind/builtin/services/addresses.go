package services

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// allocateAddresses gives the Service a cluster IP in each of its families that it did not have one in.
func (a *allocator) allocateAddresses(ctx context.Context) error {
	spec := a.spec
	if isHeadless(spec) {
		return nil
	}
	first := 0
	if a.old != nil && hasClusterIP(a.old) {
		if isHeadless(a.old) {
			return nil
		}
		// Validation refuses a change to the addresses that it has.
		first = len(a.old.ClusterIPs)
	}
	for i := first; i < len(spec.IPFamilies); i++ {
		within := a.rangeOf(spec.IPFamilies[i])
		if i < len(spec.ClusterIPs) {
			if err := a.checkAddress(ctx, within, spec.ClusterIPs[i]); err != nil {
				return err
			}
			continue
		}
		address, err := a.pickAddress(ctx, within)
		if err != nil {
			return err
		}
		spec.ClusterIPs = append(spec.ClusterIPs, address)
	}
	define.OrDefault(&spec.ClusterIP, spec.ClusterIPs[0])
	return nil
}

// rangeOf returns the cluster's range in a family. It is not valid if the cluster has none.
func (a *allocator) rangeOf(family corev1.IPFamily) netip.Prefix {
	for _, within := range []netip.Prefix{a.env.ServiceRange, a.env.SecondaryServiceRange} {
		if within.IsValid() && familyOf(within.Addr()) == family {
			return within
		}
	}
	return netip.Prefix{}
}

func (a *allocator) pickAddress(ctx context.Context, within netip.Prefix) (string, error) {
	// The range starts with the network's address and the API's own, and ends with the broadcast address.
	const maxBits = 20
	size := 1<<min(within.Addr().BitLen()-within.Bits(), maxBits) - 3
	nth := func(i int) netip.Addr { return addressAt(within, i+2) }
	i, err := a.pick(ctx, size, func(i int) string { return addressClaim(nth(i)) })
	if err != nil {
		return "", apierrors.NewInternalError(fmt.Errorf("failed to allocate a serviceIP: %w", err))
	}
	return nth(i).String(), nil
}

// checkAddress refuses an address that the Service asks for and cannot have.
func (a *allocator) checkAddress(ctx context.Context, within netip.Prefix, text string) error {
	address := define.ParseIP(text)
	taken, err := a.taken(ctx, addressClaim(address))
	refuse := func(why string) {
		a.check.At("clusterIPs").Invalid(a.spec.ClusterIPs, fmt.Sprintf("failed to allocate IP %s: %s", text, why))
	}
	switch {
	case err != nil:
		return err
	case !isHostIn(within, address):
		refuse("the provided network does not match the current range")
	case taken && !a.dryRun:
		refuse("provided IP is already allocated")
	}
	return a.refusal()
}

// isHostIn reports whether an address is in a range, and is neither the network's nor its broadcast address.
func isHostIn(within netip.Prefix, address netip.Addr) bool {
	isBroadcast := address.Is4() && !within.Contains(address.Next())
	return within.Contains(address) && address != within.Masked().Addr() && !isBroadcast
}

// addressAt adds an offset to the first address of a range. The offset fits in the host bits, so nothing carries.
func addressAt(within netip.Prefix, offset int) netip.Addr {
	first := within.Masked().Addr()
	octets := first.As16()
	last := octets[len(octets)-4:]
	binary.BigEndian.PutUint32(last, binary.BigEndian.Uint32(last)+uint32(offset))
	if first.Is4() {
		return netip.AddrFrom16(octets).Unmap()
	}
	return netip.AddrFrom16(octets)
}

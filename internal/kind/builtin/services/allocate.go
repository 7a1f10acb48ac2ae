package services

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const firstNodePort, lastNodePort = 30000, 32767

// allocator finds a Service its address and node ports. It only picks: the commit claims them,
// and if another Service has been quicker, the write starts over.
type allocator struct {
	env     define.Environment
	service *corev1.Service
	// held are the claims that the Service has already.
	held map[string]bool
	// chosen are the claims that this write has asked for or picked, and that no pick may repeat.
	chosen map[string]bool
	check  *define.Checker
}

func allocate(ctx context.Context, env define.Environment, service, old *corev1.Service) error {
	a := &allocator{env: env, service: service, chosen: claimSet(service), check: define.NewChecker(env.API).At("spec")}
	if old != nil {
		a.held = claimSet(old)
	}
	spec := &service.Spec
	if len(spec.ClusterIPs) > 0 {
		define.OrDefault(&spec.ClusterIP, spec.ClusterIPs[0])
	}
	var err error
	if hasClusterIP(spec) {
		a.chooseFamilies()
		// Validation refuses a change of address.
		if old == nil || !hasClusterIP(&old.Spec) {
			err = a.allocateAddress(ctx)
		}
	}
	if spec.ClusterIP != "" {
		spec.ClusterIPs = []string{spec.ClusterIP}
	}
	if err == nil && hasNodePorts(spec) {
		err = a.allocatePorts(ctx)
	}
	if err == nil && len(a.check.Errors()) > 0 {
		err = bounds.Invalid(schema.GroupKind{Kind: "Service"}, service.Name, a.check.Errors())
	}
	return err
}

func claimSet(service *corev1.Service) map[string]bool {
	set := map[string]bool{}
	for _, claim := range Claims(service) {
		set[claim] = true
	}
	return set
}

// chooseFamilies defaults and checks ipFamilies and ipFamilyPolicy as a single-stack cluster does.
func (a *allocator) chooseFamilies() {
	spec, own, other := &a.service.Spec, corev1.IPv4Protocol, corev1.IPv6Protocol
	if a.env.ServiceRange.Addr().Is6() {
		own, other = other, own
	}
	if spec.ClusterIP == corev1.ClusterIPNone && len(spec.Selector) == 0 {
		// A headless Service without a selector uses none of the cluster's addresses, so it can have any IP family.
		policy := define.OrNew(&spec.IPFamilyPolicy, corev1.IPFamilyPolicyRequireDualStack)
		if *policy != corev1.IPFamilyPolicySingleStack && len(spec.IPFamilies) == 0 {
			spec.IPFamilies = []corev1.IPFamily{own, other}
		}
	} else {
		policy := define.OrNew(&spec.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack)
		if *policy == corev1.IPFamilyPolicyRequireDualStack {
			a.check.At("ipFamilyPolicy").Invalid(policy, "this cluster is not configured for dual-stack services")
		}
		if i := slices.Index(spec.IPFamilies, other); i >= 0 {
			a.check.At("ipFamilies").Index(i).Invalid(other, "not configured on this cluster")
		}
	}
	if len(spec.IPFamilies) == 0 {
		spec.IPFamilies = []corev1.IPFamily{own}
	}
}

func (a *allocator) allocateAddress(ctx context.Context) error {
	spec, within := &a.service.Spec, a.env.ServiceRange
	if spec.ClusterIP == corev1.ClusterIPNone {
		return nil
	}
	if spec.ClusterIP == "" {
		// The range starts with the network's address and the API's own, and ends with the broadcast address.
		const maxBits = 20
		size := 1<<min(within.Addr().BitLen()-within.Bits(), maxBits) - 3
		nth := func(i int) string { return addressAt(within, i+2).String() }
		i, err := a.pick(ctx, size, func(i int) string { return addressClaim(nth(i)) })
		if err != nil {
			return apierrors.NewInternalError(fmt.Errorf("failed to allocate a serviceIP: %w", err))
		}
		spec.ClusterIP = nth(i)
		return nil
	}
	address, err := netip.ParseAddr(spec.ClusterIP)
	if err != nil || address.String() != spec.ClusterIP {
		a.check.Add(validation.IsValidIP(a.check.At("clusterIPs").Index(0).Path, spec.ClusterIP)...)
		return nil //nolint:nilerr // the checker has it
	}
	refuse := func(why string) {
		a.check.At("clusterIPs").Invalid([]string{spec.ClusterIP},
			fmt.Sprintf("failed to allocate IP %s: %s", address, why))
	}
	taken, err := a.taken(ctx, addressClaim(spec.ClusterIP))
	if !within.Contains(address) {
		refuse("the provided network does not match the current range")
	} else if taken {
		refuse("provided IP is already allocated")
	}
	return err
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

func (a *allocator) allocatePorts(ctx context.Context) error {
	spec := &a.service.Spec
	wanted := spec.AllocateLoadBalancerNodePorts == nil || *spec.AllocateLoadBalancerNodePorts
	shared := sharedPorts{}
	for _, port := range spec.Ports {
		shared.add(port)
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		define.OrDefault(&port.NodePort, shared.nodePortFor(*port))
		if port.NodePort == 0 && !wanted {
			continue
		}
		if err := a.allocatePort(ctx, a.check.At("ports").Index(i).At("nodePort"), &port.NodePort); err != nil {
			return err
		}
		shared.add(*port)
	}
	if !hasHealthCheck(spec) {
		return nil
	}
	return a.allocatePort(ctx, a.check.At("healthCheckNodePort"), &spec.HealthCheckNodePort)
}

// sharedPorts gives one port number one node port, whatever its protocols. For each number, it
// holds the first ports with a node port of up to two protocols, so that one is of another protocol.
type sharedPorts map[int32][]corev1.ServicePort

func (s sharedPorts) add(port corev1.ServicePort) {
	known := s[port.Port]
	if port.NodePort != 0 && (len(known) == 0 || (len(known) == 1 && known[0].Protocol != port.Protocol)) {
		s[port.Port] = append(known, port)
	}
}

// nodePortFor returns the node port that the same number has under another protocol, or 0.
func (s sharedPorts) nodePortFor(port corev1.ServicePort) int32 {
	for _, other := range s[port.Port] {
		if other.Protocol != port.Protocol {
			return other.NodePort
		}
	}
	return 0
}

func (a *allocator) allocatePort(ctx context.Context, check *define.Checker, port *int32) error {
	if *port == 0 {
		i, err := a.pick(ctx, lastNodePort-firstNodePort+1, func(i int) string {
			return nodePortClaim(firstNodePort + int32(i))
		})
		if err != nil {
			return apierrors.NewInternalError(fmt.Errorf("failed to allocate a nodePort: %w", err))
		}
		*port = firstNodePort + int32(i)
		return nil
	}
	taken, err := a.taken(ctx, nodePortClaim(*port))
	if *port < firstNodePort || *port > lastNodePort {
		check.Invalid(*port, fmt.Sprintf("provided port is not in the valid range. The range of valid ports is %d-%d",
			firstNodePort, lastNodePort))
	} else if taken {
		check.Invalid(*port, "provided port is already allocated")
	}
	return err
}

func (a *allocator) taken(ctx context.Context, claim string) (bool, error) {
	if a.held[claim] {
		return false, nil
	}
	holders, err := a.env.Claimants(ctx, claim)
	return len(holders) > 0, err
}

// pick returns a free value below size. It tries the lowest sixteenth last, as users assign those statically.
func (a *allocator) pick(ctx context.Context, size int, claimOf func(int) string) (int, error) {
	low := size / 16
	for _, band := range []searchOrder{randomOrder(low, size-low), randomOrder(0, low)} {
		if value, found, err := a.search(ctx, band, claimOf); found || err != nil {
			return value, err
		}
	}
	return 0, errors.New("range is full")
}

// search asks about values in batches that double in size. So an empty band costs one question,
// and the batch that ends the search has few free values, which are the ones that cost a query.
func (a *allocator) search(ctx context.Context, band searchOrder, claimOf func(int) string) (int, bool, error) {
	const largestBatch = 256
	for done, batch := 0, 1; done < band.count; done, batch = done+batch, min(2*batch, largestBatch) {
		if err := ctx.Err(); err != nil {
			return 0, false, err
		}
		var values []int
		var claims []string
		for step := done; step < min(done+batch, band.count); step++ {
			value := band.at(step)
			if claim := claimOf(value); !a.chosen[claim] {
				values, claims = append(values, value), append(claims, claim)
			}
		}
		if len(claims) == 0 {
			continue
		}
		holders, err := a.env.Claimants(ctx, claims...)
		if err != nil {
			return 0, false, err
		}
		for i, claim := range claims {
			if _, claimed := holders[claim]; !claimed || a.held[claim] {
				a.chosen[claim] = true
				return values[i], true, nil
			}
		}
	}
	return 0, false, nil
}

// searchOrder is a permutation of consecutive values, from a random start with a random stride. With a
// stride of one, the taken values would gather in long runs, which every search would have to cross.
type searchOrder struct{ first, count, start, stride int }

func randomOrder(first, count int) searchOrder {
	order := searchOrder{first: first, count: count}
	if count == 0 {
		return order
	}
	order.start, order.stride = rand.IntN(count), 1+rand.IntN(count)
	// Only a stride that shares no factor with the count visits every value.
	for greatestCommonDivisor(order.stride, count) != 1 {
		order.stride++
	}
	return order
}

func (o searchOrder) at(step int) int {
	return o.first + int((int64(o.start)+int64(step)*int64(o.stride))%int64(o.count))
}

func greatestCommonDivisor(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

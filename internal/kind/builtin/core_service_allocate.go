package builtin

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

const firstNodePort, lastNodePort = 30000, 32767

func addressClaim(address string) string { return "ip/" + address }
func nodePortClaim(port int32) string    { return fmt.Sprint("nodeport/", port) }

func serviceClaims(service *corev1.Service) []string {
	var claims []string
	if address := service.Spec.ClusterIP; address != "" && address != corev1.ClusterIPNone {
		claims = append(claims, addressClaim(address))
	}
	for _, port := range service.Spec.Ports {
		if port.NodePort != 0 {
			claims = append(claims, nodePortClaim(port.NodePort))
		}
	}
	if port := service.Spec.HealthCheckNodePort; port != 0 {
		claims = append(claims, nodePortClaim(port))
	}
	return claims
}

// allocator finds a Service its address and node ports. It only picks: the commit claims them,
// and if another Service has been quicker, the write starts over.
type allocator struct {
	env     Environment
	service *corev1.Service
	// held are the claims that the Service has already.
	held  []string
	check *checker
}

func allocate(ctx context.Context, env Environment, service, old *corev1.Service) error {
	a := &allocator{env: env, service: service, check: newChecker().at("spec")}
	if old != nil {
		a.held = serviceClaims(old)
	}
	spec := &service.Spec
	if len(spec.ClusterIPs) > 0 {
		orDefault(&spec.ClusterIP, spec.ClusterIPs[0])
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
	if err == nil && len(*a.check.errs) > 0 {
		err = apierrors.NewInvalid(schema.GroupKind{Kind: "Service"}, service.Name, *a.check.errs)
	}
	return err
}

// chooseFamilies answers as a cluster with one address family does.
func (a *allocator) chooseFamilies() {
	spec, own, other := &a.service.Spec, corev1.IPv4Protocol, corev1.IPv6Protocol
	if a.env.ServiceRange.Addr().Is6() {
		own, other = other, own
	}
	if spec.ClusterIP == corev1.ClusterIPNone && len(spec.Selector) == 0 {
		// Such a Service takes nothing from the cluster, so it can have any family.
		if *orNew(&spec.IPFamilyPolicy, corev1.IPFamilyPolicyRequireDualStack) != corev1.IPFamilyPolicySingleStack && len(spec.IPFamilies) == 0 {
			spec.IPFamilies = []corev1.IPFamily{own, other}
		}
	} else {
		if policy := orNew(&spec.IPFamilyPolicy, corev1.IPFamilyPolicySingleStack); *policy == corev1.IPFamilyPolicyRequireDualStack {
			a.check.at("ipFamilyPolicy").invalid(policy, "this cluster is not configured for dual-stack services")
		}
		if i := slices.Index(spec.IPFamilies, other); i >= 0 {
			a.check.at("ipFamilies").index(i).invalid(other, "not configured on this cluster")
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
		nth := func(i int) string {
			number := new(big.Int).SetBytes(within.Addr().AsSlice())
			address, _ := netip.AddrFromSlice(number.Add(number, big.NewInt(int64(i+2))).FillBytes(make([]byte, within.Addr().BitLen()/8)))
			return address.String()
		}
		i, err := a.pick(ctx, size, func(i int) string { return addressClaim(nth(i)) })
		if err != nil {
			return apierrors.NewInternalError(fmt.Errorf("failed to allocate a serviceIP: %w", err))
		}
		spec.ClusterIP = nth(i)
		return nil
	}
	address, err := netip.ParseAddr(spec.ClusterIP)
	if err != nil || address.String() != spec.ClusterIP {
		a.check.add(validation.IsValidIP(a.check.at("clusterIPs").index(0).path, spec.ClusterIP)...)
		return nil //nolint:nilerr // the checker has it
	}
	refuse := func(why string) {
		a.check.at("clusterIPs").invalid([]string{spec.ClusterIP}, fmt.Sprintf("failed to allocate IP %s: %s", address, why))
	}
	taken, err := a.taken(ctx, addressClaim(spec.ClusterIP))
	if !within.Contains(address) {
		refuse("the provided network does not match the current range")
	} else if taken {
		refuse("provided IP is already allocated")
	}
	return err
}

func (a *allocator) allocatePorts(ctx context.Context) error {
	spec := &a.service.Spec
	wanted := spec.AllocateLoadBalancerNodePorts == nil || *spec.AllocateLoadBalancerNodePorts
	for i := range spec.Ports {
		port := &spec.Ports[i]
		// One port number has one node port, whatever its protocols.
		for _, other := range spec.Ports {
			if other.Port == port.Port && other.Protocol != port.Protocol {
				orDefault(&port.NodePort, other.NodePort)
			}
		}
		if port.NodePort != 0 || wanted {
			if err := a.allocatePort(ctx, a.check.at("ports").index(i).at("nodePort"), &port.NodePort); err != nil {
				return err
			}
		}
	}
	if !hasHealthCheck(spec) {
		return nil
	}
	return a.allocatePort(ctx, a.check.at("healthCheckNodePort"), &spec.HealthCheckNodePort)
}

func (a *allocator) allocatePort(ctx context.Context, check *checker, port *int32) error {
	if *port == 0 {
		i, err := a.pick(ctx, lastNodePort-firstNodePort+1, func(i int) string { return nodePortClaim(firstNodePort + int32(i)) })
		if err != nil {
			return apierrors.NewInternalError(fmt.Errorf("failed to allocate a nodePort: %w", err))
		}
		*port = firstNodePort + int32(i)
		return nil
	}
	taken, err := a.taken(ctx, nodePortClaim(*port))
	if *port < firstNodePort || *port > lastNodePort {
		check.invalid(*port, fmt.Sprintf("provided port is not in the valid range. The range of valid ports is %d-%d", firstNodePort, lastNodePort))
	} else if taken {
		check.invalid(*port, "provided port is already allocated")
	}
	return err
}

func (a *allocator) taken(ctx context.Context, claim string) (bool, error) {
	if slices.Contains(a.held, claim) {
		return false, nil
	}
	holders, err := a.env.Claimants(ctx, claim)
	return len(holders) > 0, err
}

// pick returns a free one of so many values. It keeps the lowest sixteenth for last, as people choose those by hand.
func (a *allocator) pick(ctx context.Context, size int, claimOf func(int) string) (int, error) {
	own, low := serviceClaims(a.service), size/16
	start := rand.IntN(size - low)
	for step := range size {
		i := size - 1 - step
		if step < size-low {
			i = low + (start+step)%(size-low)
		}
		taken, err := a.taken(ctx, claimOf(i))
		if err != nil || (!taken && !slices.Contains(own, claimOf(i))) {
			return i, err
		}
	}
	return 0, errors.New("range is full")
}

package webhook

import (
	"net/netip"
	"testing"

	"github.com/coracle/coracle/internal/simulated"
)

func TestTheGuardsRefuseEverySimulatedAddress(t *testing.T) {
	caller := New(Config{Simulated: true})
	verdicts := func(address netip.Addr) (beforeDial, atDial error) {
		hostPort := netip.AddrPortFrom(address, 443).String()
		return caller.checkReal(t.Context(), Target{URL: "https://" + hostPort}), guardDial("tcp", hostPort, nil)
	}
	for _, within := range []simulated.Range{simulated.Pods, simulated.Nodes, simulated.LoadBalancers, simulated.Ingresses} {
		for _, number := range []int{0, simulated.RangeSize - 1} {
			ipv4 := within.Address(number, false)
			for _, address := range []netip.Addr{ipv4, netip.AddrFrom16(ipv4.As16()), within.Address(number, true)} {
				if beforeDial, atDial := verdicts(address); beforeDial == nil || atDial == nil {
					t.Errorf("%v got past a guard: %v, %v", address, beforeDial, atDial)
				}
			}
		}
	}
	if beforeDial, atDial := verdicts(netip.IPv6Loopback()); beforeDial != nil || atDial != nil {
		t.Errorf("loopback was refused: %v, %v", beforeDial, atDial)
	}
}

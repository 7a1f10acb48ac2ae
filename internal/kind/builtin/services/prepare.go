package services

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func prepareService(_ context.Context, service, old *corev1.Service, _ user.Info) error {
	spec := &service.Spec
	if old != nil {
		keepAllocated(spec, &old.Spec)
		dropUnneeded(service, &old.Spec)
	}
	if len(spec.ClusterIPs) == 0 && (old == nil || hasClusterIP(spec)) {
		spec.ClusterIPs = listOf(spec.ClusterIP)
	}
	return nil
}

func listOf(address string) []string {
	if address == "" {
		return nil
	}
	return []string{address}
}

// keepAllocated restores the addresses and node ports that an update omits, as a manifest usually does.
func keepAllocated(spec, old *corev1.ServiceSpec) {
	if hasClusterIP(spec) && hasClusterIP(old) {
		define.OrDefault(&spec.ClusterIP, old.ClusterIP)
	}
	if len(spec.ClusterIPs) == 0 && (spec.ClusterIP == old.ClusterIP || hasClusterIP(spec)) {
		spec.ClusterIPs = slices.Clone(old.ClusterIPs)
	}
	// A client that knows only clusterIP changes that, and sends clusterIPs back as it was.
	if spec.ClusterIP != old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs) {
		spec.ClusterIPs = listOf(spec.ClusterIP)
	}
	if picksNodePorts(spec) && picksNodePorts(old) {
		keepNodePorts(spec, old)
	}
	if hasHealthCheck(spec) && hasHealthCheck(old) {
		define.OrDefault(&spec.HealthCheckNodePort, old.HealthCheckNodePort)
	}
}

// keepNodePorts gives each port that states no node port the one that its name had, unless another port asks for that.
func keepNodePorts(spec, old *corev1.ServiceSpec) {
	byName, used := map[string]int32{}, nodePortsOf(spec)
	for _, port := range old.Ports {
		byName[port.Name] = port.NodePort
	}
	for i, port := range spec.Ports {
		if port.NodePort == 0 && !used[byName[port.Name]] {
			spec.Ports[i].NodePort = byName[port.Name]
		}
	}
}

func nodePortsOf(spec *corev1.ServiceSpec) map[int32]bool {
	set := map[int32]bool{}
	for _, port := range spec.Ports {
		if port.NodePort != 0 {
			set[port.NodePort] = true
		}
	}
	return set
}

// dropUnneeded clears the fields that a Service's new type lacks. It leaves those that the update
// itself changes, for validation to refuse.
func dropUnneeded(service *corev1.Service, old *corev1.ServiceSpec) {
	spec := &service.Spec
	if hasClusterIP(old) && !hasClusterIP(spec) {
		if spec.ClusterIP == old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs) {
			spec.ClusterIP, spec.ClusterIPs = "", nil
		}
		clearIfSame(&spec.IPFamilies, old.IPFamilies)
		clearIfSame(&spec.IPFamilyPolicy, old.IPFamilyPolicy)
	}
	if hasNodePorts(old) && !hasNodePorts(spec) {
		dropNodePorts(spec, old)
	}
	if hasHealthCheck(old) && !hasHealthCheck(spec) {
		clearIfSame(&spec.HealthCheckNodePort, old.HealthCheckNodePort)
	}
	if isExternal(old) && !isExternal(spec) {
		clearIfSame(&spec.ExternalTrafficPolicy, old.ExternalTrafficPolicy)
	}
	if isLoadBalancer(old) && !isLoadBalancer(spec) {
		clearIfSame(&spec.AllocateLoadBalancerNodePorts, old.AllocateLoadBalancerNodePorts)
		clearIfSame(&spec.LoadBalancerClass, old.LoadBalancerClass)
		service.Status.LoadBalancer = corev1.LoadBalancerStatus{}
	}
}

func clearIfSame[T any](value *T, old T) {
	if define.Equal(*value, old) {
		var zero T
		*value = zero
	}
}

func dropNodePorts(spec, old *corev1.ServiceSpec) {
	had := nodePortsOf(old)
	for port := range nodePortsOf(spec) {
		if !had[port] {
			return
		}
	}
	for i := range spec.Ports {
		spec.Ports[i].NodePort = 0
	}
}

package services

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func defaultService(service *corev1.Service) {
	spec := &service.Spec
	define.OrDefault(&spec.Type, corev1.ServiceTypeClusterIP)
	define.OrDefault(&spec.SessionAffinity, corev1.ServiceAffinityNone)
	switch spec.SessionAffinity {
	case corev1.ServiceAffinityNone:
		spec.SessionAffinityConfig = nil
	case corev1.ServiceAffinityClientIP:
		config := define.OrNew(&define.OrNew(&spec.SessionAffinityConfig, corev1.SessionAffinityConfig{}).ClientIP,
			corev1.ClientIPConfig{})
		define.OrNew(&config.TimeoutSeconds, corev1.DefaultClientIPServiceAffinitySeconds)
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		define.OrDefault(&port.Protocol, corev1.ProtocolTCP)
		if port.TargetPort.IntVal == 0 && port.TargetPort.StrVal == "" {
			port.TargetPort = intstr.FromInt32(port.Port)
		}
	}
	if isExternal(spec) {
		define.OrDefault(&spec.ExternalTrafficPolicy, corev1.ServiceExternalTrafficPolicyCluster)
	}
	if hasClusterIP(spec) {
		define.OrNew(&spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
	}
	if spec.Type == corev1.ServiceTypeLoadBalancer {
		define.OrNew(&spec.AllocateLoadBalancerNodePorts, true)
		for i, ingress := range service.Status.LoadBalancer.Ingress {
			if ingress.IP != "" {
				define.OrNew(&service.Status.LoadBalancer.Ingress[i].IPMode, corev1.LoadBalancerIPModeVIP)
			}
		}
	}
}

// dropInternalPolicy clears a policy that an ExternalName Service may state, but that has no meaning for it.
func dropInternalPolicy(_ context.Context, service, _ *corev1.Service) error {
	if !hasClusterIP(&service.Spec) {
		service.Spec.InternalTrafficPolicy = nil
	}
	return nil
}

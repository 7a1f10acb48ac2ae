// Package services defines the Service kind of the core group, and allocates its cluster IPs and node ports.
package services

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// Kinds returns Service.
func Kinds() []define.Row {
	return []define.Row{serviceKind()}
}

func serviceKind() define.Row {
	return define.Kind(define.Names{
		Version:    corev1.SchemeGroupVersion,
		Resource:   "services",
		ShortNames: []string{"svc"},
		Categories: define.CategoryAll(),
		Namespaced: true,
		Status:     true,
		Fields:     map[string]string{"spec.clusterIP": "", "spec.type": ""},
	}, func(env define.Environment) define.Behavior[corev1.Service] {
		return define.Behavior[corev1.Service]{
			ValidateStatus: validateServiceStatus,
			ValidateName:   metavalidation.NameIsDNS1035Label,
			Defaults:       defaultService,
			Validate:       validateService,
			Claims:         Claims,
			Prepare: func(ctx context.Context, service, old *corev1.Service, _ user.Info) error {
				if old != nil {
					keepAllocated(service, old)
				}
				return allocate(ctx, env, service, old)
			},
			CreateOnUpdate: true,
			Deletion:       define.DeleteReturnsObject(),
			Columns: define.WithNameAndAge(
				define.TextColumn("Type", func(s *corev1.Service) string { return string(s.Spec.Type) }),
				define.TextColumn("Cluster-IP", func(s *corev1.Service) string {
					return define.OrNone(s.Spec.ClusterIP)
				}),
				define.TextColumn("External-IP", externalAddresses),
				define.TextColumn("Port(s)", func(s *corev1.Service) string {
					return define.OrNone(define.JoinFunc(s.Spec.Ports, func(port corev1.ServicePort) string {
						if port.NodePort > 0 {
							return fmt.Sprintf("%d:%d/%s", port.Port, port.NodePort, port.Protocol)
						}
						return fmt.Sprintf("%d/%s", port.Port, port.Protocol)
					}))
				}),
				define.TextColumn("Selector", func(s *corev1.Service) string {
					return labels.FormatLabels(s.Spec.Selector)
				}).Wide(),
			),
		}
	})
}

func externalAddresses(service *corev1.Service) string {
	switch service.Spec.Type {
	case corev1.ServiceTypeExternalName:
		return service.Spec.ExternalName
	case corev1.ServiceTypeLoadBalancer:
		var addresses []string
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			addresses = append(addresses, cmp.Or(ingress.IP, ingress.Hostname))
		}
		slices.Sort(addresses)
		return cmp.Or(strings.Join(append(addresses, service.Spec.ExternalIPs...), ","), "<pending>")
	default:
		return define.OrNone(strings.Join(service.Spec.ExternalIPs, ","))
	}
}

func hasClusterIP(spec *corev1.ServiceSpec) bool { return spec.Type != corev1.ServiceTypeExternalName }

func hasNodePorts(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeNodePort || spec.Type == corev1.ServiceTypeLoadBalancer
}

func hasHealthCheck(spec *corev1.ServiceSpec) bool {
	return spec.Type == corev1.ServiceTypeLoadBalancer &&
		spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal
}

func isExternal(spec *corev1.ServiceSpec) bool {
	return hasNodePorts(spec) || (spec.Type == corev1.ServiceTypeClusterIP && len(spec.ExternalIPs) > 0)
}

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
	define.OrNew(&spec.InternalTrafficPolicy, corev1.ServiceInternalTrafficPolicyCluster)
	if !hasClusterIP(spec) {
		spec.InternalTrafficPolicy = nil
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

// keepAllocated keeps the cluster IP and the node ports that an update omits, and clears those that a new type lacks.
func keepAllocated(service, previous *corev1.Service) {
	spec, old := &service.Spec, &previous.Spec
	switch {
	case hasClusterIP(spec) && hasClusterIP(old):
		define.OrDefault(&spec.ClusterIP, old.ClusterIP)
		if spec.ClusterIP != old.ClusterIP && slices.Equal(spec.ClusterIPs, old.ClusterIPs) {
			spec.ClusterIPs = nil
		}
		if spec.IPFamilyPolicy == nil && len(spec.IPFamilies) == 0 {
			spec.IPFamilyPolicy, spec.IPFamilies = old.IPFamilyPolicy, old.IPFamilies
		}
	case hasClusterIP(old) && (spec.ClusterIP == old.ClusterIP || spec.ClusterIP == ""):
		spec.ClusterIP, spec.ClusterIPs, spec.IPFamilies, spec.IPFamilyPolicy = "", nil, nil, nil
	}
	keepNodePorts(spec, old)
	if hasHealthCheck(spec) {
		define.OrDefault(&spec.HealthCheckNodePort, old.HealthCheckNodePort)
	} else if spec.HealthCheckNodePort == old.HealthCheckNodePort {
		spec.HealthCheckNodePort = 0
	}
	if !isExternal(spec) && spec.ExternalTrafficPolicy == old.ExternalTrafficPolicy {
		spec.ExternalTrafficPolicy = ""
	}
	if old.Type == corev1.ServiceTypeLoadBalancer && spec.Type != old.Type {
		spec.AllocateLoadBalancerNodePorts = nil
		spec.LoadBalancerClass = nil
		service.Status.LoadBalancer = corev1.LoadBalancerStatus{}
	}
}

// keepNodePorts gives each port that states no node port the one that it had, and takes them away if the type has none.
func keepNodePorts(spec, old *corev1.ServiceSpec) {
	byName, had, used := map[string]int32{}, map[int32]bool{}, map[int32]bool{}
	for _, port := range slices.Backward(old.Ports) {
		byName[port.Name], had[port.NodePort] = port.NodePort, true
	}
	for _, port := range spec.Ports {
		used[port.NodePort] = true
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		earlier := byName[port.Name]
		if !hasNodePorts(spec) && had[port.NodePort] {
			port.NodePort = 0
		} else if hasNodePorts(spec) && port.NodePort == 0 && !used[earlier] {
			port.NodePort, used[earlier] = earlier, true
		}
	}
}

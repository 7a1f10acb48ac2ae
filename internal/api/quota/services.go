package quota

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func serviceUsage(service *corev1.Service) corev1.ResourceList {
	spec, used := &service.Spec, corev1.ResourceList{}
	balanced := spec.Type == corev1.ServiceTypeLoadBalancer
	if balanced {
		used[corev1.ResourceServicesLoadBalancers] = units(1)
	}
	if !balanced && spec.Type != corev1.ServiceTypeNodePort {
		return used
	}
	var nodePorts int64
	for _, port := range spec.Ports {
		if port.NodePort != 0 || ptr.Deref(spec.AllocateLoadBalancerNodePorts, true) {
			nodePorts++
		}
	}
	used[corev1.ResourceServicesNodePorts] = units(nodePorts)
	return used
}

package services

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func columns() []define.Column[corev1.Service] {
	return define.WithNameAndAge(
		define.TextColumn("Type", func(s *corev1.Service) string { return string(s.Spec.Type) }),
		define.TextColumn("Cluster-IP", func(s *corev1.Service) string { return define.OrNone(s.Spec.ClusterIP) }),
		define.TextColumn("External-IP", externalAddresses),
		define.TextColumn("Port(s)", func(s *corev1.Service) string {
			return define.OrNone(define.JoinFunc(s.Spec.Ports, describePort))
		}),
		define.TextColumn("Selector", func(s *corev1.Service) string {
			return labels.FormatLabels(s.Spec.Selector)
		}).Wide(),
	)
}

func describePort(port corev1.ServicePort) string {
	if port.NodePort > 0 {
		return fmt.Sprintf("%d:%d/%s", port.Port, port.NodePort, port.Protocol)
	}
	return fmt.Sprintf("%d/%s", port.Port, port.Protocol)
}

func externalAddresses(service *corev1.Service) string {
	switch service.Spec.Type {
	case corev1.ServiceTypeExternalName:
		return service.Spec.ExternalName
	case corev1.ServiceTypeLoadBalancer:
		textOf := func(at corev1.LoadBalancerIngress) string { return cmp.Or(at.IP, at.Hostname) }
		addresses := define.DistinctTexts(service.Status.LoadBalancer.Ingress, textOf)
		return cmp.Or(strings.Join(slices.Concat(addresses, service.Spec.ExternalIPs), ","), "<pending>")
	default:
		return define.OrNone(strings.Join(service.Spec.ExternalIPs, ","))
	}
}

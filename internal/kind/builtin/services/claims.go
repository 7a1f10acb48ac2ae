package services

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const addressPrefix, nodePortPrefix = "ip/", "nodeport/"

func addressClaim(address string) string { return addressPrefix + address }

func nodePortClaim(port int32) string { return nodePortPrefix + strconv.Itoa(int(port)) }

// IsClaim reports whether a claim on a unique value is for a cluster IP or a node port.
func IsClaim(claim string) bool {
	return strings.HasPrefix(claim, addressPrefix) || strings.HasPrefix(claim, nodePortPrefix)
}

// Claims returns a Service's claims on its cluster IP and its node ports.
func Claims(service *corev1.Service) []string {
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

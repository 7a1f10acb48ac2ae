package services

import (
	"net/netip"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

const addressPrefix, nodePortPrefix = "ip/", "nodeport/"

func addressClaim(address netip.Addr) string { return addressPrefix + address.String() }

func nodePortClaim(port int32) string { return nodePortPrefix + strconv.Itoa(int(port)) }

// IsClaim reports whether a claim on a unique value is for a cluster IP or a node port.
func IsClaim(claim string) bool {
	return strings.HasPrefix(claim, addressPrefix) || strings.HasPrefix(claim, nodePortPrefix)
}

// Claims returns a Service's claims on its cluster IPs and its node ports.
func Claims(service *corev1.Service) []string {
	var claims []string
	for _, text := range service.Spec.ClusterIPs {
		// An address can be spelled in several ways, and has one claim.
		if address := define.ParseIP(text); address.IsValid() {
			claims = append(claims, addressClaim(address))
		}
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

// Package certificates defines the kinds of the API group certificates.k8s.io.
package certificates

import (
	certificatesv1 "k8s.io/api/certificates/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
)

type (
	signingRequest = certificatesv1.CertificateSigningRequest
	trustBundle    = certificatesv1.ClusterTrustBundle
	podRequest     = certificatesv1.PodCertificateRequest
)

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	version := certificatesv1.SchemeGroupVersion
	return []define.Row{
		define.Kind(define.Names{
			Version:      version,
			Resource:     "certificatesigningrequests",
			ShortNames:   []string{"csr"},
			Status:       true,
			Subresources: []kind.Subresource{define.WritableSubresource("approval")},
			Fields:       map[string]string{"spec.signerName": ""},
		}, signingRequests),
		define.Kind(define.Names{
			Version:  version,
			Resource: "clustertrustbundles",
			Fields:   map[string]string{"spec.signerName": ""},
		}, trustBundles),
		define.Kind(define.Names{
			Version:    version,
			Resource:   "podcertificaterequests",
			Namespaced: true,
			Status:     true,
			Fields:     map[string]string{"spec.signerName": "", "spec.podName": "", "spec.nodeName": ""},
		}, podRequests),
	}
}

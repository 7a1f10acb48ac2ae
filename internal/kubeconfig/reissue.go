package kubeconfig

import (
	"crypto/x509"
	"encoding/pem"
	"strings"

	"k8s.io/client-go/rest"
	api "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"
)

// AuthorityName starts the common name of each generation of a store's authority.
const AuthorityName = "coracle-ca"

// Parse returns the configuration in a file that Write has made. It is empty for anything else.
func Parse(data []byte) *rest.Config {
	var file api.Config
	if yaml.Unmarshal(data, &file) != nil || len(file.Clusters) != 1 || len(file.AuthInfos) != 1 {
		return &rest.Config{}
	}
	cluster, user := file.Clusters[0].Cluster, file.AuthInfos[0].AuthInfo
	return &rest.Config{
		Host: cluster.Server, DisableCompression: cluster.DisableCompression,
		TLSClientConfig: rest.TLSClientConfig{
			ServerName: cluster.TLSServerName, CAData: cluster.CertificateAuthorityData,
			CertData: user.ClientCertificateData, KeyData: user.ClientKeyData,
		},
	}
}

// Reissue returns a configuration that reaches the server as known does, with another certificate and none
// of known's credentials. Where known trusts a store's authority, it trusts the given one in its place.
func Reissue(known *rest.Config, certificate, key, authority string) *rest.Config {
	var trusted []byte
	for block, rest := pem.Decode(known.CAData); block != nil; block, rest = pem.Decode(rest) {
		parsed, err := x509.ParseCertificate(block.Bytes)
		switch {
		case err != nil:
		case strings.HasPrefix(parsed.Subject.CommonName, AuthorityName):
			trusted, authority = append(trusted, authority...), ""
		default:
			trusted = append(trusted, pem.EncodeToMemory(block)...)
		}
	}
	return &rest.Config{
		Host: known.Host, DisableCompression: known.DisableCompression,
		TLSClientConfig: rest.TLSClientConfig{
			Insecure: known.Insecure, ServerName: known.ServerName, CAData: trusted,
			CertData: []byte(certificate), KeyData: []byte(key),
		},
	}
}

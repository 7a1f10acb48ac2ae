package coracle

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/coracle/coracle/internal/auth"
)

// identity is how clients find and recognize a server.
type identity struct {
	certificate tls.Certificate
	// address is where a client on this machine connects.
	address string
	// trusted is what clients check the certificate against, in PEM.
	trusted []byte
	// name is set if the certificate is not for the address.
	name string
}

func newIdentity(config Config, authority *auth.Authority, listening net.Addr) (identity, error) {
	host, port, err := net.SplitHostPort(listening.String())
	if err != nil {
		return identity{}, err
	}
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	id := identity{address: net.JoinHostPort(host, port), trusted: authority.PEM}
	if config.TLSCertFile != "" {
		return id, id.load(config, host)
	}
	hosts := append(slices.Clone(config.Hosts), host)
	if asked, _, _ := net.SplitHostPort(config.Listen); asked != "" && net.ParseIP(asked) == nil {
		hosts = append(hosts, asked)
	}
	pair, err := authority.Serving(hosts)
	if err == nil {
		id.certificate, err = pair.TLS()
	}
	return id, err
}

// load takes the user's own certificate. Clients trust its chain as it stands, whoever signed that.
func (id *identity) load(config Config, host string) (err error) {
	if id.certificate, err = tls.LoadX509KeyPair(config.TLSCertFile, config.TLSKeyFile); err != nil {
		return fmt.Errorf("cannot use the certificate %s with the key %s: %w", config.TLSCertFile, config.TLSKeyFile, err)
	}
	id.trusted = nil
	for _, der := range id.certificate.Certificate {
		id.trusted = append(id.trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	switch leaf := id.certificate.Leaf; {
	case leaf.VerifyHostname(host) == nil:
	case len(leaf.DNSNames) > 0:
		id.name = strings.Replace(leaf.DNSNames[0], "*", "coracle", 1)
	case len(leaf.IPAddresses) > 0:
		id.name = leaf.IPAddresses[0].String()
	default:
		return fmt.Errorf("the certificate %s has no subject alternative name, so no client would accept it", config.TLSCertFile)
	}
	return nil
}

func (id *identity) restConfig(user auth.Pair) *rest.Config {
	return &rest.Config{
		Host: "https://" + id.address, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{
			ServerName: id.name, CAData: slices.Clone(id.trusted), CertData: slices.Clone(user.Certificate), KeyData: slices.Clone(user.Key),
		},
	}
}

// newGuard returns a guard that knows the users of the configured files.
func newGuard(config Config) (guard *auth.Guard, err error) {
	guard = &auth.Guard{ClientCAs: x509.NewCertPool()}
	if config.ClientCAFile != "" {
		if guard.ClientCAs, err = cert.NewPool(config.ClientCAFile); err != nil {
			return nil, fmt.Errorf("cannot use the client CA file: %w", err)
		}
	}
	if config.TokenFile != "" {
		guard.Static, err = auth.ReadStaticTokens(config.TokenFile)
	}
	return guard, err
}

func checkHosts(hosts []string) error {
	for _, host := range hosts {
		name := strings.TrimPrefix(strings.ToLower(host), "*.")
		if net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(name)) > 0 {
			return fmt.Errorf("%q is neither a host name nor an IP address; leave out any scheme and port", host)
		}
	}
	return nil
}

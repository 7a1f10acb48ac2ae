package coracle

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/coracle/coracle/internal/api/auth"
)

// ownName is the name by which a kubeconfig asks for the generated certificate of a server that has another too.
const ownName = "coracle.internal"

// identity is how clients find and recognize a server.
type identity struct {
	generated *auth.ServingCertificate
	// given is the user's own certificate, if there is one.
	given *tls.Certificate
	// rootless is set if the chain of the given certificate lacks its root.
	rootless bool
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
	hosts := append(slices.Clone(config.Hosts), host, ownName)
	if asked, _, _ := net.SplitHostPort(config.Listen); asked != "" && net.ParseIP(asked) == nil {
		hosts = append(hosts, asked)
	}
	id := identity{address: net.JoinHostPort(host, port), trusted: authority.PEM, generated: authority.NewServingCertificate(hosts)}
	if config.TLSCertFile != "" {
		err = id.load(config, host)
	} else {
		_, err = id.generated.Get()
	}
	return id, err
}

// load takes the user's own certificate.
func (id *identity) load(config Config, host string) error {
	given, err := tls.LoadX509KeyPair(config.TLSCertFile, config.TLSKeyFile)
	if err != nil {
		return fmt.Errorf("cannot use the certificate %s with the key %s: %w", config.TLSCertFile, config.TLSKeyFile, err)
	}
	id.given = &given
	switch leaf := given.Leaf; {
	case leaf.VerifyHostname(host) == nil:
	case len(leaf.DNSNames) > 0:
		id.name = strings.Replace(leaf.DNSNames[0], "*", "coracle", 1)
	case len(leaf.IPAddresses) > 0:
		id.name = leaf.IPAddresses[0].String()
	default:
		return fmt.Errorf("the certificate %s has no subject alternative name, so no client would accept it", config.TLSCertFile)
	}
	var chain []byte
	for _, der := range given.Certificate {
		chain = append(chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	// Go trusts any certificate that it is given, but OpenSSL, and so Python, only a chain that
	// ends at a self-signed one. If the file has none, the kubeconfig asks for the generated certificate.
	id.rootless = !slices.ContainsFunc(given.Certificate, isSelfSigned)
	if id.rootless {
		id.trusted, id.name = slices.Concat(id.trusted, chain), ownName
	} else {
		id.trusted = chain
	}
	return nil
}

func isSelfSigned(der []byte) bool {
	c, err := x509.ParseCertificate(der)
	return err == nil && bytes.Equal(c.RawIssuer, c.RawSubject) &&
		c.CheckSignature(c.SignatureAlgorithm, c.RawTBSCertificate, c.Signature) == nil
}

// certificateFor is for the tls.Config field GetCertificate.
func (id *identity) certificateFor(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	if id.given == nil || (id.rootless && hello.ServerName == ownName) {
		return id.generated.Get()
	}
	return id.given, nil
}

func (id *identity) restConfig(user auth.Pair) *rest.Config {
	address, _ := netip.ParseAddrPort(id.address) // a name is not known to be on loopback
	return &rest.Config{
		Host: "https://" + id.address, QPS: -1,
		// On loopback, compression takes longer than it saves.
		DisableCompression: address.Addr().IsLoopback(),
		TLSClientConfig: rest.TLSClientConfig{
			ServerName: id.name,
			CAData:     slices.Clone(id.trusted),
			CertData:   slices.Clone(user.Certificate),
			KeyData:    slices.Clone(user.Key),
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

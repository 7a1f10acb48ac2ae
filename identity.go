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
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/api/auth"
)

// ownName is the name by which a kubeconfig asks for the generated certificate of a server that has another too.
const ownName = "coracle.internal"

// identity is how clients find and recognize a server.
type identity struct {
	generated *auth.ServingCertificate
	// given is the user's own certificate, if there is one.
	given atomic.Pointer[givenCertificate]
	// address is where a client on this machine connects.
	address string
}

// givenCertificate is the content of Config.TLSCertFile and Config.TLSKeyFile.
type givenCertificate struct {
	tls.Certificate
	// chain is in PEM, and rootless is set if it lacks its root.
	chain    []byte
	rootless bool
	// name is set if the certificate is not for the server's address.
	name string
}

func newIdentity(config Config, listening net.Addr, files *reloader) (*identity, error) {
	host, port, err := net.SplitHostPort(listening.String())
	if err != nil {
		return nil, err
	}
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	hosts := append(slices.Clone(config.Hosts), host, ownName)
	if asked, _, _ := net.SplitHostPort(config.Listen); asked != "" && net.ParseIP(asked) == nil {
		hosts = append(hosts, asked)
	}
	id := &identity{address: net.JoinHostPort(host, port), generated: auth.NewServingCertificate(hosts)}
	if config.TLSCertFile == "" {
		return id, nil
	}
	return id, files.watch(func() error { return id.load(config, host) }, config.TLSCertFile, config.TLSKeyFile)
}

// load takes the user's own certificate.
func (id *identity) load(config Config, host string) error {
	pair, err := readKeyPair(config.TLSCertFile, config.TLSKeyFile)
	if err != nil {
		return fmt.Errorf("cannot use the certificate %s with the key %s: %w", config.TLSCertFile, config.TLSKeyFile, err)
	}
	now := time.Now()
	if last := id.given.Load(); last != nil && now.After(pair.Leaf.NotAfter) && now.Before(last.Leaf.NotAfter) {
		return fmt.Errorf("the certificate %s has expired", config.TLSCertFile)
	}
	given := &givenCertificate{Certificate: pair, rootless: !slices.ContainsFunc(pair.Certificate, isSelfSigned)}
	switch leaf := pair.Leaf; {
	case leaf.VerifyHostname(host) == nil:
	case len(leaf.DNSNames) > 0:
		given.name = strings.Replace(leaf.DNSNames[0], "*", "coracle", 1)
	case len(leaf.IPAddresses) > 0:
		given.name = leaf.IPAddresses[0].String()
	default:
		return fmt.Errorf("the certificate %s has no subject alternative name, so no client would accept it", config.TLSCertFile)
	}
	for _, der := range pair.Certificate {
		given.chain = append(given.chain, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	id.given.Store(given)
	return nil
}

func isSelfSigned(der []byte) bool {
	c, err := x509.ParseCertificate(der)
	return err == nil && bytes.Equal(c.RawIssuer, c.RawSubject) &&
		c.CheckSignature(c.SignatureAlgorithm, c.RawTBSCertificate, c.Signature) == nil
}

// certificateFor is for the tls.Config field GetCertificate.
func (s *Server) certificateFor(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	given := s.identity.given.Load()
	if given == nil || (given.rootless && hello.ServerName == ownName) {
		return s.identity.generated.Get(s.trust.recentKeys(hello.Context()))
	}
	return &given.Certificate, nil
}

// trusted returns what clients check the certificate against, in PEM, and the name to ask for if that is not the address.
func (id *identity) trusted(keys *auth.Keys) (authorities []byte, name string) {
	switch given := id.given.Load(); {
	case given == nil:
		return slices.Clone(keys.Authority().PEM), ""
	case given.rootless:
		// Go trusts any certificate that it is given, but OpenSSL, and so Python, only a chain that
		// ends at a self-signed one. If the file has none, the kubeconfig asks for the generated certificate.
		return slices.Concat(keys.Authority().PEM, given.chain), ownName
	default:
		return slices.Clone(given.chain), given.name
	}
}

func (id *identity) restConfig(keys *auth.Keys, user auth.Pair) *rest.Config {
	address, _ := netip.ParseAddrPort(id.address) // a name is not known to be on loopback
	authorities, name := id.trusted(keys)
	return &rest.Config{
		Host: "https://" + id.address, QPS: -1,
		// On loopback, compression takes longer than it saves.
		DisableCompression: address.Addr().IsLoopback(),
		TLSClientConfig: rest.TLSClientConfig{
			ServerName: name,
			CAData:     authorities,
			CertData:   slices.Clone(user.Certificate),
			KeyData:    slices.Clone(user.Key),
		},
	}
}

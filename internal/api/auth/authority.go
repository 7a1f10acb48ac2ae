// Package auth decides who is calling, and whether they may.
package auth

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/kubeconfig"
	"github.com/coracle/coracle/internal/storage/store"
)

const (
	// Lifetime is that of an authority and of the administrator, which are meant to last as long as the data.
	Lifetime = 100 * 365 * 24 * time.Hour
	// Apple's clients refuse a serving certificate that lasts longer.
	servingLifetime = 825 * 24 * time.Hour
	// clockSkew lets a client whose clock is behind accept a new certificate.
	clockSkew = 24 * time.Hour

	// AdminName is the user name of the administrator.
	AdminName = "coracle-admin"
)

// Pair is a certificate and its key, both in PEM.
type Pair struct{ Certificate, Key []byte }

// Authority is one generation of the certificate authority of a store, and so of every server on it.
type Authority struct {
	// ID is that of the generation.
	ID string
	// PEM is the authority's certificate.
	PEM []byte
	// Admin is the first administrator. Like tokenKey, it is set only in the Original generation.
	Admin Pair

	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
	// tokenKey signs service-account tokens.
	tokenKey *ecdsa.PrivateKey
}

// loadAuthority returns the store's original authority, which the first server on it makes.
func loadAuthority(ctx context.Context, s store.Keys) (*Authority, error) {
	bundle, err := s.Secret(ctx, "authority", newBundle)
	if err != nil {
		return nil, err
	}
	return parseBundle(bundle)
}

// errNoAuthority means that no server has used a store.
var errNoAuthority = errors.New("the store has no credentials yet")

// findAuthority returns the store's authority, or errNoAuthority. It stores nothing.
func findAuthority(ctx context.Context, s store.Keys) (*Authority, error) {
	missing := false
	bundle, err := s.Secret(ctx, "authority", func() ([]byte, error) {
		missing = true
		return nil, errNoAuthority
	})
	switch {
	case missing:
		return nil, errNoAuthority
	case err != nil:
		return nil, err
	}
	return parseBundle(bundle)
}

// NewAuthority returns an authority that nothing keeps.
func NewAuthority() (*Authority, error) {
	bundle, err := newBundle()
	if err != nil {
		return nil, err
	}
	return parseBundle(bundle)
}

func parseBundle(bundle []byte) (*Authority, error) {
	var blocks []*pem.Block
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	if len(blocks) != 5 {
		return nil, errors.New("the stored credentials are damaged")
	}
	a := &Authority{
		ID: Original, PEM: pem.EncodeToMemory(blocks[0]),
		Admin: Pair{pem.EncodeToMemory(blocks[2]), pem.EncodeToMemory(blocks[3])},
	}
	var certificateErr, keyErr, tokenErr error
	a.certificate, certificateErr = x509.ParseCertificate(blocks[0].Bytes)
	a.key, keyErr = x509.ParseECPrivateKey(blocks[1].Bytes)
	a.tokenKey, tokenErr = x509.ParseECPrivateKey(blocks[4].Bytes)
	if err := errors.Join(certificateErr, keyErr, tokenErr); err != nil {
		return nil, fmt.Errorf("the stored credentials are damaged: %w", err)
	}
	return a, nil
}

// newBundle returns, in PEM and in this order, the authority's pair, the admin's pair and the token key.
func newBundle() ([]byte, error) {
	a := &Authority{}
	root, err := a.issueRoot(kubeconfig.AuthorityName)
	if err != nil {
		return nil, err
	}
	admin, err := a.Client(AdminName, user.SystemPrivilegedGroup)
	if err != nil {
		return nil, err
	}
	_, tokenKey, err := newKey()
	return slices.Concat(root.Certificate, root.Key, admin.Certificate, admin.Key, tokenKey), err
}

func (a *Authority) issueRoot(name string) (Pair, error) {
	return a.issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, time.Now().Add(Lifetime))
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	return key, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), err
}

// issue signs a certificate for a new key. An authority that has none yet signs its own, and keeps it.
func (a *Authority) issue(template *x509.Certificate, expires time.Time) (Pair, error) {
	key, keyPEM, err := newKey()
	if err != nil {
		return Pair{}, err
	}
	template.NotBefore = time.Now().Add(-clockSkew)
	template.NotAfter = expires
	template.KeyUsage |= x509.KeyUsageDigitalSignature
	if a.key == nil {
		a.certificate, a.key = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, &key.PublicKey, a.key)
	if err == nil && a.key == key {
		a.certificate, err = x509.ParseCertificate(der)
	}
	return Pair{Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), Key: keyPEM}, err
}

// Client returns the credentials of a user.
func (a *Authority) Client(name string, groups ...string) (Pair, error) {
	return a.ClientUntil(name, groups, time.Now().Add(Lifetime))
}

// Serving returns a server's certificate, for loopback and the given host names or addresses.
func (a *Authority) Serving(hosts []string) (Pair, error) {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "coracle"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range slices.Concat([]string{"localhost", "127.0.0.1", "::1"}, hosts) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return a.issue(template, time.Now().Add(servingLifetime-clockSkew))
}

// DER returns the bytes of the certificate.
func (p Pair) DER() []byte { return decodePEM(p.Certificate) }

// TLS returns the pair for a TLS configuration.
func (p Pair) TLS() (tls.Certificate, error) { return tls.X509KeyPair(p.Certificate, p.Key) }

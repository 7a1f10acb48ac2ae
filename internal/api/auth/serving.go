package auth

import (
	"crypto/tls"
	"sync"
	"time"
)

// ServingCertificate is a server's certificate from the authority, which renews itself.
type ServingCertificate struct {
	authority *Authority
	hosts     []string

	mu      sync.Mutex
	current *tls.Certificate
}

// NewServingCertificate returns one for loopback and the given host names or addresses. It is issued on first use.
func (a *Authority) NewServingCertificate(hosts []string) *ServingCertificate {
	return &ServingCertificate{authority: a, hosts: hosts}
}

// Get returns the certificate for a handshake. It issues a new one when a third of the lifetime
// is left, and also if the clock has been set back to before the certificate's start.
func (s *ServingCertificate) Get() (*tls.Certificate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.current != nil && now.After(s.current.Leaf.NotBefore) && s.current.Leaf.NotAfter.Sub(now) > servingLifetime/3 {
		return s.current, nil
	}
	pair, err := s.authority.Serving(s.hosts)
	if err != nil {
		return nil, err
	}
	issued, err := pair.TLS()
	if err != nil {
		return nil, err
	}
	s.current = &issued
	return s.current, nil
}

package auth

import (
	"crypto/tls"
	"sync"
	"time"
)

// ServingCertificate is a server's certificate from the authority, which renews itself.
type ServingCertificate struct {
	hosts []string

	mu      sync.Mutex
	keys    *Keys
	current *tls.Certificate
}

// NewServingCertificate returns one for loopback and the given host names or addresses. It is issued on first use.
func NewServingCertificate(hosts []string) *ServingCertificate {
	return &ServingCertificate{hosts: hosts}
}

// Get returns the certificate for a handshake. It issues a new one when the keys have changed, when
// a third of the lifetime is left, and also if the clock has been set back to before the certificate's start.
func (s *ServingCertificate) Get(keys *Keys) (*tls.Certificate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if s.keys == keys && now.After(s.current.Leaf.NotBefore) && s.current.Leaf.NotAfter.Sub(now) > servingLifetime/3 {
		return s.current, nil
	}
	pair, err := keys.Authority().Serving(s.hosts)
	if err != nil {
		return nil, err
	}
	issued, err := pair.TLS()
	if err != nil {
		return nil, err
	}
	// During an overlap, the chain leads to each earlier authority too, for the clients that trust only that.
	for i, earlier := range keys.authorities[1:] {
		endorsement, err := earlier.endorse(keys.Authority(), keys.Authorities[i+1].Until)
		if err != nil {
			return nil, err
		}
		issued.Certificate = append(issued.Certificate, endorsement)
	}
	s.keys, s.current = keys, &issued
	return s.current, nil
}

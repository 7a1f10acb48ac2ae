package auth

import (
	"context"
	"crypto/x509"
	"slices"

	"k8s.io/apiserver/pkg/authentication/user"
)

// verification stands as long as the authorities that it was made against.
type verification struct {
	proof   *proof
	keys    *Keys
	foreign *x509.CertPool
}

// certificateProof returns nil unless a trusted authority has signed the certificate.
func (g *Guard) certificateProof(ctx context.Context, keys *Keys, chain []*x509.Certificate) *proof {
	known := connectionOf(ctx)
	foreign := g.clientCAs.Load()
	if last := known.certificate.Load(); last != nil && last.keys == keys && last.foreign == foreign {
		return last.proof
	}
	verified := verifyCertificate(chain, keys, foreign)
	if verified != nil {
		known.certificate.Store(&verification{proof: verified, keys: keys, foreign: foreign})
	}
	return verified
}

func verifyCertificate(chain []*x509.Certificate, keys *Keys, foreign *x509.CertPool) *proof {
	subject := chain[0].Subject
	if subject.CommonName == "" {
		return nil
	}
	p := &proof{fingerprint: Fingerprint(chain[0].Raw)}
	// The store's authority signs client certificates directly, so the leaf alone must verify.
	path := verifyChain(chain[:1], keys.roots)
	if path != nil {
		root := path[len(path)-1]
		signer := slices.IndexFunc(keys.authorities, func(a *Authority) bool { return a.certificate.Equal(root) })
		p.credential, p.generation = ownCertificate, keys.authorities[signer].ID
	} else {
		path = verifyChain(chain, foreign)
		p.credential, p.chain, p.roots = foreignCertificate, chain, foreign
	}
	if path == nil {
		return nil
	}
	for _, link := range path {
		p.until = earlier(p.until, link.NotAfter)
	}
	p.user = &user.DefaultInfo{
		Name: subject.CommonName, Groups: withStanding(subject.CommonName, subject.Organization),
		Extra: map[string][]string{user.CredentialIDKey: {"X509SHA256=" + p.fingerprint}},
	}
	return p
}

// verifyChain returns a path from a client certificate to one of the roots, or nil.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) []*x509.Certificate {
	if roots == nil {
		return nil // which Verify would take for the system's roots
	}
	options := x509.VerifyOptions{
		Roots:         roots,
		Intermediates: x509.NewCertPool(),
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	paths, err := chain[0].Verify(options)
	if err != nil {
		return nil
	}
	return paths[0]
}

package auth

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"slices"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/storage/view"
)

// credentialType is what vouches for a user.
type credentialType int

const (
	// providerToken is the ID token of an OIDC provider.
	providerToken credentialType = iota
	ownCertificate
	foreignCertificate
	staticToken
	accountToken
)

// proof is a credential whose signature has been verified. It holds until something revokes it.
type proof struct {
	credential credentialType
	user       user.Info
	// generation is the ID of the authority or the token key that signed it.
	generation string
	// revocation is the claim of that name in a service account's token.
	revocation int64
	// fingerprint and until are those of a certificate.
	fingerprint string
	until       time.Time
	// chain is a foreign certificate with its intermediates, and roots the authorities that it was verified against.
	chain []*x509.Certificate
	roots *x509.CertPool
	// tokenHash is that of a static token.
	tokenHash [sha256.Size]byte
	// issuer is the OIDC provider of a token.
	issuer string
}

// holds reports whether a proof is still valid in a view. Every request asks, so no cache outlives a revocation.
func (g *Guard) holds(ctx context.Context, v view.View, p *proof) (bool, error) {
	keys, err := g.Keyring.At(ctx, v)
	if err != nil {
		return false, err
	}
	return g.holdsUnder(ctx, v, keys, p)
}

// holdsUnder is holds for a caller that has the view's keys.
func (g *Guard) holdsUnder(ctx context.Context, v view.View, keys *Keys, p *proof) (bool, error) {
	if !p.until.IsZero() && time.Now().After(p.until) {
		return false, nil
	}
	stored, err := v.Get(ctx, UserKey(p.user.GetName()))
	if err != nil {
		return false, err
	}
	record := &UserRecord{} // most users have none, and this one stays on the stack
	if stored != nil {
		record = parseUser(stored)
	}
	switch p.credential {
	case accountToken:
		_, trusted := Overlaps(keys.TokenKeys, p.generation)
		return trusted && p.revocation == record.revocation(), nil
	case ownCertificate:
		_, trusted := Overlaps(keys.Authorities, p.generation)
		return trusted && record.admits(p.fingerprint), nil
	case foreignCertificate:
		roots := g.clientCAs.Load()
		trusted := roots == p.roots || verifyChain(p.chain, roots) != nil
		return trusted && !record.Barred && p.chain[0].NotBefore.After(record.Revoked), nil
	case staticToken:
		holder := g.staticTokens()[p.tokenHash]
		return holder != nil && sameUser(holder, p.user) && !record.Barred, nil
	default:
		return g.Providers.Trusts(p.issuer) && !record.Barred, nil
	}
}

func sameUser(a, b user.Info) bool {
	return a.GetName() == b.GetName() && a.GetUID() == b.GetUID() && slices.Equal(a.GetGroups(), b.GetGroups())
}

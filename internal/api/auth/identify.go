package auth

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/api/auth/oidc"
	"github.com/coracle/coracle/internal/storage/view"
)

func unauthorized() error { return apierrors.NewUnauthorized("Unauthorized") }

// identify returns the caller's proof, which is nil for one who offers no credentials. One whose credentials all fail is refused.
func (g *Guard) identify(ctx context.Context, views view.Source, in *http.Request) (*proof, error) {
	hasCertificate := in.TLS != nil && len(in.TLS.PeerCertificates) > 0
	if hasCertificate {
		if verified, err := g.checkCertificate(ctx, views, in.TLS.PeerCertificates); err != nil || verified != nil {
			return verified, err
		}
	}
	token, hasToken := bearerToken(in)
	if token != "" {
		if verdict, err := g.CheckToken(ctx, views, token, nil); err != nil || verdict.User != nil {
			return &verdict.proof, err
		}
	}
	if !hasCertificate && !hasToken && g.Providers.AllowsAnonymous(in.URL.Path) {
		return nil, nil
	}
	return nil, unauthorized()
}

// caller returns the user of a proof, or the anonymous one for nil.
func (p *proof) caller() user.Info {
	if p == nil {
		return &user.DefaultInfo{Name: user.Anonymous, Groups: []string{user.AllUnauthenticated}}
	}
	return p.user
}

// checkCertificate returns nil for a certificate that is not valid.
func (g *Guard) checkCertificate(ctx context.Context, views view.Source, chain []*x509.Certificate) (*proof, error) {
	v, err := views.View(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := g.Keyring.At(ctx, v)
	if err != nil {
		return nil, err
	}
	verified := g.certificateProof(ctx, keys, chain)
	if verified == nil {
		return nil, nil
	}
	if valid, err := g.holdsUnder(ctx, v, keys, verified); !valid {
		return nil, err
	}
	return verified, nil
}

// CheckToken tells whose bearer token this is. With no audiences, it must be meant for this server.
func (g *Guard) CheckToken(ctx context.Context, views view.Source, token string, audiences []string) (Verdict, error) {
	verdict, err := g.checkToken(ctx, views, token, audiences)
	if err != nil || verdict.User == nil {
		return verdict, err
	}
	v, err := views.View(ctx)
	if err != nil {
		return Verdict{}, err
	}
	verdict.proof.user = verdict.User
	if valid, err := g.holds(ctx, v, &verdict.proof); !valid {
		return Verdict{}, err
	}
	return verdict, nil
}

// checkToken asks each source of tokens. It does not look for a revocation.
func (g *Guard) checkToken(ctx context.Context, views view.Source, token string, audiences []string) (Verdict, error) {
	own := []string{g.Accounts.Issuer}
	if len(audiences) == 0 {
		audiences = own
	}
	hash := sha256.Sum256([]byte(token))
	if holder := g.staticTokens()[hash]; holder != nil && slices.Contains(audiences, g.Accounts.Issuer) {
		return Verdict{User: holder, Audiences: own, proof: proof{credential: staticToken, tokenHash: hash}}, nil
	}
	if verdict := g.Providers.Check(ctx, token); verdict.Issuer != "" {
		return g.providerVerdict(verdict, audiences), nil
	}
	return g.Accounts.check(ctx, views, token, hash, audiences)
}

// providerVerdict accepts a provider's token only for this server, whatever audiences the token itself names.
func (g *Guard) providerVerdict(verdict oidc.Verdict, audiences []string) Verdict {
	switch {
	case !slices.Contains(audiences, g.Accounts.Issuer):
		return Verdict{}
	case verdict.User == nil:
		return Verdict{Problem: verdict.Problem}
	}
	name := verdict.User.GetName()
	return Verdict{
		User: &user.DefaultInfo{
			Name: name, UID: verdict.User.GetUID(), Groups: withStanding(name, verdict.User.GetGroups()), Extra: verdict.User.GetExtra(),
		},
		Audiences: []string{g.Accounts.Issuer}, proof: proof{credential: providerToken, issuer: verdict.Issuer},
	}
}

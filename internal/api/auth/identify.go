package auth

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/storage/view"
)

// connection remembers whose certificate a connection presented, as checking one costs more than most requests.
type connection struct{ verified atomic.Pointer[certified] }

type certified struct {
	user  user.Info
	until time.Time
}

type connectionKey struct{}

// ConnContext is for the http.Server field of that name.
func ConnContext(ctx context.Context, _ net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, &connection{})
}

// identify returns the caller. One who offers no credentials is anonymous; one whose credentials all fail is refused.
func (g *Guard) identify(ctx context.Context, views view.Source, in *http.Request) (user.Info, error) {
	hasCertificate := in.TLS != nil && len(in.TLS.PeerCertificates) > 0
	if hasCertificate {
		if caller := g.certificateUser(ctx, in.TLS.PeerCertificates); caller != nil {
			return caller, nil
		}
	}
	token, hasToken := bearerToken(in)
	if token != "" {
		if verdict, err := g.CheckToken(ctx, views, token, nil); err != nil || verdict.User != nil {
			return verdict.User, err
		}
	}
	if !hasCertificate && !hasToken {
		return &user.DefaultInfo{Name: user.Anonymous, Groups: []string{user.AllUnauthenticated}}, nil
	}
	return nil, apierrors.NewUnauthorized("Unauthorized")
}

// CheckToken tells whose bearer token this is. With no audiences, it must be meant for this server.
func (g *Guard) CheckToken(ctx context.Context, views view.Source, token string, audiences []string) (Verdict, error) {
	own := []string{g.Accounts.Issuer}
	if len(audiences) == 0 {
		audiences = own
	}
	if holder := g.Static[sha256.Sum256([]byte(token))]; holder != nil && slices.Contains(audiences, g.Accounts.Issuer) {
		return Verdict{User: holder, Audiences: own}, nil
	}
	return g.Accounts.check(ctx, views, token, audiences)
}

func (g *Guard) certificateUser(ctx context.Context, chain []*x509.Certificate) user.Info {
	known, _ := ctx.Value(connectionKey{}).(*connection)
	if known == nil {
		known = &connection{}
	}
	if verified := known.verified.Load(); verified != nil && time.Now().Before(verified.until) {
		return verified.user
	}
	options := x509.VerifyOptions{
		Roots:         g.ClientCAs,
		Intermediates: x509.NewCertPool(),
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	subject := chain[0].Subject
	paths, err := chain[0].Verify(options)
	if err != nil || subject.CommonName == "" {
		return nil
	}
	verified := &certified{until: chain[0].NotAfter, user: &user.DefaultInfo{
		Name: subject.CommonName, Groups: withStanding(subject.CommonName, subject.Organization),
		Extra: map[string][]string{user.CredentialIDKey: {fmt.Sprintf("X509SHA256=%x", sha256.Sum256(chain[0].Raw))}},
	}}
	for _, link := range paths[0] {
		if link.NotAfter.Before(verified.until) {
			verified.until = link.NotAfter
		}
	}
	known.verified.Store(verified)
	return verified.user
}

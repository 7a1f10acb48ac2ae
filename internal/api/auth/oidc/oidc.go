// Package oidc knows the users of OpenID Connect providers, by kube-apiserver's AuthenticationConfiguration.
//
// The library k8s.io/apiserver validates that configuration, checks a token's claims and maps them to a user.
// This package gives it the providers' keys, so that no start and no other user waits for a provider.
package oidc

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apiserver/pkg/apis/apiserver"
	"k8s.io/apiserver/pkg/apis/apiserver/validation"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	authenticationcel "k8s.io/apiserver/pkg/authentication/cel"
	"k8s.io/apiserver/pkg/authentication/user"
	upstream "k8s.io/apiserver/plugin/pkg/authenticator/token/oidc"
)

// Config says whose tokens to accept.
type Config struct {
	apiserver.AuthenticationConfiguration
	// Algorithms are those that may sign a token.
	Algorithms []string
}

// Providers checks tokens against a Config, which can be replaced. A nil Providers accepts no token.
type Providers struct {
	// ownIssuer is that of service-account tokens, which no provider may claim to be.
	ownIssuer string
	log       *slog.Logger
	// refusals keeps a stream of bad tokens from filling the log.
	refusals rate.Sometimes
	current  atomic.Pointer[generation]

	// mu lets one caller at a time replace the generation.
	mu     sync.Mutex
	closed bool
}

// generation is one Config, compiled.
type generation struct {
	issuers   []issuer
	anonymous *apiserver.AnonymousAuthConfig
	// stop ends the library's background work.
	stop context.CancelFunc
}

type issuer struct {
	keys   *keySet
	tokens authenticator.Token
}

// New returns Providers that accept no token until Configure. They must be closed.
func New(ownIssuer string, log *slog.Logger) *Providers {
	p := &Providers{ownIssuer: ownIssuer, log: log, refusals: rate.Sometimes{First: 10, Interval: time.Second}}
	p.current.Store(&generation{stop: func() {}})
	return p
}

// Configure puts a Config to use, or fails and changes nothing. It waits for no provider.
// One whose address and authorities stay the same keeps its keys, so a change needs no provider to be up.
func (p *Providers) Configure(ctx context.Context, config Config) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	old := p.current.Load()
	next, err := p.compile(ctx, config, old)
	if err != nil {
		return err
	}
	for _, each := range next.issuers {
		if old.keysFrom(each.keys.source) == nil {
			each.keys.start(ctx)
		}
	}
	p.replace(next)
	return nil
}

func (p *Providers) compile(ctx context.Context, config Config, old *generation) (*generation, error) {
	compiler := authenticationcel.NewDefaultCompiler()
	problems := validation.ValidateAuthenticationConfiguration(compiler, &config.AuthenticationConfiguration, []string{p.ownIssuer})
	if err := problems.ToAggregate(); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	next := &generation{anonymous: config.Anonymous, stop: stop}
	for i, settings := range config.JWT {
		options := upstream.Options{JWTAuthenticator: settings, Compiler: compiler, SupportedSigningAlgs: config.Algorithms}
		compiled, err := p.newIssuer(ctx, options, old)
		if err != nil {
			stop()
			return nil, fmt.Errorf("jwt[%d]: %w", i, err)
		}
		next.issuers = append(next.issuers, compiled)
	}
	return next, nil
}

func (p *Providers) newIssuer(ctx context.Context, options upstream.Options, old *generation) (made issuer, err error) {
	settings := &options.JWTAuthenticator.Issuer
	if settings.EgressSelectorType != "" {
		return made, fmt.Errorf("issuer.egressSelectorType is %q, and Coracle has no egress selectors", settings.EgressSelectorType)
	}
	from := source{issuer: settings.URL, discoveryURL: settings.DiscoveryURL, authorities: settings.CertificateAuthority}
	if made.keys = old.keysFrom(from); made.keys == nil {
		if made.keys, err = newKeySet(from, p.log); err != nil {
			return made, err
		}
	}
	// Given keys, the library does no discovery. It uses the client only for distributed claims.
	settings.DiscoveryURL = ""
	options.KeySet, options.Client = made.keys, made.keys.client
	made.tokens, err = upstream.New(ctx, options)
	return made, err
}

func (g *generation) keysFrom(from source) *keySet {
	for _, each := range g.issuers {
		if each.keys.source == from {
			return each.keys
		}
	}
	return nil
}

// replace stops what the current generation does not share with the next.
func (p *Providers) replace(next *generation) {
	old := p.current.Swap(next)
	old.stop()
	for _, each := range old.issuers {
		if next.keysFrom(each.keys.source) == nil {
			each.keys.close()
		}
	}
}

// Close ends the background work.
func (p *Providers) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.replace(&generation{anonymous: p.current.Load().anonymous, stop: func() {}})
	return nil
}

// Verdict is what a token proves. It is zero for a token that names no configured issuer.
type Verdict struct {
	Issuer string
	// User is nil if the token is refused, and Problem says why.
	User    user.Info
	Problem string
}

// Check tells whose token this is. Only a token that none of its provider's known keys has signed waits for that provider.
func (p *Providers) Check(ctx context.Context, token string) Verdict {
	if p == nil {
		return Verdict{}
	}
	for _, each := range p.current.Load().issuers {
		url := each.keys.source.issuer
		response, accepted, err := each.tokens.AuthenticateToken(ctx, token)
		switch {
		case accepted:
			return Verdict{Issuer: url, User: response.User}
		case err != nil:
			// The problem can quote the token's claims, which anyone can make as long as they like.
			problem := fmt.Sprintf("%.1000s", err.Error())
			p.refusals.Do(func() { p.log.Warn("refused a token", "issuer", url, "problem", problem) })
			return Verdict{Issuer: url, Problem: problem}
		}
	}
	return Verdict{}
}

// Trusts reports whether an issuer is still configured.
func (p *Providers) Trusts(url string) bool {
	return p != nil && slices.ContainsFunc(p.current.Load().issuers, func(each issuer) bool { return each.keys.source.issuer == url })
}

// AllowsAnonymous reports whether a request for a path may come with no credentials.
func (p *Providers) AllowsAnonymous(path string) bool {
	if p == nil {
		return true
	}
	switch settings := p.current.Load().anonymous; {
	case settings == nil:
		return true
	case len(settings.Conditions) == 0:
		return settings.Enabled
	default:
		return slices.Contains(settings.Conditions, apiserver.AnonymousAuthCondition{Path: path})
	}
}

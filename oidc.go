package coracle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apiserver/pkg/apis/apiserver"

	"github.com/coracle/coracle/internal/api/auth/oidc"
)

// OIDC names one OpenID Connect provider whose ID tokens are accepted, as kube-apiserver's --oidc-* flags do.
// [Config.AuthenticationConfigFile] can do more.
type OIDC struct {
	// IssuerURL is the provider's https:// URL, and ClientID the audience that its tokens must have. Both are needed.
	IssuerURL, ClientID string
	// CAFile holds, in PEM, the authorities of the provider's certificate. The default is the system's.
	CAFile string
	// UsernameClaim is the claim that names the user. The default is "sub".
	UsernameClaim string
	// UsernamePrefix goes before that name, and "-" stands for none.
	// The default is the issuer's URL and "#", or none for the claim "email".
	UsernamePrefix string
	// GroupsClaim, if set, is the claim with the user's groups, and GroupsPrefix goes before each.
	GroupsClaim, GroupsPrefix string
	// RequiredClaims are claims that a token must have, with these values.
	RequiredClaims map[string]string
	// SigningAlgorithms are those that may sign a token. The default is RS256.
	SigningAlgorithms []string
}

func (o OIDC) isSet() bool { return !reflect.ValueOf(o).IsZero() }

// authenticator returns the entry of an AuthenticationConfiguration that means the same.
func (o OIDC) authenticator() (entry apiserver.JWTAuthenticator, _ error) {
	if o.IssuerURL == "" || o.ClientID == "" {
		return entry, errors.New("both --oidc-issuer-url and --oidc-client-id are needed")
	}
	entry.Issuer = apiserver.Issuer{URL: o.IssuerURL, Audiences: []string{o.ClientID}}
	if o.CAFile != "" {
		authorities, err := readPEM(o.CAFile)
		if err != nil {
			return entry, err
		}
		if len(authorities) == 0 {
			return entry, fmt.Errorf("%s is empty", o.CAFile) // it would stand for the system's authorities
		}
		entry.Issuer.CertificateAuthority = string(authorities)
	}
	claim, prefix := cmp.Or(o.UsernameClaim, "sub"), o.UsernamePrefix
	switch {
	case prefix == "-":
		prefix = ""
	case prefix == "" && claim != "email":
		prefix = o.IssuerURL + "#"
	}
	entry.ClaimMappings.Username = apiserver.PrefixedClaimOrExpression{Claim: claim, Prefix: &prefix}
	if o.GroupsClaim != "" {
		entry.ClaimMappings.Groups = apiserver.PrefixedClaimOrExpression{Claim: o.GroupsClaim, Prefix: &o.GroupsPrefix}
	}
	for _, name := range slices.Sorted(maps.Keys(o.RequiredClaims)) {
		rule := apiserver.ClaimValidationRule{Claim: name, RequiredValue: o.RequiredClaims[name]}
		entry.ClaimValidationRules = append(entry.ClaimValidationRules, rule)
	}
	return entry, nil
}

// readAuthentication joins the file and the flags. Each setting may come from only one of them.
func readAuthentication(config Config) (joined oidc.Config, err error) {
	if config.AuthenticationConfigFile != "" {
		if joined, err = oidc.ReadConfig(config.AuthenticationConfigFile); err != nil {
			return joined, err
		}
	}
	switch {
	case config.OIDC.isSet() && len(joined.JWT) > 0:
		return joined, errors.New("the file has jwt, which rules out the --oidc-* flags")
	case config.DisableAnonymous && joined.Anonymous != nil:
		return joined, errors.New("the file has anonymous, which rules out --anonymous-auth")
	case config.DisableAnonymous:
		joined.Anonymous = &apiserver.AnonymousAuthConfig{}
	}
	if !config.OIDC.isSet() {
		return joined, nil
	}
	entry, err := config.OIDC.authenticator()
	joined.JWT, joined.Algorithms = []apiserver.JWTAuthenticator{entry}, config.OIDC.SigningAlgorithms
	return joined, err
}

// startProviders returns nil if the configuration has nothing for them.
func (s *Server) startProviders(ctx context.Context, config Config) (*oidc.Providers, error) {
	if config.AuthenticationConfigFile == "" && !config.OIDC.isSet() && !config.DisableAnonymous {
		return nil, nil
	}
	config.OIDC.RequiredClaims = maps.Clone(config.OIDC.RequiredClaims)
	config.OIDC.SigningAlgorithms = slices.Clone(config.OIDC.SigningAlgorithms)
	providers := oidc.New(config.TokenIssuer, config.Logger)
	s.closers = append(s.closers, providers.Close)
	load := func() error {
		joined, err := readAuthentication(config)
		if err == nil {
			err = providers.Configure(ctx, joined)
		}
		switch {
		case err == nil:
			return nil
		case config.AuthenticationConfigFile == "":
			return fmt.Errorf("cannot use the OIDC settings: %w", err)
		}
		return fmt.Errorf("cannot use the authentication configuration %s: %w", config.AuthenticationConfigFile, err)
	}
	paths := slices.DeleteFunc([]string{config.AuthenticationConfigFile, config.OIDC.CAFile}, func(path string) bool { return path == "" })
	if len(paths) == 0 {
		return providers, load()
	}
	return providers, s.files.watch(load, paths...)
}

package serverflags

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/coracle/coracle"
)

// Authentication adds kube-apiserver's flags for OpenID Connect and for anonymous requests.
func Authentication(flags *pflag.FlagSet, config *coracle.Config) {
	flags.StringVar(&config.AuthenticationConfigFile, "authentication-config", "",
		"accept the tokens of the OIDC providers in this AuthenticationConfiguration `file`, which is read again when it changes")
	flags.VarPF((*negated)(&config.DisableAnonymous), "anonymous-auth", "",
		"serve requests that have no credentials, as system:anonymous").NoOptDefVal = "true"
	flags.StringVar(&config.TokenKeysURL, "service-account-jwks-uri", "",
		"the https `URL` that discovery gives for the keys of service-account tokens (default this server's)")

	oidc := &config.OIDC
	flags.StringVar(&oidc.IssuerURL, "oidc-issuer-url", "", "accept the ID tokens of the OpenID Connect provider at this https `URL`")
	flags.StringVar(&oidc.ClientID, "oidc-client-id", "", "the `audience` that an ID token must have")
	flags.StringVar(&oidc.CAFile, "oidc-ca-file", "", "the PEM `file` with the provider's authorities (default the system's)")
	flags.StringVar(&oidc.UsernameClaim, "oidc-username-claim", "", "the `claim` that names the user (default sub)")
	flags.StringVar(&oidc.UsernamePrefix, "oidc-username-prefix", "",
		"the `text` to put before the user's name, or - for none (default the issuer's URL and #, or none for the claim email)")
	flags.StringVar(&oidc.GroupsClaim, "oidc-groups-claim", "", "the `claim` with the user's groups")
	flags.StringVar(&oidc.GroupsPrefix, "oidc-groups-prefix", "", "the `text` to put before each group from an ID token")
	flags.Var((*requiredClaims)(&oidc.RequiredClaims), "oidc-required-claim",
		"a claim that a token must have, as `name=value`; repeatable")
	flags.StringSliceVar(&oidc.SigningAlgorithms, "oidc-signing-algs", nil, "the `algorithms` that may sign a token (default RS256)")
}

// negated is a boolean flag that sets the opposite of its value.
type negated bool

func (*negated) Type() string     { return "bool" }
func (n *negated) String() string { return strconv.FormatBool(!bool(*n)) }

func (n *negated) Set(text string) error {
	on, err := strconv.ParseBool(text)
	*n = negated(!on)
	return err
}

// requiredClaims takes one pair at a time, so a value can have commas.
type requiredClaims map[string]string

func (*requiredClaims) Type() string   { return "claims" }
func (*requiredClaims) String() string { return "" }

func (r *requiredClaims) Set(text string) error {
	name, value, found := strings.Cut(text, "=")
	if name = strings.TrimSpace(name); !found || name == "" {
		return errors.New("want name=value")
	}
	if *r == nil {
		*r = requiredClaims{}
	}
	(*r)[name] = strings.TrimSpace(value)
	return nil
}

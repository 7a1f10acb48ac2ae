package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/go-jose/go-jose/v4"
)

// The paths at which other programs learn how to verify service-account tokens.
const (
	issuerDiscoveryPath = "/.well-known/openid-configuration"
	issuerKeysPath      = "/openid/v1/jwks"
)

// issuerDiscovery is the part of OpenID Connect's provider metadata that a verifier needs.
type issuerDiscovery struct {
	Issuer        string                    `json:"issuer"`
	KeysURL       string                    `json:"jwks_uri"`
	ResponseTypes []string                  `json:"response_types_supported"`
	SubjectTypes  []string                  `json:"subject_types_supported"`
	Algorithms    []jose.SignatureAlgorithm `json:"id_token_signing_alg_values_supported"`
}

// isDiscoverable reports whether the issuer of service-account tokens is one that OpenID Connect allows.
func (x *exchange) isDiscoverable() bool {
	issuer, err := url.Parse(x.Guard.Accounts.Issuer)
	return err == nil && issuer.Scheme == "https" && issuer.RawQuery == "" && issuer.Fragment == ""
}

// serveIssuer answers at either of the two paths.
func (x *exchange) serveIssuer(ctx context.Context, path string) error {
	if !x.isDiscoverable() {
		x.sendNotFound()
		return nil
	}
	if x.in.Method != http.MethodGet && x.in.Method != http.MethodHead {
		return genericFailure(http.StatusMethodNotAllowed)
	}
	if path == issuerKeysPath {
		keys, err := x.Guard.Accounts.KeySet(ctx, x.views)
		if err != nil {
			return err
		}
		return x.sendCacheable("application/jwk-set+json", keys)
	}
	// The server may have many names, and the caller has just shown one that reaches it.
	own := url.URL{Scheme: "https", Host: x.in.Host, Path: issuerKeysPath}
	return x.sendCacheable("application/json", issuerDiscovery{
		Issuer: x.Guard.Accounts.Issuer, KeysURL: cmp.Or(x.TokenKeysURL, own.String()),
		ResponseTypes: []string{"id_token"}, SubjectTypes: []string{"public"}, Algorithms: []jose.SignatureAlgorithm{jose.ES256},
	})
}

func (x *exchange) sendCacheable(contentType string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	x.out.Header().Set("Cache-Control", "public, max-age=3600")
	x.send(http.StatusOK, contentType, data)
	return nil
}

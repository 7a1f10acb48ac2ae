package oidc

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"k8s.io/client-go/util/cert"
)

const (
	// requestTimeout and maxAnswerBytes bound each request to a provider.
	requestTimeout = 10 * time.Second
	maxAnswerBytes = 1 << 20
)

// source is where a provider's keys come from.
type source struct {
	issuer string
	// discoveryURL and authorities, which are in PEM, may be empty.
	discoveryURL, authorities string
}

func (s source) newClient() (*http.Client, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if s.authorities != "" {
		roots, err := cert.NewPoolFromBytes([]byte(s.authorities))
		if err != nil {
			return nil, err
		}
		config.RootCAs = roots
	}
	return &http.Client{Timeout: requestTimeout, Transport: guardedTransport{&http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, TLSHandshakeTimeout: requestTimeout,
		// Requests are rare, and a kept connection that has died unseen would fail the one that matters.
		DisableKeepAlives: true, MaxResponseHeaderBytes: maxAnswerBytes,
	}}}, nil
}

// guardedTransport speaks only HTTPS, also after a redirect, and bounds the body of an answer.
type guardedTransport struct{ next http.RoundTripper }

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" {
		return nil, errors.New("a provider must be reached over HTTPS")
	}
	response, err := t.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}

func getJSON(ctx context.Context, client *http.Client, url string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(response.Body)
	err = errors.Join(err, response.Body.Close())
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s has answered with the status %d", url, response.StatusCode)
	case tooLarge:
		return fmt.Errorf("the answer of %s is larger than %d MiB", url, maxAnswerBytes>>20)
	case err == nil:
		err = json.Unmarshal(body, into)
	}
	if err != nil {
		return fmt.Errorf("cannot read the answer of %s: %w", url, err)
	}
	return nil
}

// discover returns the URL of the provider's key set.
func (s source) discover(ctx context.Context, client *http.Client) (string, error) {
	url := cmp.Or(s.discoveryURL, strings.TrimSuffix(s.issuer, "/")+"/.well-known/openid-configuration")
	var document struct {
		Issuer  string `json:"issuer"`
		KeysURL string `json:"jwks_uri"`
	}
	switch err := getJSON(ctx, client, url, &document); {
	case err != nil:
		return "", err
	case document.Issuer != s.issuer:
		return "", fmt.Errorf("the provider calls itself %.200q, which must be exactly the configured %q", document.Issuer, s.issuer)
	case document.KeysURL == "":
		return "", fmt.Errorf("%s has no jwks_uri", url)
	}
	return document.KeysURL, nil
}

// fetchKeys returns the public signing keys of a key set. It passes over any other, such as one of a type that it does not know.
func fetchKeys(ctx context.Context, client *http.Client, url string) (keys []jose.JSONWebKey, _ error) {
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := getJSON(ctx, client, url, &set); err != nil {
		return nil, err
	}
	if set.Keys == nil {
		return nil, fmt.Errorf("the answer of %s is not a key set", url)
	}
	for _, encoded := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(encoded) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

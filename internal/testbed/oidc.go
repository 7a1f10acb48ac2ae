package testbed

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"k8s.io/client-go/util/cert"
)

// ErrNoOIDCProvider means that Node.js or the provider's packages are not installed.
var ErrNoOIDCProvider = errors.New(`the OIDC provider needs Node.js and its npm packages; run "make oidc-provider"`)

// OIDCClientID is the one client that an OIDCProvider knows.
const OIDCClientID = "coracle"

// OIDCProvider is npm's oidc-provider, on loopback.
type OIDCProvider struct {
	// Issuer is set by Configure.
	Issuer string
	// CAFile has the provider's certificate with its authority, as does CA.
	CAFile string
	CA     []byte

	command *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Reader
	log     strings.Builder
}

// StartOIDCProvider runs provider.js of the folder source, with its files in dir. It serves once it has been configured.
func StartOIDCProvider(ctx context.Context, source, dir string) (*OIDCProvider, error) {
	node, err := exec.LookPath("node")
	if _, missing := os.Stat(filepath.Join(source, "node_modules", "oidc-provider")); err != nil || missing != nil {
		return nil, ErrNoOIDCProvider
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return nil, err
	}
	p := &OIDCProvider{CAFile: filepath.Join(dir, "provider.crt"), CA: certificate}
	keyFile := filepath.Join(dir, "provider.key")
	if err := errors.Join(os.WriteFile(p.CAFile, certificate, 0o600), os.WriteFile(keyFile, key, 0o600)); err != nil {
		return nil, err
	}
	p.command = exec.CommandContext(ctx, node, filepath.Join(source, "provider.js"), p.CAFile, keyFile)
	p.command.Stderr = &p.log
	if p.input, err = p.command.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := p.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.output = bufio.NewReader(output)
	return p, p.command.Start()
}

// Configure gives the provider its private keys, and the claims of its accounts by name.
func (p *OIDCProvider) Configure(accounts map[string]map[string]any, keys ...jose.JSONWebKey) error {
	err := json.NewEncoder(p.input).Encode(map[string]any{"jwks": jose.JSONWebKeySet{Keys: keys}, "accounts": accounts})
	// The package prints notices of its own.
	for line := ""; err == nil; {
		if line, err = p.output.ReadString('\n'); strings.HasPrefix(line, "https://") {
			p.Issuer = strings.TrimSpace(line)
			return nil
		}
	}
	p.Close()
	return fmt.Errorf("the OIDC provider has stopped: %w\n%s", err, p.log.String())
}

// Login goes through the authorization code flow as an account, and returns the ID token.
func (p *OIDCProvider) Login(ctx context.Context, account string) (string, error) {
	browser, err := p.newBrowser()
	if err != nil {
		return "", err
	}
	back := p.Issuer + "/done"
	_, landed, err := fetch(ctx, browser, p.Issuer+"/auth?"+url.Values{
		"client_id": {OIDCClientID}, "response_type": {"code"}, "scope": {"openid"}, "redirect_uri": {back}, "login_hint": {account},
	}.Encode(), nil)
	if err != nil {
		return "", err
	}
	body, _, err := fetch(ctx, browser, p.Issuer+"/token", url.Values{
		"grant_type": {"authorization_code"}, "code": {landed.Query().Get("code")}, "redirect_uri": {back},
		"client_id": {OIDCClientID}, "client_secret": {"secret"},
	})
	if err != nil {
		return "", fmt.Errorf("after a login that ended at %s: %w", landed, err)
	}
	var tokens struct {
		ID string `json:"id_token"`
	}
	err = json.Unmarshal(body, &tokens)
	return tokens.ID, err
}

func (p *OIDCProvider) newBrowser() (*http.Client, error) {
	roots, err := cert.NewPoolFromBytes(p.CA)
	if err != nil {
		return nil, err
	}
	jar, err := cookiejar.New(nil)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	return &http.Client{Jar: jar, Transport: transport}, err
}

// fetch gets an address, or posts a form to it. It returns the body, and the address that redirects have led to.
func fetch(ctx context.Context, client *http.Client, address string, form url.Values) ([]byte, *url.URL, error) {
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", address, response.Status, body)
	}
	return body, response.Request.URL, errors.Join(err, response.Body.Close())
}

// Close stops the provider. It can be called again.
func (p *OIDCProvider) Close() {
	_ = p.input.Close()  // the provider ends with its input
	_ = p.command.Wait() // nothing depends on how it has ended
}

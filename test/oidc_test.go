package test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
)

type ssoClaims = map[string]any

func ssoAccounts() map[string]ssoClaims {
	return map[string]ssoClaims{
		"ada": {"email": "ada@example.com", "email_verified": true, "groups": []string{"dev", "ops"}, "team": "blue"},
	}
}

func newRSASigningKey(t *testing.T, id string) jose.JSONWebKey {
	return jose.JSONWebKey{Key: must(rsa.GenerateKey(rand.Reader, 2048))(t), KeyID: id, Algorithm: "RS256", Use: "sig"}
}

func newECSigningKey(t *testing.T, id string) jose.JSONWebKey {
	return jose.JSONWebKey{Key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t), KeyID: id, Algorithm: "ES256", Use: "sig"}
}

func startSSO(t *testing.T, keys ...jose.JSONWebKey) *testbed.OIDCProvider {
	t.Helper()
	provider, err := testbed.StartOIDCProvider(t.Context(), filepath.Join("testdata", "oidc-provider"), t.TempDir())
	if errors.Is(err, testbed.ErrNoOIDCProvider) {
		t.Skip(err)
	}
	check(t, err)
	t.Cleanup(provider.Close)
	check(t, provider.Configure(ssoAccounts(), keys...))
	return provider
}

// ssoToken signs Ada's claims with some changes, of which nil takes a claim out. No provider would issue most of these.
func ssoToken(t *testing.T, key jose.JSONWebKey, issuer string, changes ssoClaims) string {
	claims := ssoAccounts()["ada"]
	maps.Copy(claims, ssoClaims{"iss": issuer, "sub": "ada", "aud": testbed.OIDCClientID, "exp": time.Now().Add(time.Hour).Unix()})
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil))(t)
	return must(jwt.Signed(signer).Claims(claims).Serialize())(t)
}

// stubIssuer serves discovery and one key, or misbehaves as a test tells it to.
type stubIssuer struct {
	*httptest.Server
	key       jose.JSONWebKey
	misbehave atomic.Pointer[http.HandlerFunc]
}

func startStubIssuer(t *testing.T) *stubIssuer {
	s := &stubIssuer{key: newECSigningKey(t, "stub")}
	s.Server = httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if instead := s.misbehave.Load(); instead != nil {
			(*instead)(out, in)
			return
		}
		out.Header().Set("Content-Type", "application/json")
		switch in.URL.Path {
		case "/elsewhere":
			_ = json.NewEncoder(out).Encode(ssoClaims{"issuer": s.URL, "jwks_uri": s.URL + "/keys"})
		case "/keys":
			_ = json.NewEncoder(out).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{s.key.Public()}})
		default:
			http.NotFound(out, in)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// entry returns an item of the list jwt.
func (s *stubIssuer) entry(prefix string) string {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	return fmt.Sprintf(`
- issuer: {url: %q, discoveryURL: %q, audiences: [coracle], certificateAuthority: %q}
  claimMappings: {username: {claim: email, prefix: %q}}`, s.URL, s.URL+"/elsewhere", authority, prefix)
}

const ssoFileHeader = "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration\n"

func writeSSOFile(t *testing.T, path, text string) string {
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// ssoServers starts Coracle with some flags, and kube-apiserver too if there is one.
func ssoServers(t *testing.T, flags ...string) []*client {
	_, ours := ownProcess(t, t.TempDir(), flags...)
	if !hasReference() {
		return []*client{ours}
	}
	return []*client{ours, ownReference(t, testbed.Reference{Flags: flags})}
}

// ssoUser returns the name and the groups of a token's user, or "refused".
func (c *client) ssoUser(token string) string {
	c.t.Helper()
	got := c.withToken(token).do("POST", authenticationPath+"/selfsubjectreviews", "{}")
	if got.code == http.StatusUnauthorized {
		return "refused"
	}
	return got.get("status.userInfo.[username,groups]").Raw
}

// awaitSSOUser is ssoUser for a token whose key the server has yet to fetch, which a busy machine can delay past a request's wait.
func (c *client) awaitSSOUser(token string) (user string) {
	c.t.Helper()
	eventually(c.t, "the token is accepted", func() bool {
		user = c.ssoUser(token)
		return user != "refused"
	})
	return user
}

type ssoCase struct{ name, token, want string }

// expectSSOVerdicts also compares the whole of each TokenReview, with the UID, the extras and the reason for a refusal.
func expectSSOVerdicts(t *testing.T, servers []*client, cases []ssoCase) {
	for _, each := range cases {
		var reviews []string
		for _, c := range servers {
			if each.want != "refused" {
				c.awaitSSOUser(each.token)
			}
			if got := c.ssoUser(each.token); got != each.want {
				t.Errorf("%s, on %s: got %s, want %s", each.name, c.name, got, each.want)
			}
			review := func(audiences string) answer {
				return c.expect(201, "POST", authenticationPath+"/tokenreviews",
					fmt.Sprintf("spec: {token: %q, audiences: [%s]}", each.token, audiences))
			}
			reviews = append(reviews, review("").get("status|@ugly").Raw)
			equal(t, each.name+" for another audience", review("coracle").get("status.authenticated").Bool(), false)
		}
		if len(slices.Compact(reviews)) > 1 {
			t.Errorf("%s: the reviews differ:\n%s", each.name, strings.Join(reviews, "\n"))
		}
	}
}

func TestOIDCByFlags(t *testing.T) {
	t.Parallel()
	key, other := newRSASigningKey(t, "rsa"), newECSigningKey(t, "ec")
	provider := startSSO(t, key, other)
	servers := ssoServers(t, "--oidc-issuer-url", provider.Issuer, "--oidc-client-id", testbed.OIDCClientID,
		"--oidc-ca-file", provider.CAFile, "--oidc-groups-claim", "groups", "--oidc-groups-prefix", "sso:",
		"--oidc-required-claim", "team=blue", "--anonymous-auth=false")
	with := func(changes ssoClaims) string { return ssoToken(t, key, provider.Issuer, changes) }
	user := func(groups string) string {
		return fmt.Sprintf(`["%s#ada",[%s"system:authenticated"]]`, provider.Issuer, groups)
	}
	ada, login := user(`"sso:dev","sso:ops",`), must(provider.Login(t.Context(), "ada"))(t)
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(login, ".")[1] + "."
	unnamed, forged := key, newRSASigningKey(t, "rsa")
	unnamed.KeyID = ""
	expectSSOVerdicts(t, servers, []ssoCase{
		{"a login", login, ada},
		{"no key ID", ssoToken(t, unnamed, provider.Issuer, nil), ada},
		{"a token ID", with(ssoClaims{"jti": "1"}), ada},
		{"two audiences", with(ssoClaims{"aud": []string{"other", "coracle"}}), ada},
		{"one group", with(ssoClaims{"groups": "dev"}), user(`"sso:dev",`)},
		{"no groups", with(ssoClaims{"groups": nil}), user("")},
		{"groups that are numbers", with(ssoClaims{"groups": []int{1}}), "refused"},
		{"another audience", with(ssoClaims{"aud": "other"}), "refused"},
		{"another issuer", with(ssoClaims{"iss": provider.Issuer + "/"}), "refused"},
		{"expired", with(ssoClaims{"exp": 1}), "refused"},
		{"no expiry", with(ssoClaims{"exp": nil}), "refused"},
		{"no subject", with(ssoClaims{"sub": nil}), "refused"},
		{"another team", with(ssoClaims{"team": "red"}), "refused"},
		{"no team", with(ssoClaims{"team": nil}), "refused"},
		{"an algorithm that is not allowed", ssoToken(t, other, provider.Issuer, nil), "refused"},
		{"another key", ssoToken(t, forged, provider.Issuer, nil), "refused"},
		{"no signature", unsigned, "refused"},
	})
	for _, c := range servers {
		c.withToken("").expect(401, "GET", "/livez", "")
		c.withToken(login).expect(403, "GET", defaultNamespace+"/configmaps", "")
		c.expect(201, "POST", "/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings",
			`{metadata: {name: dev}, roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: Group, name: "sso:dev"}]}`)
		eventually(t, "the group has its role", func() bool {
			return c.withToken(login).do("GET", defaultNamespace+"/configmaps", "").code == http.StatusOK
		})
	}

	check(t, provider.Configure(ssoAccounts(), newRSASigningKey(t, "next")))
	rotated, ours := must(provider.Login(t.Context(), "ada"))(t), servers[0]
	equal(t, "a token of the new key", ours.awaitSSOUser(rotated), ada)
	equal(t, "a token of the withdrawn key", ours.ssoUser(login), "refused")
	provider.Close()
	equal(t, "an unknown key, with the provider down", ours.ssoUser(login), "refused")
	equal(t, "a known key, with the provider down", ours.ssoUser(rotated), ada)
}

func TestOIDCByFile(t *testing.T) {
	t.Parallel()
	key, second := newRSASigningKey(t, "rsa"), startStubIssuer(t)
	provider := startSSO(t, key)
	text := ssoFileHeader + fmt.Sprintf(`anonymous: {enabled: true, conditions: [{path: /livez}]}
jwt:
- issuer: {url: %q, audiences: [coracle, console], audienceMatchPolicy: MatchAny, certificateAuthority: %q}
  claimValidationRules:
  - {expression: 'claims.?team.orValue("") != "red"', message: not for the red team}
  claimMappings:
    username: {expression: 'claims.sub'}
    groups: {expression: 'dyn(claims.groups).map(g, "sso:" + g)'}
    uid: {claim: email}
    extra: [{key: example.com/team, valueExpression: 'claims.?team.orValue("")'}]
  userValidationRules:
  - {expression: '!user.username.startsWith("system:")', message: no system users}`, provider.Issuer, provider.CA) + second.entry("second:")
	file := writeSSOFile(t, filepath.Join(t.TempDir(), "authentication.yaml"), "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
	servers := ssoServers(t, "--authentication-config", file)
	with := func(changes ssoClaims) string { return ssoToken(t, key, provider.Issuer, changes) }
	const ada = `["ada",["sso:dev","sso:ops","system:authenticated"]]`
	expectSSOVerdicts(t, servers, []ssoCase{
		{"a login", must(provider.Login(t.Context(), "ada"))(t), ada},
		{"the second audience", with(ssoClaims{"aud": "console", "team": nil}), ada},
		{"the second issuer", ssoToken(t, second.key, second.URL, nil), `["second:ada@example.com",["system:authenticated"]]`},
		{"an address that is not verified", ssoToken(t, second.key, second.URL, ssoClaims{"email_verified": false}), "refused"},
		{"the other issuer's key", ssoToken(t, key, second.URL, nil), "refused"},
		{"another audience", with(ssoClaims{"aud": "other"}), "refused"},
		{"a claim's rule", with(ssoClaims{"team": "red"}), "refused"},
		{"a user's rule", with(ssoClaims{"sub": "system:admin"}), "refused"},
		{"an empty name", with(ssoClaims{"sub": ""}), "refused"},
		{"an expression that fails", with(ssoClaims{"groups": nil}), "refused"},
	})
	for _, c := range servers {
		c.withToken("").expect(200, "GET", "/livez", "")
		for _, path := range []string{"/livez/", "/healthz", "/version", "/api"} {
			c.withToken("").expect(401, "GET", path, "")
		}
	}
}

func TestTheAuthenticationFileIsReadAgain(t *testing.T) {
	t.Parallel()
	first, second := startStubIssuer(t), startStubIssuer(t)
	file := writeSSOFile(t, filepath.Join(t.TempDir(), "authentication.yaml"), ssoFileHeader+"jwt:"+first.entry("a:"))
	running, c := ownServer(t, coracle.Config{AuthenticationConfigFile: file})
	token, later := ssoToken(t, first.key, first.URL, nil), ssoToken(t, second.key, second.URL, nil)
	contains(t, c.awaitSSOUser(token), "a:ada")

	// A change needs no provider to be up.
	first.Close()
	writeSSOFile(t, file, ssoFileHeader+"jwt:"+first.entry("b:")+second.entry("c:"))
	eventually(t, "the file has been read", func() bool { return strings.Contains(c.ssoUser(token), "b:ada") })
	contains(t, c.awaitSSOUser(later), "c:ada")

	writeSSOFile(t, file, ssoFileHeader+"jwt:"+first.entry("d:")+"\n  claimValidationRule: []")
	contains(t, fmt.Sprint(running.Reload()), "claimValidationRule")
	contains(t, c.ssoUser(token), "b:ada")

	c.expect(201, "POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
		`{metadata: {name: ada}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: "b:ada@example.com"}]}`)
	watch := must(c.withToken(token).open(t.Context(), "GET", defaultNamespace+"/configmaps?watch=1", ""))(t) //nolint:bodyclose // it is closed below
	defer func() { check(t, watch.Body.Close()) }()
	equal(t, "the watch", watch.StatusCode, http.StatusOK)
	writeSSOFile(t, file, ssoFileHeader+"jwt:"+second.entry("c:"))
	check(t, running.Reload())
	equal(t, "a user of the removed issuer", c.ssoUser(token), "refused")
	c.expect(201, "POST", defaultNamespace+"/configmaps", "metadata: {name: unseen}")
	var event struct{ Type string }
	_ = json.NewDecoder(watch.Body).Decode(&event) // the watch may end with no event
	equal(t, "the watch goes on", event.Type == "ADDED", false)
}

func TestAProviderThatMisbehavesHoldsUpNobodyElse(t *testing.T) {
	t.Parallel()
	stuck, sound := startStubIssuer(t), startStubIssuer(t)
	release := make(chan struct{})
	stuck.misbehave.Store(new(http.HandlerFunc(func(_ http.ResponseWriter, in *http.Request) {
		select {
		case <-release:
		case <-in.Context().Done():
		}
	})))
	file := writeSSOFile(t, filepath.Join(t.TempDir(), "authentication.yaml"), ssoFileHeader+"jwt:"+stuck.entry("a:")+sound.entry("b:"))
	_, c := ownServer(t, coracle.Config{AuthenticationConfigFile: file, MaxInFlight: 4})
	token := ssoToken(t, stuck.key, stuck.URL, nil)
	const waiters = 8
	waiting, codes := c.withToken(token), make(chan int, waiters)
	for range waiters {
		go func() {
			got, _ := waiting.try("GET", "/api", "")
			codes <- got.code
		}()
	}
	c.expect(200, "GET", "/readyz", "")
	contains(t, c.awaitSSOUser(ssoToken(t, sound.key, sound.URL, nil)), "b:ada")
	for range waiters {
		equal(t, "a token of the provider that hangs", <-codes, http.StatusUnauthorized)
	}
	close(release)

	var askedInTheClear atomic.Bool
	insecure := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { askedInTheClear.Store(true) }))
	defer insecure.Close()
	// Each of these is both a discovery document and a key set with the right key.
	for name, change := range map[string]ssoClaims{
		"another issuer": {"issuer": sound.URL}, "keys over HTTP": {"jwks_uri": insecure.URL},
		"an answer that is too large": {"padding": strings.Repeat(" ", 2<<20)},
	} {
		document := ssoClaims{"issuer": stuck.URL, "jwks_uri": stuck.URL + "/keys", "keys": []jose.JSONWebKey{stuck.key.Public()}}
		maps.Copy(document, change)
		stuck.misbehave.Store(new(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(out).Encode(document)
		})))
		equal(t, name, c.ssoUser(token), "refused")
	}
	equal(t, "keys were asked for over HTTP", askedInTheClear.Load(), false)
	stuck.misbehave.Store(nil)
	contains(t, c.awaitSSOUser(token), "a:ada")
}

// A name is whatever the provider says, and must be recorded and revoked like any other.
func TestOIDCUsersAreRecordedAndRevokedOnEveryReplica(t *testing.T) {
	t.Parallel()
	stub := startStubIssuer(t)
	file := writeSSOFile(t, filepath.Join(t.TempDir(), "authentication.yaml"), ssoFileHeader+"jwt:"+stub.entry(stub.URL+"#"))
	config := coracle.Config{Store: emptyDatabase(t), AuthenticationConfigFile: file}
	_, first := ownServer(t, config)
	_, second := ownServer(t, config)
	first.expect(201, "POST", "/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings",
		`{metadata: {name: all}, roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: Group, name: "system:authenticated"}]}`)
	for i, name := range []string{"ada", "nul\x00'\n\u202e", strings.Repeat("long", 2000)} {
		token, object := ssoToken(t, stub.key, stub.URL, ssoClaims{"email": name}), fmt.Sprint("by-", i)
		second.awaitSSOUser(token)
		second.withToken(token).expect(201, "POST", defaultNamespace+"/configmaps", "metadata: {name: "+object+"}")
		history := first.expect(200, "GET", "/coracle/v1/namespaces/default/configmaps/"+object+"/history", "")
		equal(t, "the author", history.get("@dig:user|0").Str, stub.URL+"#"+name)
	}
	token := ssoToken(t, stub.key, stub.URL, ssoClaims{"email": "ada"})
	first.expect(200, "DELETE", "/coracle/v1/users/"+url.PathEscape(strings.ReplaceAll(stub.URL, "/", "%2F")+"#ada"), "")
	equal(t, "a revoked user", second.ssoUser(token), "refused")
}

func TestBadOIDCSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	stub := startStubIssuer(t)
	file := func(text string) string { return writeSSOFile(t, filepath.Join(t.TempDir(), "file"), text) }
	entry, flags := ssoFileHeader+"jwt:"+stub.entry(""), coracle.OIDC{IssuerURL: stub.URL, ClientID: "coracle"}
	for want, config := range map[string]coracle.Config{
		"--oidc-client-id":         {OIDC: coracle.OIDC{IssuerURL: stub.URL}},
		"must be https":            {OIDC: coracle.OIDC{IssuerURL: strings.Replace(stub.URL, "https", "http", 1), ClientID: "coracle"}},
		"HS256":                    {OIDC: coracle.OIDC{IssuerURL: stub.URL, ClientID: "coracle", SigningAlgorithms: []string{"HS256"}}},
		"is empty":                 {OIDC: coracle.OIDC{IssuerURL: stub.URL, ClientID: "coracle", CAFile: file("")}},
		"cut off":                  {OIDC: coracle.OIDC{IssuerURL: stub.URL, ClientID: "coracle", CAFile: file("-----BEGIN CERTIFICATE-----")}},
		"must not overlap":         {OIDC: flags, TokenIssuer: stub.URL},
		"rules out the --oidc":     {OIDC: flags, AuthenticationConfigFile: file(entry)},
		"rules out --anonymous":    {DisableAnonymous: true, AuthenticationConfigFile: file(ssoFileHeader + "anonymous: {enabled: true}")},
		"must have the apiVersion": {AuthenticationConfigFile: file("")},
		"userValidationRules[0]":   {AuthenticationConfigFile: file(entry + "\n  userValidationRules: [{expression: 'user.nme == 1'}]")},
		"Duplicate value":          {AuthenticationConfigFile: file(entry + stub.entry(""))},
		"more than one document":   {AuthenticationConfigFile: file(entry + "\n---\n" + ssoFileHeader + "anonymous: {enabled: false}")},
		"no egress selectors":      {AuthenticationConfigFile: file(strings.Replace(entry, "{url", "{egressSelectorType: cluster, url", 1))},
		"must be an https:// URL":  {TokenKeysURL: "keys"},
	} {
		contains(t, refusedStart(t, config), want)
	}
}

func TestOIDCAsEnvtestsAPIServer(t *testing.T) {
	t.Setenv("PATH", pathWithKubectl(t))
	assets, stub := t.TempDir(), startStubIssuer(t)
	output, status := coracleCommand(t, "", "envtest", assets)
	equal(t, output, status, 0)
	t.Setenv("KUBEBUILDER_ASSETS", assets)
	environment := &envtest.Environment{}
	environment.ControlPlane.GetAPIServer().Configure().
		Append("authentication-config", writeSSOFile(t, filepath.Join(assets, "file"), ssoFileHeader+"jwt:"+stub.entry("sso:")))
	c := startEnvtest(t, environment)
	contains(t, c.awaitSSOUser(ssoToken(t, stub.key, stub.URL, nil)), "sso:ada@example.com")
	equal(t, "warnings", len(c.expect(200, "GET", "/version", "").header["Warning"]), 0)
}

func TestServiceAccountTokensCanBeVerifiedByDiscovery(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		const discoveryPath, keysPath = "/.well-known/openid-configuration", "/openid/v1/jwks"
		c.createNamespace(c.id)
		accounts := "/api/v1/namespaces/" + c.id + "/serviceaccounts"
		c.expect(201, "POST", accounts, "metadata: {name: robot}")
		token := c.expect(201, "POST", accounts+"/robot/token", "spec: {}").get("status.token").Str
		robot := c.withToken(token)
		discovery, keys := robot.expect(200, "GET", discoveryPath, ""), robot.expect(200, "GET", keysPath+"/", "")
		equal(t, "discovery", discovery.get(`[issuer,response_types_supported,subject_types_supported,`+
			`id_token_signing_alg_values_supported]|@ugly`).Raw, `["https://kubernetes.default.svc",["id_token"],["public"],["ES256"]]`)
		contains(t, discovery.get("jwks_uri").Str, "https://127.0.0.1:", keysPath)
		equal(t, "the types", discovery.header.Get("Content-Type")+" "+keys.header.Get("Content-Type"),
			"application/json application/jwk-set+json")
		equal(t, "caching", keys.header.Get("Cache-Control"), "public, max-age=3600")
		equal(t, "a key's fields", keys.get("keys.0|@keys").Raw, `["use","kty","kid","crv","alg","x","y"]`)

		var set jose.JSONWebKeySet
		var claims jwt.Claims
		check(t, json.Unmarshal(keys.body, &set))
		check(t, must(jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.ES256}))(t).Claims(set, &claims))
		equal(t, "the issuer", claims.Issuer, discovery.get("issuer").Str)

		for _, path := range []string{discoveryPath, keysPath} {
			contains(t, c.expect(200, "GET", "/", "").get("paths").Raw, path)
			c.withToken("").expect(403, "GET", path, "")
			c.expect(403, "GET", path, "", "Impersonate-User: someone")
			c.expect(405, "POST", path, "{}")
		}
		const name = "/system:service-account-issuer-discovery"
		equal(t, "the role", c.expect(200, "GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles"+name, "").get("rules|@ugly").Raw,
			fmt.Sprintf(`[{"verbs":["get"],"nonResourceURLs":["%s","%[1]s/","%s","%[2]s/"]}]`, discoveryPath, keysPath))
	})
}

func TestDiscoveryFollowsItsSettings(t *testing.T) {
	t.Parallel()
	const discoveryPath, keysURL = "/.well-known/openid-configuration", "https://keys.example.com/jwks"
	_, c := ownServer(t, coracle.Config{TokenKeysURL: keysURL})
	equal(t, "the keys' URL", c.expect(200, "GET", discoveryPath, "").get("jwks_uri").Str, keysURL)
	published := func() string { return c.expect(200, "GET", "/openid/v1/jwks", "").get("keys.#").Raw }
	c.expect(200, "PUT", keysRoute+"/token-key", "overlapSeconds: 3600")
	equal(t, "the keys while a rotation overlaps", published(), "2")
	c.expect(200, "PUT", keysRoute+"/token-key", "overlapSeconds: 1")
	eventually(t, "the overlap has ended", func() bool { return published() == "1" })
	_, c = ownServer(t, coracle.Config{TokenIssuer: "not-a-url"})
	c.expect(404, "GET", discoveryPath, "")
}

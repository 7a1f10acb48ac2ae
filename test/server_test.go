package test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	"github.com/coracle/coracle"
)

func TestWithoutCredentialsOnlyHealthAndVersionAnswer(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		anonymous := c.as(func(*rest.Config) {})
		for _, path := range []string{"/healthz", "/livez", "/readyz", "/version"} {
			anonymous.expect(200, "GET", path, "")
		}
		for _, path := range []string{"/", "/api", "/apis", "/metrics", "/openapi/v2", "/openapi/v3", crdsPath, "/healthz/../api", "/version/x", "/nothing"} {
			anonymous.expect(403, "GET", path, "")
		}
		equal(t, "message", anonymous.expect(403, "DELETE", "/api/v1/namespaces/x", "").get("message").Str,
			`namespaces "x" is forbidden: User "system:anonymous" cannot delete resource "namespaces" in API group "" in the namespace "x"`)
		c.as(func(config *rest.Config) { config.BearerToken = "wrong" }).expect(401, "GET", "/api", "")

		if c.name == "reference" {
			return // it runs without client certificates
		}
		stranger, _ := ownServer(t, coracle.Config{})
		c.as(func(config *rest.Config) {
			// Sent whether or not the server lists its signer.
			pair := must(tls.X509KeyPair(stranger.RESTConfig().CertData, stranger.RESTConfig().KeyData))(t)
			settings := must(rest.TLSConfigFor(config))(t)
			settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
			config.TLSClientConfig, config.Transport = rest.TLSClientConfig{}, &http.Transport{TLSClientConfig: settings, DisableKeepAlives: true}
		}).expect(401, "GET", "/api", "")
	})
}

func TestRestartKeepsObjectsAndCredentials(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "data")
	first, c := ownServer(t, coracle.Config{DataDir: dir})
	widgets := c.widgets()
	before := c.expect(201, "POST", widgets, c.widget("a", "", ""))
	created := c.expect(201, "POST", widgets, c.widget("b", "", ""))
	for _, name := range append(must(filepath.Glob(dir+"/*"))(t), dir) {
		equal(t, "what others may do with "+name, must(os.Stat(name))(t).Mode().Perm()&0o077, 0)
	}
	response := must(c.open(t.Context(), "GET", "/version", ""))(t) //nolint:bodyclose // it is closed below
	equal(t, "protocol", response.Proto, "HTTP/2.0")
	check(t, response.Body.Close())
	check(t, first.Close())

	second, _ := ownServer(t, coracle.Config{DataDir: dir})
	c.config.Host = second.RESTConfig().Host
	equal(t, "object", string(c.expect(200, "GET", widgets+"/b", "").body), string(created.body))
	c.watch(widgets + "?watch=1&resourceVersion=" + before.version()).expect("ADDED b")
}

func TestCertificates(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{Hosts: []string{"api.example.com", "192.0.2.7"}})
	for name, trusted := range map[string]bool{"api.example.com": true, "192.0.2.7": true, "localhost": true, "other.example.com": false} {
		_, err := c.as(func(config *rest.Config) { config.ServerName = name }).try("GET", "/version", "")
		equal(t, "trusted as "+name, err == nil, trusted)
	}

	certificate, key, err := certutil.GenerateSelfSignedCertKey("own.example.com", nil, nil)
	check(t, err)
	dir := t.TempDir()
	config := coracle.Config{DataDir: dir, TLSCertFile: dir + "/tls.crt", TLSKeyFile: dir + "/tls.key"}
	check(t, os.WriteFile(config.TLSCertFile, certificate, 0o600))
	check(t, os.WriteFile(config.TLSKeyFile, key, 0o600))
	_, own := ownServer(t, config)
	own.as(func(config *rest.Config) { config.CAData = certificate }).expect(200, "GET", "/version", "")
	contains(t, own.kubectl("get", "namespaces"), "default")
}

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	note := func(size int) string { return fmt.Sprintf(`"note":%q`, strings.Repeat("x", size)) }
	_, c := ownServer(t, coracle.Config{DataDir: t.TempDir()})
	widgets := c.widgets()
	c.expect(413, "POST", widgets, c.widget("a", "", note(3<<20)))
	c.expect(201, "POST", widgets, c.widget("a", "", note(2<<20)))
	c.expect(413, "PATCH", widgets+"/a", `[{op: copy, from: /spec/note, path: /spec/colour}]`, jsonPatch)
	equal(t, "generation after the refusal", c.expect(200, "GET", widgets+"/a", "").get("metadata.generation").Int(), 1)

	c.expect(201, "POST", widgets, c.widget("b", "", `"size":1`))
	operations := func(operation string, count int) string {
		return "[" + strings.Repeat(operation+",", count-1) + operation + "]"
	}
	c.expect(413, "PATCH", widgets+"/b", operations(`{"op":"test","path":"/spec/size","value":1}`, 10001), jsonPatch)
	doubling := `{"op":"copy","from":"/spec","path":"/spec/x"},{"op":"copy","from":"/spec","path":"/spec/y"}`
	_, tight := ownServer(t, coracle.Config{MaxRequestBytes: 64 << 10})
	widgets = tight.widgets()
	tight.expect(201, "POST", widgets, tight.widget("b", "", `"size":1`))
	contains(t, tight.expect(413, "PATCH", widgets+"/b", operations(doubling, 100), jsonPatch).String(), "copies too much")

	_, roomy := ownServer(t, coracle.Config{MaxRequestBytes: 8 << 20})
	roomy.expect(201, "POST", roomy.widgets(), roomy.widget("a", "", note(6<<20)))
}

func TestNestingAndAliasesAreBounded(t *testing.T) {
	onEachServer(t, func(t *testing.T, c *client) {
		widgets := c.widgets()
		deep := c.widget("a", "", `"x":`+strings.Repeat("[", 200000)+strings.Repeat("]", 200000))
		aliases := "a0: &a0 [x,x]\n"
		for i := 1; i < 40; i++ {
			aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d,*a%[2]d]\n", i, i-1)
		}
		for _, body := range []string{deep, aliases} {
			equal(t, "as JSON", must(c.try("POST", widgets, body))(t).code, 400)
			equal(t, "as YAML", must(c.try("POST", widgets, body, yamlBody))(t).code, 400)
			equal(t, "as an apply", must(c.try("PATCH", widgets+"/a?fieldManager=m", body, applyPatch))(t).code, 400)
		}
	})
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{MaxInFlight: 1})
	upload, finished := c.startUpload("POST", "/api/v1/namespaces", "application/json")
	// This is more than HTTP/2 lets a client send unread, so the request is being served once it is written.
	must(upload.Write([]byte(strings.Repeat(" ", 2<<20))))(t)
	equal(t, "Retry-After", c.expect(429, "GET", "/api?timeout=400ms", "").header.Get("Retry-After"), "1")
	c.expect(200, "GET", "/readyz", "")
	c.watch("/api/v1/namespaces?watch=1").expect("ADDED default")
	must(upload.Write([]byte(`{"metadata":{"name":"slow"}}`)))(t)
	check(t, upload.Close())
	equal(t, "the slow request", <-finished, 201)
}

func TestUsersTextStaysTextInHeaders(t *testing.T) {
	t.Parallel()
	_, c := ownServer(t, coracle.Config{})
	var many []string
	for i := range 500 {
		many = append(many, fmt.Sprintf(`"a\r\nSet-Cookie: %d%s":1`, i, strings.Repeat("x", 400)))
	}
	got := c.expect(201, "POST", c.widgets(), c.widget("a", "", strings.Join(many, ",")))
	equal(t, "cookie", got.header.Get("Set-Cookie"), "")
	size := len(strings.Join(got.header.Values("Warning"), ""))
	equal(t, "warnings are sent, within bounds", size > 0 && size < 8<<10, true)
}

func TestMetricsAreEachServersOwn(t *testing.T) {
	t.Parallel()
	_, busy := ownServer(t, coracle.Config{})
	_, idle := ownServer(t, coracle.Config{})
	busy.createNamespace("a")
	busy.expect(404, "GET", "/apis/made.up/v1/things", "")
	const series = `apiserver_request_total{code="201",group="",resource="namespaces",subresource="",verb="CREATE",version="v1"} 1`
	eventually(t, "the create is counted", func() bool { return strings.Contains(string(busy.do("GET", "/metrics", "").body), series) })
	equal(t, "a made-up label", strings.Contains(string(busy.do("GET", "/metrics", "").body), "made.up"), false)
	equal(t, "counted on the other server", strings.Contains(string(idle.do("GET", "/metrics", "").body), series), false)
}

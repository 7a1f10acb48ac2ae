package test

import (
	"bufio"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

// server is a running API server.
type server struct {
	name       string
	config     *rest.Config
	kubeconfig string
	http       *http.Client
	// names makes the names of repeated tests differ.
	names atomic.Int64
}

func newServer(name string, config *rest.Config, kubeconfig string) (*server, error) {
	config.UserAgent, config.Host = "test", strings.TrimSuffix(config.Host, "/")
	config.WarningHandler = rest.NoWarnings{}
	client, err := rest.HTTPClientFor(config)
	return &server{name: name, config: config, kubeconfig: kubeconfig, http: client}, err
}

// client speaks plain HTTP to a server, for one test.
type client struct {
	*server
	t *testing.T
	// id is a name that no other test has. It is also that of the test's namespace, and starts that of its group.
	id string
}

func (s *server) client(t *testing.T) *client {
	return &client{server: s, t: t, id: fmt.Sprintf("t%08x-%04d", crc32.ChecksumIEEE([]byte(t.Name())), s.names.Add(1))}
}

func (c *client) group() string { return c.id + ".example.com" }

type answer struct {
	code   int
	header http.Header
	body   []byte
}

func (a answer) get(path string) gjson.Result { return gjson.GetBytes(a.body, path) }
func (a answer) version() string              { return a.get("metadata.resourceVersion").Str }

// String is for messages. It cuts the body off, so it cannot show that a text is absent.
func (a answer) String() string { return fmt.Sprintf("%d %.2000s", a.code, a.body) }

func (c *client) open(ctx context.Context, method, path, body string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.config.Host+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	if body != "" && request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", "application/json")
	}
	return c.http.Do(request)
}

// try sends a body as it is. It is safe on any goroutine.
func (c *client) try(method, path, body string, headers ...string) (answer, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	response, err := c.open(ctx, method, path, body, headers...)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	return answer{code: response.StatusCode, header: response.Header, body: data}, err
}

// do sends a body, which is written as YAML, as JSON.
func (c *client) do(method, path, body string, headers ...string) answer {
	c.t.Helper()
	if body != "" && !gjson.Valid(body) {
		body = string(must(yaml.YAMLToJSON([]byte(body)))(c.t))
	}
	return must(c.try(method, path, body, headers...))(c.t)
}

// expect is do, for a request that must get the given code.
func (c *client) expect(code int, method, path, body string, headers ...string) answer {
	c.t.Helper()
	got := c.do(method, path, body, headers...)
	if got.code != code {
		c.t.Fatalf("%s %s: want %d, got %s", method, path, code, got)
	}
	return got
}

func (c *client) awaitGone(path string) {
	c.t.Helper()
	eventually(c.t, path+" is gone", func() bool { return c.do("GET", path, "").code == http.StatusNotFound })
}

func (c *client) createNamespace(name string) {
	c.t.Helper()
	c.expect(201, "POST", "/api/v1/namespaces", "metadata: {name: "+name+"}")
}

// awaitServed waits until kube-apiserver has caught up with a CRD. Coracle must need no wait.
func (c *client) awaitServed(crd gjson.Result) {
	c.t.Helper()
	served := func() bool {
		for _, version := range crd.Get(`spec.versions.#(served==true)#.name`).Array() {
			prefix, plural := "/apis/"+crd.Get("spec.group").Str+"/"+version.Str, crd.Get("spec.names.plural").Str
			if !c.do("GET", prefix, "").get(`resources.#(name=="`+plural+`")`).Exists() || c.do("GET", prefix+"/"+plural+"?resourceVersion=0", "").code != http.StatusOK {
				return false
			}
		}
		return true
	}
	if c.name == "reference" {
		eventually(c.t, "the CRD is served", served)
	} else if !served() {
		c.t.Fatalf("%s is not served when its create returns", crd.Get("metadata.name"))
	}
}

func (c *client) widgetsCRD() string {
	return fmt.Sprintf(`{metadata: {name: widgets.%s}, spec: {group: %[1]s, scope: Namespaced, names: {plural: widgets, kind: Widget},
		versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, selectableFields: [{jsonPath: .spec.colour}],
		schema: {openAPIV3Schema: {type: object, properties: {
			spec: {type: object, properties: {colour: {type: string}, size: {type: integer}, note: {type: string}}},
			status: {type: object, properties: {ready: {type: boolean}}}}}}}]}}`, c.group())
}

// widgets defines the test's own kind and namespace, and returns the path of their collection.
func (c *client) widgets() string {
	c.t.Helper()
	c.createNamespace(c.id)
	c.awaitServed(c.expect(201, "POST", crdsPath, c.widgetsCRD()).get("@this"))
	return "/apis/" + c.group() + "/v1/namespaces/" + c.id + "/widgets"
}

// widget returns a Widget as JSON. The two strings are members to add to its metadata, and its spec's.
func (c *client) widget(name, metadata, spec string) string {
	if metadata != "" {
		metadata = "," + metadata
	}
	return fmt.Sprintf(`{"apiVersion":"%s/v1","kind":"Widget","metadata":{"name":%q%s},"spec":{%s}}`, c.group(), name, metadata, spec)
}

// stream is an open watch.
type stream struct {
	t     *testing.T
	lines *bufio.Reader
}

func (c *client) watch(path string, headers ...string) *stream {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	c.t.Cleanup(cancel)
	response, err := c.open(ctx, "GET", path, "", headers...)
	check(c.t, err)
	c.t.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		c.t.Fatalf("watch %s: %s %s", path, response.Status, must(io.ReadAll(response.Body))(c.t))
	}
	return &stream{t: c.t, lines: bufio.NewReader(response.Body)}
}

// next returns the next event, which does not exist once the server has ended the stream.
func (s *stream) next() gjson.Result {
	s.t.Helper()
	line, err := s.lines.ReadBytes('\n')
	if err != io.EOF {
		check(s.t, err)
	}
	return gjson.ParseBytes(line)
}

// expect reads events, each given as its type and its object's name, and returns the last.
func (s *stream) expect(events ...string) (last gjson.Result) {
	s.t.Helper()
	for _, want := range events {
		last = s.next()
		if got := strings.TrimSpace(last.Get("type").Str + " " + last.Get("object.metadata.name").Str); got != want {
			s.t.Fatalf("want the event %q, got %.500s", want, last.Raw)
		}
	}
	return last
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.3000s", part, text)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// startUpload begins a request whose body the test goes on to write. The channel gives the answer's code, or 0.
func (c *client) startUpload(method, path, contentType string) (upload io.WriteCloser, code <-chan int) {
	body, writer := io.Pipe()
	request := must(http.NewRequestWithContext(c.t.Context(), method, c.config.Host+path, body))(c.t)
	request.Header.Set("Content-Type", contentType)
	answered := make(chan int, 1)
	go func() {
		defer close(answered)
		if response, err := c.http.Do(request); err == nil && response.Body.Close() == nil {
			answered <- response.StatusCode
		}
	}()
	return writer, answered
}

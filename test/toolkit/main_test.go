// Package toolkit tests the packages client, client/helm and crd, and the crd commands. Each test runs
// against Coracle, and also against kube-apiserver if CORACLE_REFERENCE names the folder of its binaries.
package toolkit

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/client"
	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/testbed"
)

const patience = time.Minute

// shared is what the tests of one run have in common. Each part starts on first use.
var shared struct {
	coracle, reference func() (*testbed.Server, error)
	binary             func() (string, error)
	tests              atomic.Int64
}

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "coracle-toolkit-")
	if err == nil {
		err = testbed.Isolate()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	ctx := context.Background()
	stops := make(chan func(), 2)
	shared.binary = sync.OnceValues(func() (string, error) { return testbed.Build(ctx, dir) })
	shared.coracle = sync.OnceValues(func() (*testbed.Server, error) {
		data := filepath.Join(dir, "data")
		server, err := coracle.Start(ctx, coracle.Config{DataDir: data})
		if err != nil {
			return nil, err
		}
		stops <- func() { _ = server.Close() }
		return &testbed.Server{Config: server.RESTConfig(), Kubeconfig: filepath.Join(data, "kubeconfig")}, nil
	})
	shared.reference = sync.OnceValues(func() (*testbed.Server, error) {
		ctx, cancel := context.WithTimeout(ctx, 2*patience)
		defer cancel()
		server, err := testbed.Reference{Binaries: os.Getenv("CORACLE_REFERENCE"), Controllers: true, NoSync: true}.Start(ctx, dir)
		if err == nil {
			stops <- server.Kill
		}
		return server, err
	})
	code := m.Run()
	close(stops)
	for stop := range stops {
		stop()
	}
	if err := os.RemoveAll(dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

// bed is one test's share of a server: a namespace and an API group of its own.
type bed struct {
	*testing.T
	ctx              context.Context
	server           *testbed.Server
	namespace, group string
	client           *client.Client
	factory          *crd.Factory
}

func onEachServer(t *testing.T, test func(*bed)) {
	t.Helper()
	t.Parallel()
	run := func(name string, start func() (*testbed.Server, error)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newBed(t, must(start())(t)))
		})
	}
	run("coracle", shared.coracle)
	if os.Getenv("CORACLE_REFERENCE") != "" {
		run("reference", shared.reference)
	}
}

func newBed(t *testing.T, server *testbed.Server) *bed {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*patience)
	t.Cleanup(cancel)
	b := &bed{T: t, ctx: ctx, server: server, namespace: fmt.Sprint("t", shared.tests.Add(1))}
	b.group = b.namespace + ".example.com"
	b.client, b.factory = must(client.New(server.Config, client.WithNamespace(b.namespace)))(t), must(crd.NewFactory(server.Config))(t)
	must(b.client.Typed().CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: b.namespace}}, metav1.CreateOptions{}))(t)
	return b
}

// expand fills in the test's own names.
func (b *bed) expand(text string) string {
	return strings.NewReplacer("GROUP", b.group, "NS", b.namespace).Replace(text)
}

func (b *bed) objects(texts ...string) []*unstructured.Unstructured {
	b.Helper()
	return must(client.ParseManifests([]byte(b.expand(strings.Join(texts, "\n---\n")))))(b)
}

// boatsCRD returns the manifest of a namespaced kind with the given versions.
func boatsCRD(versions ...string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: boats.GROUP}, spec: {
		group: GROUP, scope: Namespaced, names: {kind: Boat, plural: boats, shortNames: [bNS]}, versions: [` + strings.Join(versions, ", ") + `]}}`
}

// version returns one version of a CRD, whose spec has the given properties.
func version(name string, storage bool, properties string) string {
	return fmt.Sprintf(`{name: %s, served: true, storage: %v, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, properties: {
		spec: {type: object, properties: {%s}}, status: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}`, name, storage, properties)
}

const seats = "seats: {type: integer}"

func boat(name, spec string) string {
	return "{apiVersion: GROUP/v1, kind: Boat, metadata: {name: " + name + ", namespace: NS}, spec: {" + spec + "}}"
}

func (b *bed) definitions(texts ...string) []*crd.Definition {
	b.Helper()
	return must(manifest.Definitions(must(manifest.Parse("test", []byte(b.expand(strings.Join(texts, "\n---\n")))))(b)))(b)
}

func (b *bed) install(texts ...string) []crd.Result {
	b.Helper()
	return must(b.factory.Install(b.ctx, b.definitions(texts...), crd.InstallOptions{}))(b)
}

func (b *bed) apply(texts ...string) {
	b.Helper()
	must(b.client.Apply(b.ctx, b.objects(texts...), client.ApplyOptions{FieldManager: "test", ForceConflicts: true}))(b)
}

// get returns the stored form of the object that a manifest names.
func (b *bed) get(text string) (*unstructured.Unstructured, error) {
	b.Helper()
	object := b.objects(text)[0]
	resource, err := b.client.Resource(b.ctx, object)
	if err != nil {
		return nil, err
	}
	return resource.Get(b.ctx, object.GetName(), metav1.GetOptions{})
}

// tap sees the connections and the requests of a client, and can answer in the server's place.
type tap struct {
	config *rest.Config
	dials  atomic.Int64

	mu        sync.Mutex
	requests  []string
	intercept func(*http.Request, http.RoundTripper) (*http.Response, error)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (b *bed) tap() *tap {
	t := &tap{config: rest.CopyConfig(b.server.Config)}
	t.config.QPS = 0
	t.config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		t.dials.Add(1)
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	t.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			t.mu.Lock()
			t.requests = append(t.requests, r.Method+" "+r.URL.Path+"?"+r.URL.RawQuery)
			intercept := t.intercept
			t.mu.Unlock()
			if intercept != nil {
				return intercept(r, next)
			}
			return next.RoundTrip(r)
		})
	})
	return t
}

func (t *tap) handle(intercept func(*http.Request, http.RoundTripper) (*http.Response, error)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.intercept = intercept
}

// count returns the number of requests, written as "GET /path?query", that contain one of the parts.
func (t *tap) count(parts ...string) (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, request := range t.requests {
		for _, part := range parts {
			if strings.Contains(request, part) {
				count++
				break
			}
		}
	}
	return count
}

func (t *tap) discoveries() int { return t.count("GET /apis?") }
func (t *tap) writes() int      { return t.count("POST ", "PUT ", "PATCH ", "DELETE ") }

func answer(code int, body string) *http.Response {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", "application/json")
	recorder.WriteHeader(code)
	_, _ = recorder.WriteString(body)
	return recorder.Result()
}

// run runs a program against the server, and returns all that it prints.
func (b *bed) run(stdin, program string, args ...string) (string, error) {
	command := exec.CommandContext(b.ctx, program, args...)
	command.Env, command.Stdin = append(os.Environ(), "KUBECONFIG="+b.server.Kubeconfig), strings.NewReader(b.expand(stdin))
	output, err := command.CombinedOutput()
	return string(output), err
}

func (b *bed) tool(name string) string {
	b.Helper()
	return testbed.Tool(b, name)
}

func corpus(t *testing.T) string {
	t.Helper()
	return testbed.Folder(t, "CORACLE_CORPUS")
}

func (b *bed) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// wantError fails unless the error has all the parts.
func (b *bed) wantError(err error, parts ...string) {
	b.Helper()
	if err == nil {
		b.Fatalf("got no error, want one with %q", parts)
	}
	b.wantText(err.Error(), parts...)
}

func (b *bed) wantText(text string, parts ...string) {
	b.Helper()
	for _, part := range parts {
		if !strings.Contains(text, b.expand(part)) {
			b.Fatalf("want %q in:\n%s", b.expand(part), text)
		}
	}
}

// want compares a value, as it prints, with a text.
func (b *bed) want(what string, got any, want string) {
	b.Helper()
	if text := fmt.Sprint(got); text != b.expand(want) {
		b.Fatalf("%s:\n got %s\nwant %s", what, text, b.expand(want))
	}
}

func (b *bed) eventually(what string, holds func() bool) {
	b.Helper()
	testbed.Eventually(b, patience, what, holds)
}

// together runs a call in several goroutines at once.
func (b *bed) together(count int, call func(i int) error) {
	b.Helper()
	errs := make([]error, count)
	var running sync.WaitGroup
	// More than a connection has streams would each dial another, and a busy server drops those that it is slow to greet.
	turns := make(chan struct{}, 64)
	for i := range count {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			errs[i] = call(i)
		})
	}
	running.Wait()
	b.check(errors.Join(errs...))
}

// must takes a call's results, and gives its value to the test, or fails it.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func errorOf[T any](_ T, err error) error { return err }

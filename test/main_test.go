// Package test holds the tests that use Coracle from outside, as its users do.
//
// The API tests run against Coracle, and also against kube-apiserver if
// CORACLE_REFERENCE names the folder of its binaries. CORACLE_CORPUS names a
// folder of published CRDs, for the tests that need real ones.
package test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
)

// patience is how long a test waits for a condition. kube-apiserver's collector looks for new kinds every 30 seconds.
const patience = time.Minute

// shared is what the tests of one run have in common. Each part starts on first use.
var shared struct {
	dir       string
	uncached  func() (*server, error)
	coracle   func() (*server, error)
	reference func() (*server, error)
	database  func() (*testbed.Postgres, error)
	replicas  func() (*server, error)
	binary    func() (string, error)

	mu    sync.Mutex
	stops []func()
}

func TestMain(m *testing.M) {
	if slices.Equal(os.Args[1:], []string{copierArgument}) {
		fmt.Fprintln(os.Stderr, runCopier())
		os.Exit(1)
	}
	dir, err := os.MkdirTemp("", "coracle-test-")
	if err == nil {
		err = testbed.Isolate()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	shared.dir = dir
	shared.binary = sync.OnceValues(func() (string, error) { return testbed.Build(context.Background(), dir) })
	shared.coracle = sync.OnceValues(func() (*server, error) { return startSharedCoracle("shared", coracle.Config{}) })
	shared.uncached = sync.OnceValues(func() (*server, error) {
		return startSharedCoracle("uncached", coracle.Config{CacheBytes: noCache, DisableFastPaths: true})
	})
	shared.reference = sync.OnceValues(startSharedReference)
	shared.database, shared.replicas = sync.OnceValues(startSharedDatabase), sync.OnceValues(startSharedReplicas)
	code := m.Run()
	for _, stop := range slices.Backward(shared.stops) {
		stop()
	}
	if err := os.RemoveAll(dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func stopAtExit(stop func()) {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	shared.stops = append(shared.stops, stop)
}

// asReference is the version of the servers whose answers are compared with kube-apiserver's.
const asReference = "1.34"

// noCache is a cache size with which every read that can miss does.
const noCache = 1

func startSharedCoracle(name string, config coracle.Config) (*server, error) {
	dir := filepath.Join(shared.dir, name)
	config.DataDir, config.KubernetesVersion = dir, asReference
	running, err := coracle.Start(context.Background(), config)
	if err != nil {
		return nil, err
	}
	stopAtExit(func() { _ = running.Close() })
	return newServer("coracle", running.RESTConfig(), filepath.Join(dir, "kubeconfig"))
}

func startSharedReference() (*server, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	dir := filepath.Join(shared.dir, "reference")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	running, err := testbed.Reference{Binaries: os.Getenv("CORACLE_REFERENCE"), Controllers: true, NoSync: true}.Start(ctx, dir)
	if err != nil {
		return nil, err
	}
	stopAtExit(running.Kill)
	return newServer("reference", running.Config, running.Kubeconfig)
}

func hasReference() bool { return os.Getenv("CORACLE_REFERENCE") != "" }

// onEachServer runs a test against Coracle on SQLite, as it is and with neither a cache nor fast paths; against two
// replicas on PostgreSQL, of which one has no cache; and against kube-apiserver if it is there.
func onEachServer(t *testing.T, test func(t *testing.T, c *client)) {
	t.Helper()
	onEachCoracle(t, test)
	if hasReference() {
		onSharedServer(t, "reference", shared.reference, test)
	}
}

// onEachCoracle is onEachServer without kube-apiserver.
func onEachCoracle(t *testing.T, test func(t *testing.T, c *client)) {
	t.Helper()
	t.Parallel()
	onSharedServer(t, "coracle", shared.coracle, test)
	onSharedServer(t, "uncached", shared.uncached, test)
	onSharedServer(t, "postgres", shared.replicas, test)
}

func onSharedServer(t *testing.T, name string, start func() (*server, error), test func(t *testing.T, c *client)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		running, err := start()
		if errors.Is(err, testbed.ErrNoPostgres) {
			t.Skip(err)
		}
		test(t, must(running, err)(t).client(t))
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must takes a call's results, and gives its value to the test, or fails it.
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	testbed.Eventually(t, patience, what, holds)
}

func tool(t *testing.T, name string) string {
	t.Helper()
	return testbed.Tool(t, name)
}

func corpus(t *testing.T) string {
	t.Helper()
	return testbed.Folder(t, "CORACLE_CORPUS")
}

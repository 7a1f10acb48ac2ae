// Package simulation tests the simulated cluster from outside, with real clients. If CORACLE_REFERENCE names the
// folder of kube-apiserver's binaries, it also compares the simulation with the real controllers.
package simulation

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/coracletest"
	"github.com/coracle/coracle/internal/testbed"
)

// patience is how long a test waits for a condition, or for a client to finish. The race detector needs most of it.
const patience = 5 * time.Minute

func TestMain(m *testing.M) {
	if err := testbed.Isolate(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// cluster is one test's access to a server, as its administrator. Its methods fail the test if they cannot do
// their work. The typed clients are embedded, so c.AppsV1().Deployments("default") reads Deployments.
type cluster struct {
	kubernetes.Interface
	t          *testing.T
	config     *rest.Config
	kubeconfig string
	// home holds the caches of kubectl and Helm.
	home string
	// server is nil unless the server runs in the test's process.
	server *coracletest.Server
}

// start runs a server until the test ends. With coracletest.WithSimulation among the options, it is a simulated one.
func start(t *testing.T, options ...coracletest.Option) *cluster {
	t.Helper()
	server := coracletest.Start(t, options...)
	c := connect(t, server.RESTConfig(), server.Kubeconfig())
	c.server = server
	return c
}

// connect gives a test access to a server that is running.
func connect(t *testing.T, config *rest.Config, kubeconfig string) *cluster {
	t.Helper()
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	clients := must(kubernetes.NewForConfig(config))(t)
	return &cluster{Interface: clients, t: t, config: config, kubeconfig: kubeconfig, home: t.TempDir()}
}

// apply applies YAML documents server-side, to a server that came from start. The namespace defaults to "default".
func (c *cluster) apply(documents string) {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "objects.yaml")
	check(c.t, os.WriteFile(path, []byte(documents), 0o600))
	c.server.Apply(path)
}

// kubectl runs the real kubectl, and returns its standard output.
func (c *cluster) kubectl(args ...string) string {
	c.t.Helper()
	return must(c.try("kubectl", args...))(c.t)
}

// helm runs the real Helm, and returns its standard output.
func (c *cluster) helm(args ...string) string {
	c.t.Helper()
	return must(c.try("helm", args...))(c.t)
}

// try runs a client that may fail, and returns its standard output. An error includes all that the client printed.
func (c *cluster) try(client string, args ...string) (string, error) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, testbed.Tool(c.t, client), args...)
	command.Env = append(os.Environ(), "KUBECONFIG="+c.kubeconfig, "HOME="+c.home,
		"XDG_CACHE_HOME="+c.home, "XDG_CONFIG_HOME="+c.home, "XDG_DATA_HOME="+c.home)
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s %s: %w\n%s%s", client, strings.Join(args, " "), err, &stdout, &stderr)
	}
	return stdout.String(), nil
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

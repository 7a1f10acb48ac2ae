package test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
)

// ownServer starts a Coracle for one test.
func ownServer(t *testing.T, config coracle.Config) (*coracle.Server, *client) {
	t.Helper()
	running := must(coracle.Start(t.Context(), config))(t)
	t.Cleanup(func() { check(t, running.Close()) })
	return running, must(newServer("coracle", running.RESTConfig(), filepath.Join(config.DataDir, "kubeconfig")))(t).client(t)
}

// refusedStart returns the error of a start that must fail.
func refusedStart(t *testing.T, config coracle.Config) string {
	t.Helper()
	running, err := coracle.Start(t.Context(), config)
	if err == nil {
		check(t, running.Close())
		t.Fatal("the server has started")
	}
	return err.Error()
}

// configOfStore returns the configuration of a new store: "memory", "sqlite", "uncached" or "postgres".
func configOfStore(t *testing.T, name string) coracle.Config {
	t.Helper()
	switch name {
	case "sqlite":
		return coracle.Config{DataDir: t.TempDir()}
	case "uncached":
		return coracle.Config{DataDir: t.TempDir(), CacheBytes: noCache}
	case "postgres":
		return coracle.Config{Store: emptyDatabase(t)}
	default:
		return coracle.Config{}
	}
}

// ownProcess runs the coracle binary for one test, with its data below dir.
func ownProcess(t *testing.T, dir string, flags ...string) (*testbed.Server, *client) {
	t.Helper()
	return ownProcessOf(t, must(shared.binary())(t), dir, flags...)
}

// ownProcessOf is ownProcess for another build of the command.
func ownProcessOf(t *testing.T, program, dir string, flags ...string) (*testbed.Server, *client) {
	t.Helper()
	running := must(testbed.StartCoracle(t.Context(), program, dir, flags...))(t)
	t.Cleanup(running.Kill)
	return running, must(newServer("coracle", running.Config, running.Kubeconfig))(t).client(t)
}

var buildReleased = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp(shared.dir, "released-")
	if err != nil {
		return "", err
	}
	return testbed.BuildReleased(context.Background(), dir)
})

// releasedBinary returns the command of the last release, or skips the test if git's history lacks that.
func releasedBinary(t *testing.T) string {
	t.Helper()
	program, err := buildReleased()
	if errors.Is(err, testbed.ErrNoHistory) {
		t.Skip(err)
	}
	return must(program, err)(t)
}

// ownReference starts a kube-apiserver for one test, with the given settings and without fsync.
func ownReference(t *testing.T, settings testbed.Reference) *client {
	t.Helper()
	settings.Binaries, settings.NoSync = testbed.Folder(t, "CORACLE_REFERENCE"), true
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	running := must(settings.Start(ctx, t.TempDir()))(t)
	t.Cleanup(running.Kill)
	return must(newServer("reference", running.Config, running.Kubeconfig))(t).client(t)
}

// startEnvtest starts an environment of controller-runtime for one test.
func startEnvtest(t *testing.T, environment *envtest.Environment) *client {
	t.Helper()
	config := must(environment.Start())(t)
	t.Cleanup(func() { check(t, environment.Stop()) })
	return must(newServer("coracle", config, ""))(t).client(t)
}

package testbed

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Tool finds a client, such as kubectl, beside kube-apiserver or on the PATH. It skips the test if there is none.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(filepath.Join(os.Getenv("CORACLE_REFERENCE"), name))
	if err != nil {
		path, err = exec.LookPath(name)
	}
	if errors.Is(err, exec.ErrNotFound) {
		t.Skipf("%s is neither in CORACLE_REFERENCE nor on the PATH", name)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Folder returns the folder that a variable such as CORACLE_REFERENCE names. It skips the test if that is not set.
func Folder(t testing.TB, variable string) string {
	t.Helper()
	dir := os.Getenv(variable)
	if dir == "" {
		t.Skip(variable + " is not set")
	}
	return dir
}

// OwnPostgres runs a PostgreSQL server until the test ends. It skips the test if none is installed.
func OwnPostgres(t testing.TB, settings ...string) *Postgres {
	t.Helper()
	server, err := StartPostgres(t.Context(), settings...)
	if errors.Is(err, ErrNoPostgres) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}

// Eventually waits until a condition holds, and fails the test once its patience has run out.
func Eventually(t testing.TB, patience time.Duration, what string, holds func() bool) {
	t.Helper()
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); !holds(); <-ticker.C {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

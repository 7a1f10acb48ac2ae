// Package parity compares Coracle's rules for built-in kinds with kube-apiserver's. README.md says how.
package parity

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/coracle/coracle/internal/testbed"
)

// runningReference is a kube-apiserver with one set of flags.
type runningReference struct {
	*client
	api   *api
	flags []string
	stop  func()
}

// running is the kube-apiserver that was last asked for. The tests run one at a time.
var running *runningReference

var webhookServer = sync.OnceValue(func() *httptest.Server { return httptest.NewTLSServer(http.NotFoundHandler()) })

func webhookURL() string { return webhookServer().URL }

func TestMain(m *testing.M) {
	code := m.Run()
	if running != nil {
		running.stop()
	}
	webhookServer().Close()
	os.Exit(code)
}

// reference returns a kube-apiserver with further flags, and starts it unless the last one has them.
func reference(t *testing.T, flags []string) *runningReference {
	binaries := testbed.Folder(t, "CORACLE_REFERENCE")
	if running != nil && slices.Equal(running.flags, flags) && running.api != nil {
		return running
	}
	if running != nil {
		running.stop()
		running = nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	dir := must(os.MkdirTemp("", "coracle-parity-"))(t) // not t.TempDir, as it outlasts the test
	server, err := testbed.Reference{Binaries: binaries, NoSync: true, Flags: flags}.Start(ctx, dir)
	if err != nil {
		_ = os.RemoveAll(dir)
		t.Fatal(err)
	}
	running = &runningReference{flags: flags, stop: func() {
		server.Kill()
		_ = os.RemoveAll(dir)
	}}
	running.client = newClient(t, server.Config)
	running.api = readAPI(t, running.client)
	return running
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

// Package console tests the console in a real Chromium, against real servers. The tests share one browser, and run one
// after another, as only one window has the keyboard.
package console

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/kubeconfig"
	"github.com/coracle/coracle/internal/testbed"
)

const patience = 2 * time.Minute

var (
	screenshots  = flag.String("screenshots", "", "save a picture of each view in this `folder`")
	errNoBrowser = errors.New("chromium is not on the PATH")
	// browser starts on first use.
	browser func() (context.Context, error)
)

func TestMain(m *testing.M) {
	stop := func() {}
	browser = sync.OnceValues(func() (ctx context.Context, err error) {
		ctx, stop, err = startBrowser()
		return ctx, err
	})
	code := m.Run()
	stop()
	os.Exit(code)
}

func startBrowser() (_ context.Context, stop func(), err error) {
	var program string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if program, err = exec.LookPath(name); err == nil {
			break
		}
	}
	if err != nil {
		return nil, func() {}, errNoBrowser
	}
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		// Whatever the browser wants by itself, it reaches nothing but loopback.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("lang", "en-US"),
		// As root, Chromium starts only without its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	})
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stopBrowser := chromedp.NewContext(allocator)
	stop = func() {
		stopBrowser()
		stopAllocator()
	}
	return ctx, stop, chromedp.Do(ctx)
}

// caller is one user's way to a server.
type caller struct {
	t          *testing.T
	config     *rest.Config
	kubeconfig string
}

func callerOf(t *testing.T, config *rest.Config) *caller {
	t.Helper()
	c := &caller{t: t, config: config, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	check(t, kubeconfig.Write(c.kubeconfig, config))
	return c
}

// cluster is a server with the quickstart's boats, and its administrator.
type cluster struct {
	*caller
	server *coracle.Server
}

func start(t *testing.T, config coracle.Config) *cluster {
	t.Helper()
	config.Apply = append(config.Apply, "../../examples/quickstart")
	server := must(coracle.Start(t.Context(), config))(t)
	t.Cleanup(func() { check(t, server.Close()) })
	return &cluster{caller: callerOf(t, server.RESTConfig()), server: server}
}

// user returns someone who has no rights yet.
func (c *cluster) user(name string) *caller {
	c.t.Helper()
	return callerOf(c.t, must(c.server.RESTConfigFor(name))(c.t))
}

// colleague returns someone who may do everything.
func (c *cluster) colleague(name string) *caller {
	c.t.Helper()
	return callerOf(c.t, must(c.server.RESTConfigFor(name, "system:masters"))(c.t))
}

func (c *caller) tryKubectl(stdin string, args ...string) (string, error) {
	c.t.Helper()
	program := testbed.Tool(c.t, "kubectl")
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, program, args...)
	command.Stdin = strings.NewReader(stdin)
	command.Env = append(os.Environ(), "KUBECONFIG="+c.kubeconfig, "KUBECACHEDIR="+filepath.Dir(c.kubeconfig))
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return string(output), err
}

func (c *caller) kubectl(args ...string) string {
	c.t.Helper()
	return must(c.tryKubectl("", args...))(c.t)
}

func (c *caller) apply(manifests string, flags ...string) {
	c.t.Helper()
	must(c.tryKubectl(manifests, append([]string{"apply", "--validate=false", "-f", "-"}, flags...)...))(c.t)
}

func (c *caller) field(object, path string) string {
	c.t.Helper()
	return c.kubectl("get", object, "-o", "jsonpath={"+path+"}")
}

// configMap returns a manifest whose object has some owners, each a ConfigMap that exists.
func (c *caller) configMap(name, metadata string, owners ...string) string {
	c.t.Helper()
	var references []string
	for _, owner := range owners {
		uid := c.field("configmap/"+owner, ".metadata.uid")
		references = append(references, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, name: %s, uid: %s, blockOwnerDeletion: true}", owner, uid))
	}
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, ownerReferences: [%s], %s}\n",
		name, strings.Join(references, ", "), metadata)
}

func boat(name string, seats int) string {
	return fmt.Sprintf("---\napiVersion: example.coracle.dev/v1\nkind: Boat\nmetadata: {name: %s}\nspec: {seats: %d}\n", name, seats)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

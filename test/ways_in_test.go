package test

import (
	"bufio"
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/coracle/coracle/internal/testbed"
)

func TestEnvtestFolder(t *testing.T) {
	assets := filepath.Join(t.TempDir(), "assets")
	for range 2 {
		output, status := coracleCommand(t, "", "envtest", assets)
		equal(t, "printed", output, assets+"\n")
		equal(t, "status", status, 0)
	}
	address := must(testbed.FreeAddresses(1))(t)[0]
	host, port, _ := net.SplitHostPort(address)
	etcd := &envtest.Etcd{Path: filepath.Join(assets, "etcd")}
	check(t, etcd.Start())
	defer func() { check(t, etcd.Stop()) }()
	// withAPIServer runs one on that etcd, and returns what it printed.
	withAPIServer := func(use func(c *client)) string {
		var log bytes.Buffer
		apiserver := &envtest.APIServer{Path: filepath.Join(assets, "kube-apiserver"), EtcdURL: etcd.URL, Err: &log}
		apiserver.Address, apiserver.Port = host, port
		apiserver.Configure().Set("feature-gates", "Unheard=true")
		func() {
			check(t, apiserver.Start())
			defer func() { check(t, apiserver.Stop()) }()
			admin := must((&envtest.ControlPlane{APIServer: apiserver}).AddUser(envtest.User{Name: "admin", Groups: []string{"system:masters"}}, nil))(t)
			use(must(newServer("coracle", admin.Config(), ""))(t).client(t))
		}()
		return log.String()
	}
	contains(t, withAPIServer(func(c *client) {
		c.createNamespace("doomed")
		c.expect(200, "DELETE", "/api/v1/namespaces/doomed", "")
	}), `ignoring the flag "--feature-gates=Unheard=true"`)
	withAPIServer(func(c *client) {
		equal(t, "after a restart", c.expect(200, "GET", "/api/v1/namespaces/doomed", "").get("status.phase").Str, "Terminating")
	})
	t.Setenv("CORACLE_ENVTEST_GC", "1")
	withAPIServer(func(c *client) { c.awaitGone("/api/v1/namespaces/doomed") })
	t.Setenv("CORACLE_ENVTEST_GC", "")
	t.Setenv("CORACLE_ENVTEST_SIMULATE", "1")
	withAPIServer(func(c *client) {
		equal(t, "the simulated Nodes", c.expect(200, "GET", "/api/v1/nodes", "").get("items.#").Int(), 3)
		c.createNamespace("doomed")
		c.expect(200, "DELETE", "/api/v1/namespaces/doomed", "")
		c.awaitGone("/api/v1/namespaces/doomed")
	})

	taken := t.TempDir()
	check(t, os.WriteFile(filepath.Join(taken, "etcd"), []byte("the real one"), 0o600))
	output, _ := coracleCommand(t, "", "envtest", taken)
	contains(t, output, "exists and is not Coracle")
	equal(t, "the other program", string(must(os.ReadFile(filepath.Join(taken, "etcd")))(t)), "the real one")
}

func TestRunPassesOnTheStatusAndSignals(t *testing.T) {
	t.Parallel()
	output, status := coracleCommand(t, "", "run", "--apply", quickstart(t), "--", tool(t, "kubectl"), "get", "boats", "--cache-dir", t.TempDir())
	contains(t, output, "teifi")
	equal(t, "status", status, 0)
	output, status = coracleCommand(t, "from stdin\n", "run", "sh", "-c", `cat; echo "$KUBECONFIG"; exit 7`)
	equal(t, "status", status, 7)
	if _, err := os.Stat(filepath.Dir(strings.TrimSpace(strings.TrimPrefix(output, "from stdin\n")))); !strings.HasPrefix(output, "from stdin\n/") || !os.IsNotExist(err) {
		t.Errorf("want the input, and a folder that has gone; got %q, %v", output, err)
	}
	_, status = coracleCommand(t, "", "run", "--", "no-such-program")
	equal(t, "for a missing program", status, 127)

	command := exec.CommandContext(t.Context(), must(shared.binary())(t), "run", "--", "sh", "-c", "echo started; read line")
	must(command.StdinPipe())(t)
	lines := bufio.NewReader(must(command.StdoutPipe())(t))
	check(t, command.Start())
	equal(t, "output", must(lines.ReadString('\n'))(t), "started\n")
	check(t, command.Process.Signal(syscall.SIGTERM))
	_ = command.Wait()
	equal(t, "after SIGTERM", command.ProcessState.ExitCode(), 128+int(syscall.SIGTERM))
}

func TestRunLeavesNoWayToAnotherCluster(t *testing.T) {
	t.Parallel()
	const show = `echo "$KUBERNETES_SERVICE_HOST$KUBERNETES_SERVICE_PORT$KUBERNETES_MASTER$HELM_KUBECONTEXT$HELM_NAMESPACE"`
	command := exec.CommandContext(t.Context(), must(shared.binary())(t), "run", "--", "sh", "-c", show)
	command.Env = append(os.Environ(), "KUBERNETES_SERVICE_HOST=host", "KUBERNETES_SERVICE_PORT=443",
		"KUBERNETES_MASTER=master", "HELM_KUBECONTEXT=production", "HELM_NAMESPACE=kept")
	equal(t, "the variables", string(must(command.Output())(t)), "kept\n")
}

func TestSizesWithAFraction(t *testing.T) {
	t.Parallel()
	script := `head -c "$0" /dev/zero | tr '\0' x | "$1" create configmap "c$0" --from-file=a=/dev/stdin --cache-dir "$2"`
	for size, want := range map[string]string{"400000": "created", "600000": "limit is 524288"} {
		output, _ := coracleCommand(t, "", "run", "--max-request-bytes", "0.5Mi", "--cache-size", "1.5GiB", "--",
			"sh", "-c", script, size, tool(t, "kubectl"), t.TempDir())
		contains(t, output, want)
	}
	for _, size := range []string{"500m", "1.5", "-1.5Gi", "0Gi"} {
		output, _ := coracleCommand(t, "", "run", "--cache-size="+size, "--", "true")
		contains(t, output, "want a positive number of bytes")
	}
}

func TestValidate(t *testing.T) {
	t.Parallel()
	output, status := coracleCommand(t, "", "validate", quickstart(t))
	equal(t, "the quick start", output, "3 of 3 objects are valid\n")
	equal(t, "status", status, 0)

	documents := string(must(os.ReadFile("testdata/invalid.yaml"))(t))
	output, status = coracleCommand(t, documents, "validate", "-", quickstart(t))
	equal(t, "status", status, 1)
	contains(t, output,
		`standard input:4: document 1 (Boat "crowded"): spec: Invalid value: the crew needs more seats`,
		`standard input:13: document 2 (Service "typo"): spec.prots: unknown field`,
		`standard input:15: document 3 (Oar "left"): there is no definition of "Oar" in "example.com/v1"`,
		`(ConfigMap "secretive")`, "no passwords, please", "8 of 12 objects are valid")
	output, _ = coracleCommand(t, documents, "validate", "-o", "json", "-", quickstart(t))
	equal(t, "as JSON", gjson.Get(output, "#.line").Raw, "[4,13,15,19]")
}

package test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
)

// pipeWithoutReader returns a stream to which every write fails.
func pipeWithoutReader(t *testing.T) *os.File {
	reader, writer, err := os.Pipe()
	check(t, err)
	check(t, reader.Close())
	t.Cleanup(func() { _ = writer.Close() })
	return writer
}

// surviveUnreadOutput starts a server that nobody reads from, hangs up on it, and sees that it ends only when told to.
func surviveUnreadOutput(t *testing.T, command *exec.Cmd, answers func() bool) {
	t.Helper()
	command.Stdout, command.Stderr = pipeWithoutReader(t), pipeWithoutReader(t)
	check(t, command.Start())
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	eventually(t, "it answers, or has ended", func() bool { return len(ended) > 0 || answers() })
	// Pending signals are delivered by number, so the hang-up comes first.
	_ = command.Process.Signal(syscall.SIGHUP) // the status below tells if it has ended
	_ = command.Process.Signal(syscall.SIGTERM)
	if err := <-ended; err != nil {
		t.Errorf("%s: %v", filepath.Base(command.Path), err)
	}
}

func TestServeOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	command := exec.CommandContext(t.Context(), must(shared.binary())(t), "serve", "--data-dir", dir, "--listen", "127.0.0.1:0")
	surviveUnreadOutput(t, command, func() bool {
		config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(dir, "kubeconfig"))
		if err != nil {
			return false
		}
		got, err := must(newServer("coracle", config, ""))(t).client(t).try("GET", "/readyz", "")
		return err == nil && got.code == 200
	})
}

func TestEnvtestProgramsOutliveTheirTerminal(t *testing.T) {
	t.Parallel()
	assets := filepath.Join(t.TempDir(), "assets")
	_, status := coracleCommand(t, "", "envtest", assets)
	equal(t, "status", status, 0)
	etcd := &envtest.Etcd{Path: filepath.Join(assets, "etcd")}
	check(t, etcd.Start())
	defer func() { check(t, etcd.Stop()) }()
	addresses := must(testbed.FreeAddresses(2))(t)
	_, port, _ := strings.Cut(addresses[1], ":")
	for i, args := range [][]string{
		{"etcd", "--listen-client-urls=http://" + addresses[0]},
		{"kube-apiserver", "--secure-port=" + port, "--etcd-servers=" + etcd.URL.String()},
	} {
		// The unknown flag is reported on standard error.
		command := exec.CommandContext(t.Context(), filepath.Join(assets, args[0]), append(args[1:], "--unknown=1")...)
		surviveUnreadOutput(t, command, func() bool {
			// An API server answers plain HTTP too, with a refusal, once it serves.
			response, err := (&http.Client{Timeout: patience}).Get("http://" + addresses[i] + "/health")
			return err == nil && response.Body.Close() == nil
		})
	}
}

func TestRunOutlivesItsTerminal(t *testing.T) {
	t.Parallel()
	binary := must(shared.binary())(t)
	status := func(program string, args ...string) int {
		command := exec.CommandContext(t.Context(), program, args...)
		command.Stdout, command.Stderr = pipeWithoutReader(t), pipeWithoutReader(t)
		_ = command.Run()
		return command.ProcessState.ExitCode()
	}
	equal(t, "when it cannot print its error", status(binary, "run", "no-such-program"), 127)
	equal(t, "when the command writes", status(binary, "run", "sh", "-c", "echo; exit 7"), 128+int(syscall.SIGPIPE))
	equal(t, "after a hang-up that is ignored, as under nohup",
		status("sh", "-c", `trap '' HUP; exec "$0" run sh -c 'kill -HUP $PPID $$; exit 7'`, binary), 7)
}

// unusualText has what YAML allows only as an escape, and what a terminal would act on.
const unusualText = "it\u0092s \x7f \ufffe \uffff \u0085 \u009b2J \x1b[2J"

func wantNoControlCharacters(t *testing.T, output string) {
	t.Helper()
	if strings.ContainsFunc(output, func(r rune) bool { return unicode.IsControl(r) && r != '\n' }) {
		t.Errorf("there is a control character in %q", output)
	}
}

func TestUnusualCharactersAreShownAsText(t *testing.T) {
	t.Parallel()
	const configMaps, escaped = "/api/v1/namespaces/default/configmaps", `it\x92s \x7F \uFFFE \uFFFF \N \x9B2J \e[2J`
	dir, text := t.TempDir(), must(json.Marshal(unusualText))(t)
	_, c := ownServer(t, coracle.Config{DataDir: dir})
	manifest := fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"odd"},"data":{"text":%s}}`, text)
	c.expect(201, "POST", configMaps, manifest)
	for path, field := range map[string]string{configMaps + "/odd": "data.text", configMaps: `items.#(metadata.name=="odd").data.text`} {
		answer := must(yaml.YAMLToJSON(c.expect(200, "GET", path, "", "Accept: application/yaml").body))(t)
		equal(t, "as YAML", gjson.GetBytes(answer, field).Str, unusualText)
	}

	archive, file := filepath.Join(dir, "backup.tar.gz"), filepath.Join(dir, "odd.json")
	check(t, os.WriteFile(file, []byte(manifest), 0o600))
	c.mustCoracle("backup", archive, "-n", "default")
	c.expect(200, "PATCH", configMaps+"/odd", "data: {text: plain}", mergePatch)
	converted, _ := coracleCommand(t, "", "crd", "convert", file)
	for _, output := range []string{
		converted, c.mustCoracle("restore", archive, "--update", "--dry-run"),
		c.mustCoracle("history", "cm/odd"), c.mustCoracle("undo", "cm/odd", "--yes"),
	} {
		contains(t, output, escaped)
		wantNoControlCharacters(t, output)
	}
	equal(t, "after the undo", c.expect(200, "GET", configMaps+"/odd", "").get("data.text").Str, unusualText)

	output := c.mustCoracle("history", "cm/odd", "-o", "json")
	equal(t, "as JSON", gjson.Get(output, "revisions.0.object.data.text").Str, unusualText)
	wantNoControlCharacters(t, output)
	output, _ = c.coracle("", "history", "cm/odd", "--"+unusualText)
	contains(t, output, `\x1b[2J`)
	wantNoControlCharacters(t, output)
}

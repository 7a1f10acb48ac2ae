package test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func quickstart(t *testing.T) string { return must(filepath.Abs("../examples/quickstart"))(t) }

func TestServeNamesWhyItCannotStart(t *testing.T) {
	t.Parallel()
	dir, damaged := t.TempDir(), t.TempDir()
	_, c := ownProcess(t, dir)
	check(t, os.WriteFile(damaged+"/coracle.db", []byte(strings.Repeat("junk", 999)), 0o600))
	boat := "apiVersion: example.coracle.dev/v1\nkind: Boat\nmetadata: {name: b}\nspec:\n  hull: hide\n"
	for _, test := range []struct {
		stdin string
		flags []string
		want  string
	}{
		{"", []string{"--data-dir", dir + "/data"}, "in use by another server"},
		{"", []string{"--listen", strings.TrimPrefix(c.config.Host, "https://")}, "already in use"},
		{"", []string{"--data-dir", damaged}, "coracle.db: the database is damaged"},
		{"", []string{"--data-dir", damaged + "/coracle.db"}, "cannot make the data folder"},
		{"", []string{"--store", "mysql://me:hunter2@db"}, `there is no store "mysql"; use`},
		{"", []string{"--listen", "6443"}, "missing port"},
		{"", []string{"--tls-san", "https://a"}, "neither a host name nor an IP address"},
		{"", []string{"--tls-cert-file", "a.crt"}, "needs both"},
		{"", []string{"--max-request-bytes", "lots"}, "such as 16Mi"},
		{"", []string{"--apply", "nowhere"}, "nowhere: no such file"},
		{boat, []string{"--apply", "-"}, `standard input:1: document 1 (Boat "b"): kind: there is no definition of "Boat"`},
		{boat + "  seats: 0", []string{"--apply", "-", "--apply", quickstart(t)}, `standard input:6: document 1 (Boat "b"): spec.seats: Invalid value: 0`},
		{boat + "  seats: two", []string{"--apply", "-", "--apply", quickstart(t)}, `standard input:6: document 1 (Boat "b"): spec.seats: Invalid value: "string"`},
		{boat + "  sails: 1", []string{"--apply", "-", "--apply", quickstart(t)}, `standard input:6: document 1 (Boat "b"): spec.sails: unknown field`},
	} {
		output, status := coracleCommand(t, test.stdin, append([]string{"serve", "--listen", "127.0.0.1:0"}, test.flags...)...)
		contains(t, output, test.want)
		equal(t, "a password in "+output, strings.Contains(output, "hunter2"), false)
		equal(t, fmt.Sprint("exit status with ", test.flags), status, 1)
	}
	contains(t, c.kubectl("get", "namespaces"), "default")
}

func TestServeAppliesItsOwnExport(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first, c := ownProcess(t, dir, "--apply", quickstart(t))
	eventually(t, "it says how to reach it", func() bool { return strings.Contains(first.Processes[0].Output(), "export KUBECONFIG="+c.kubeconfig) })
	exported := c.kubectl("get", "boats,crd", "-o", "yaml", "--show-managed-fields")
	first.Kill()

	_, c = ownProcess(t, dir, "--apply", quickstart(t))
	equal(t, "after applying the same again", c.kubectl("get", "boats,crd", "-o", "yaml", "--show-managed-fields"), exported)

	file := filepath.Join(t.TempDir(), "export.yaml")
	check(t, os.WriteFile(file, []byte(exported), 0o600))
	_, copied := ownProcess(t, t.TempDir(), "--store", "memory", "--apply", file)
	const specs = "jsonpath={.items[*].spec}"
	equal(t, "on another server", copied.kubectl("get", "boats", "-o", specs), c.kubectl("get", "boats", "-o", specs))
}

func TestSIGTERMFinishesWritesAndEndsWatches(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	running, c := ownProcess(t, dir)
	events := c.watch("/api/v1/namespaces?watch=1&fieldSelector=metadata.name%3Dnone")
	upload, finished := c.startUpload("POST", "/api/v1/namespaces", "application/json")
	must(upload.Write([]byte(strings.Repeat(" ", 2<<20))))(t)

	process := running.Processes[0]
	check(t, process.Process.Signal(syscall.SIGTERM))
	equal(t, "an event after the signal", events.next().Raw, "")
	c.expect(500, "GET", "/readyz", "")
	must(upload.Write([]byte(`{"metadata":{"name":"last"}}`)))(t)
	check(t, upload.Close())
	equal(t, "the write under way", <-finished, 201)
	<-process.Exited
	equal(t, "exit status", process.ProcessState.ExitCode(), 0)

	_, c = ownProcess(t, dir)
	c.expect(200, "GET", "/api/v1/namespaces/last", "")
}

// A limit on the size of a file fails writes as a full disk does, and needs no privilege.
func TestFullDiskRefusesWritesAndLosesNothing(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("needs prlimit")
	}
	dir := t.TempDir()
	running, c := ownProcess(t, dir)
	widgets := c.widgets()
	limit := func(size string) {
		must(c.run("", "prlimit", "--pid", fmt.Sprint(running.Processes[0].Process.Pid), "--fsize="+size+":"))(t)
	}
	limit("1000000")
	note := fmt.Sprintf(`"note":%q`, strings.Repeat("x", 50000))
	var stored int64
	for ; stored < 1000; stored++ {
		if got := c.do("POST", widgets, c.widget(fmt.Sprint("w", stored), "", note)); got.code != http.StatusCreated {
			equal(t, "code", got.code, 500)
			contains(t, got.get("message").Str, "the disk is full")
			break
		}
	}
	if stored == 1000 {
		t.Fatal("the limit has refused no write")
	}
	equal(t, "objects while it is full", c.expect(200, "GET", widgets, "").get("items.#").Int(), stored)
	limit("unlimited")
	c.expect(201, "POST", widgets, c.widget(fmt.Sprint("w", stored), "", note))
	running.Kill()
	_, again := ownProcess(t, dir)
	equal(t, "objects after a restart", again.expect(200, "GET", widgets, "").get("items.#").Int(), stored+1)
}

func TestVersionAndCompletion(t *testing.T) {
	t.Parallel()
	listed := must(exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Version}}", "k8s.io/apimachinery").Output())(t)
	output, _ := coracleCommand(t, "", "version")
	contains(t, output, "Kubernetes API v1"+strings.TrimPrefix(strings.TrimSpace(string(listed)), "v0")+"+coracle")
	output, _ = coracleCommand(t, "", "completion", "bash")
	contains(t, output, "__start_coracle")
}

func TestHelpKeepsTheConnectionFlagsOnAPageOfTheirOwn(t *testing.T) {
	t.Parallel()
	commands, _ := coracleCommand(t, "", "--help")
	contains(t, commands, "Run a server:", "Work with any cluster:", "coracle connection")
	own, _ := coracleCommand(t, "", "history", "--help")
	contains(t, own, "--since", "--context", "coracle help connection")
	equal(t, "a rare flag in "+own, strings.Contains(own, "--tls-server-name"), false)
	topic, _ := coracleCommand(t, "", "help", "connection")
	contains(t, topic, "--tls-server-name", "--as ")
}

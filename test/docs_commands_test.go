package test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/coracle/coracle/internal/testbed"
)

// TestDocsCommandsWork runs the commands of each page in order, as a reader would who has started the README's server.
// docs/development.md has the rules for writing them.
func TestDocsCommandsWork(t *testing.T) {
	t.Parallel()
	for _, page := range docPages(t) {
		var commands []docCommand
		for _, block := range page.blocks {
			commands = append(commands, block.commands()...)
		}
		if !slices.ContainsFunc(commands, func(c docCommand) bool { return whyNotRun(c.script) == "" }) {
			continue
		}
		t.Run(page.path, func(t *testing.T) {
			t.Parallel()
			terminal := newDocTerminal(t)
			for _, block := range page.blocks {
				terminal.saveNamedFile(block)
				for _, command := range block.commands() {
					terminal.enter(fmt.Sprintf("%s:%d", page.path, command.line), command)
				}
			}
		})
	}
}

// whyNotRun returns the reason for which a command cannot run in a test, or "".
func whyNotRun(script string) string {
	for _, rule := range []struct{ pattern, reason string }{
		{`^(\w+=\S+ )*(sudo|docker|micromamba|psql) `, "it administers the machine"},
		{`(^| )(make|go (test|build|install|doc|tool))\b|go run \./(bench|examples)`, "it builds or tests a Go module"},
		{`^coracle shake `, "it needs an operator, and the tests of examples/operator shake that one"},
		{`^kube-(controller-manager|scheduler) `, "test/simulation runs the real controllers"},
		{`-- k9s`, "it needs a terminal"},
	} {
		if regexp.MustCompile(rule.pattern).MatchString(script) {
			return rule.reason
		}
	}
	return ""
}

// docTerminal is a reader's terminal, in a folder of its own that has a copy of the examples.
type docTerminal struct {
	t   *testing.T
	dir string
	// environment is what the commands so far have left.
	environment []string
	// servers has a function that stops the server of each data folder.
	servers map[string]func()
	// databases has a real URL for each database that the page has named.
	databases map[string]string
}

const (
	quickstartFolder = "coracle-data"
	quickstartServer = "coracle serve --apply examples/quickstart"
)

func newDocTerminal(t *testing.T) *docTerminal {
	t.Helper()
	d := &docTerminal{t: t, dir: t.TempDir(), servers: map[string]func(){}, databases: map[string]string{}}
	check(t, os.CopyFS(filepath.Join(d.dir, "examples"), os.DirFS("../examples")))
	programs := []string{filepath.Dir(must(shared.binary())(t)), filepath.Dir(tool(t, "kubectl")), os.Getenv("PATH")}
	d.environment = []string{
		"PATH=" + strings.Join(programs, string(os.PathListSeparator)),
		"HOME=" + t.TempDir(),
		"TMPDIR=" + t.TempDir(),
		"KUBECONFIG=" + filepath.Join(d.dir, quickstartFolder, "kubeconfig"),
		"BROWSER=true",
	}
	// docs/backup.md has the reader make these with age-keygen.
	identity := must(age.GenerateX25519Identity())(t)
	d.write("key.txt", identity.String())
	d.write("team.txt", identity.Recipient().String())
	d.serve("the README's server", quickstartServer)
	return d
}

func (d *docTerminal) write(name, text string) {
	check(d.t, os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600))
}

// saveNamedFile saves a block whose first line is a comment with the name of a file.
func (d *docTerminal) saveNamedFile(block docBlock) {
	if match := regexp.MustCompile(`^# ([\w-]+\.yaml)\n`).FindStringSubmatch(block.text); match != nil {
		d.write(match[1], d.localizeURLs(match[1], block.text))
	}
}

func (d *docTerminal) enter(where string, command docCommand) {
	if reason := whyNotRun(command.script); reason != "" {
		d.t.Logf("%s is not run, as %s", where, reason)
		return
	}
	if slices.Contains(shellWords(command.script), "helm") {
		tool(d.t, "helm")
	}
	script := d.localize(where, command.script)
	matches := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(script) }
	switch {
	case matches(`^coracle serve\b`):
		d.serve(where, script)
	case matches(`^coracle (console|trace( -.*)?$|.* --(watch|follow)\b)`):
		stop := d.startUntilOutput(where, script, "\n")
		stop()
	case matches(`^coracle (store repair|user recover) \./` + quickstartFolder):
		d.servers[quickstartFolder]()
		d.run(where, script, command)
		d.serve(where, "coracle serve")
	default:
		d.run(where, script, command)
	}
}

// localize replaces what a page can only make up with what this test has: hosts, and moments in the past.
func (d *docTerminal) localize(where, script string) string {
	script = strings.Replace(script, "go run ./cmd/coracle", "coracle", 1)
	now := time.Now().UTC().Format(time.RFC3339Nano)
	script = regexp.MustCompile(`(coracle at |--at |/at/)(\d+[smhd]?\b|'[\d :-]+')`).ReplaceAllString(script, "${1}"+now)
	return d.localizeURLs(where, script)
}

func (d *docTerminal) localizeURLs(where, text string) string {
	return regexp.MustCompile(`\w+://[^\s']+`).ReplaceAllStringFunc(text, func(url string) string {
		switch {
		case strings.HasPrefix(url, "postgres://"):
			return d.database(where, url)
		case strings.Contains(url, ".example.com"):
			standIn := httptest.NewServer(http.NotFoundHandler())
			d.t.Cleanup(standIn.Close)
			return "https://" + standIn.Listener.Addr().String()
		}
		d.t.Fatalf("%s has the URL %s, which this test must not reach; use a host below example.com", where, url)
		return ""
	})
}

// database returns a real URL for a page's. The database "coracle" holds a store, and any other is empty.
func (d *docTerminal) database(where, url string) string {
	name, _, _ := strings.Cut(filepath.Base(url), "?")
	if d.databases[name] == "" {
		server, err := shared.database()
		if errors.Is(err, testbed.ErrNoPostgres) {
			d.t.Skip(err)
		}
		d.databases[name] = must(must(server, err)(d.t).NewDatabase(d.t.Context()))(d.t)
		if name == "coracle" {
			d.run(where, "coracle store copy "+quickstartFolder+" "+d.databases[name], docCommand{})
		}
	}
	return d.databases[name]
}

// serve starts a server on a free loopback port, in place of any that runs in the same data folder.
func (d *docTerminal) serve(where, script string) {
	folder := quickstartFolder
	if match := regexp.MustCompile(`--data-dir (\S+)`).FindStringSubmatch(script); match != nil {
		folder = filepath.Clean(match[1])
	}
	if stop, running := d.servers[folder]; running {
		stop()
	}
	// Of two --listen flags, the later one holds.
	script = strings.TrimSuffix(script, "&") + " --listen 127.0.0.1:0"
	d.servers[folder] = d.startUntilOutput(where, script, "Coracle is ready")
}

// startUntilOutput starts a command that runs until it is interrupted, and waits until it has printed a text.
func (d *docTerminal) startUntilOutput(where, script, text string) (stop func()) {
	log := must(os.CreateTemp(d.dir, "*.log"))(d.t)
	output := func() string { return string(must(os.ReadFile(log.Name()))(d.t)) }
	ctx, interrupt := context.WithCancel(d.t.Context())
	process := d.bash(ctx, "exec "+script)
	process.Stdout, process.Stderr = log, log
	check(d.t, errors.Join(process.Start(), log.Close()))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = process.Wait() // ProcessState has the outcome
	}()
	stop = func() {
		interrupt()
		<-ended
	}
	d.t.Cleanup(stop)
	eventually(d.t, where+" has printed "+text, func() bool {
		select {
		case <-ended:
			return true
		default:
			return strings.Contains(output(), text)
		}
	})
	if printed := output(); !strings.Contains(printed, text) || strings.Contains("\n"+printed, "\ncoracle: ") {
		d.t.Fatalf("%s: %s\nfailed:\n%s", where, script, printed)
	}
	return stop
}

// run runs a command to its end, answers its questions with yes, and checks its exit status and any output that the
// page shows. It repeats a command whose output differs, as that may depend on work in the background.
func (d *docTerminal) run(where, script string, command docCommand) {
	wantedStatus := 0
	if strings.Contains(command.comment, "exits with 1") {
		wantedStatus = 1
	}
	saved := filepath.Join(d.dir, "environment")
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(d.t.Context(), 3*patience)
		process := d.bash(ctx, "trap 'env -0 >"+saved+"' EXIT\n"+script)
		process.Stdin = strings.NewReader("y\n")
		output, err := process.CombinedOutput()
		cancel()
		if process.ProcessState.ExitCode() != wantedStatus {
			d.t.Fatalf("%s: %s\ndid not exit with %d: %v\n%s", where, script, wantedStatus, err, output)
		}
		if len(command.output) == 0 || outputShape(string(output)) == outputShape(strings.Join(command.output, "\n")) {
			break
		}
		if time.Now().After(deadline) {
			d.t.Fatalf("%s: %s\nprinted something else than the page shows:\n%s", where, script, output)
		}
	}
	d.environment = strings.Split(strings.TrimSuffix(string(must(os.ReadFile(saved))(d.t)), "\x00"), "\x00")
}

// outputShape masks what differs between runs: times, ages, revisions, and the widths of columns.
func outputShape(output string) string {
	varying := regexp.MustCompile(`(?m)\d{4}-\d\d-\d\dT\S+Z|\b(\d+[smh])+$|^\d+  |revision \d+`)
	return strings.Join(strings.Fields(varying.ReplaceAllString(output, " N ")), " ")
}

// bash prepares a script whose variables are all exported, and which stops at its first failure.
func (d *docTerminal) bash(ctx context.Context, script string) *exec.Cmd {
	process := exec.CommandContext(ctx, "bash", "-aeu", "-o", "pipefail", "-c", script)
	process.Dir, process.Env = d.dir, d.environment
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGTERM) }
	process.WaitDelay = patience
	return process
}

package test

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/coracle/coracle/internal/testbed/copier"
	"github.com/coracle/coracle/shake"
)

// copierArgument makes the test binary an operator with a planted bug.
const copierArgument = "hasty-copier"

func runCopier() error {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	fmt.Println("copying \x1b[31m<now>")
	return copier.Copier{Hasty: true}.Run(context.Background(), config)
}

func shakeSamples(t *testing.T) string { return must(filepath.Abs("../shake/testdata/samples"))(t) }

func TestShakeReportsAndReplaysAFinding(t *testing.T) {
	t.Parallel()
	shakeCopier := func(flags ...string) (string, int) {
		args := append([]string{"shake", "--steps", shakeSamples(t), "--patience", "6s"}, flags...)
		command := exec.CommandContext(t.Context(), must(shared.binary())(t), append(args, "--", must(os.Executable())(t), copierArgument)...)
		command.Stderr = t.Output()
		output, _ := command.Output()
		return string(output), command.ProcessState.ExitCode()
	}
	junitFile := filepath.Join(t.TempDir(), "junit.xml")
	output, status := shakeCopier("--faults", "kill", "--max-faults", "2", "-o", "json", "--junit", junitFile)
	var report shake.Report
	check(t, json.Unmarshal([]byte(output), &report))
	if status != 1 || len(report.Findings) != 1 || report.Tried != 2 {
		t.Fatalf("status %d: %s", status, output)
	}
	var junit struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Skipped  int `xml:"skipped,attr"`
	}
	check(t, xml.Unmarshal(must(os.ReadFile(junitFile))(t), &junit))
	if junit.Tests != report.Possible || junit.Failures != 1 || junit.Skipped != report.Possible-2 {
		t.Errorf("the JUnit report counts %+v", junit)
	}

	id := report.Findings[0].Fault.ID
	pageFile := filepath.Join(t.TempDir(), "report.html")
	output, status = shakeCopier("--replay", id, "--html", pageFile)
	for _, want := range []string{"notes-second is missing", ">Undisturbed<", "--replay " + id, "&lt;now&gt;"} {
		contains(t, string(must(os.ReadFile(pageFile))(t)), want)
	}
	for _, want := range []string{"notes-second is missing", "> create configmaps default/notes-first", "copying", "--replay " + id, "Tried 1 of 1"} {
		if status != 1 || !strings.Contains(output, want) || strings.Contains(output, "\x1b") {
			t.Errorf("want status 1 and %q, with no escape code; got %d: %s", want, status, output)
		}
	}
}

func TestShakeThatCannotBeDoneExitsWith2(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"name the operator's command": {},
		"unknown flag":                {"--flood"},
		"no output format":            {"-o", "yaml", "--", "true"},
		"cannot run the operator":     {"--", "./absent"},
		"the flag is wrong":           {"--", "sh", "-c", "echo the flag is $0; exit 1", "wrong"},
	} {
		output, status := coracleCommand(t, "", append([]string{"shake", "--steps", shakeSamples(t)}, args...)...)
		if status != 2 || !strings.Contains(output, want) || strings.Contains(output, "0 findings") {
			t.Errorf("want status 2 and %q, got %d: %s", want, status, output)
		}
	}
}

func TestShakeLeavesNoProcessBehind(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			// The operator and its child hold a FIFO open, whose reader gets to the end only once both have died.
			fifo, scratch := filepath.Join(t.TempDir(), "fifo"), t.TempDir()
			check(t, syscall.Mkfifo(fifo, 0o600))
			const operator = `trap '' INT TERM; exec 3>"$0"; sleep 600 & echo >&3; wait`
			command := exec.CommandContext(t.Context(), must(shared.binary())(t), "shake", "--steps", shakeSamples(t), "--", "sh", "-c", operator, fifo)
			command.Env = append(os.Environ(), "TMPDIR="+scratch)
			check(t, command.Start())
			alive := must(os.Open(fifo))(t)
			defer func() { check(t, alive.Close()) }()
			must(alive.Read(make([]byte, 1)))(t)

			check(t, command.Process.Signal(signal))
			ended := command.Wait()
			check(t, alive.SetReadDeadline(time.Now().Add(patience)))
			must(io.ReadAll(alive))(t)
			if left := must(os.ReadDir(scratch))(t); signal != syscall.SIGKILL && (len(left) > 0 || command.ProcessState.ExitCode() != 2) {
				t.Errorf("the shake ended with %v, and left the files %v", ended, left)
			}
		})
	}
}

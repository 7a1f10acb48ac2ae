package test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/coracle/coracle/internal/testbed"
)

// command returns a client program that is pointed at the server, and at no files of whoever runs the test.
func (c *client) command(program string, args ...string) *exec.Cmd {
	c.t.Helper()
	command := exec.CommandContext(c.t.Context(), tool(c.t, program), args...)
	home := shared.dir + "/home/" + c.id
	check(c.t, os.MkdirAll(home, 0o700))
	// Without the file, a client would turn to its default address, where another server may listen.
	if _, err := os.Stat(c.kubeconfig); err != nil {
		c.t.Fatalf("the server has no kubeconfig for %s; give it a DataDir: %v", program, err)
	}
	command.Env = []string{"KUBECONFIG=" + c.kubeconfig, "HOME=" + home, "PATH=" + os.Getenv("PATH")}
	return command
}

// run runs a client program, and returns all that it printed.
func (c *client) run(stdin, program string, args ...string) (string, error) {
	c.t.Helper()
	command := c.command(program, args...)
	command.Stdin = bytes.NewReader([]byte(stdin))
	output, err := command.CombinedOutput()
	return string(output), err
}

// kubectl runs a command that must succeed.
func (c *client) kubectl(args ...string) string {
	c.t.Helper()
	output, err := c.run("", "kubectl", args...)
	if err != nil {
		c.t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return output
}

// coracleCommand runs the binary to its end, and returns what it printed and its exit status.
func coracleCommand(t *testing.T, stdin string, args ...string) (string, int) {
	t.Helper()
	binary := must(shared.binary())(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, binary, args...)
	command.Stdin, command.Dir = strings.NewReader(stdin), t.TempDir()
	output, _ := command.CombinedOutput()
	return string(output), command.ProcessState.ExitCode()
}

// coracle runs a command of the binary against the client's server, and returns what it printed and its exit status.
func (c *client) coracle(stdin string, args ...string) (string, int) {
	c.t.Helper()
	return coracleCommand(c.t, stdin, append(args, "--kubeconfig", c.kubeconfig)...)
}

func (c *client) mustCoracle(args ...string) string {
	c.t.Helper()
	output, status := c.coracle("", args...)
	if status != 0 {
		c.t.Fatalf("coracle %s: status %d\n%s", strings.Join(args, " "), status, output)
	}
	return output
}

// pathWithKubectl returns a PATH on which other programs find the tests' kubectl.
func pathWithKubectl(t *testing.T) string {
	return filepath.Dir(tool(t, "kubectl")) + string(os.PathListSeparator) + os.Getenv("PATH")
}

// showBoatsInK9s runs a command that starts k9s on the quick start's boats, and waits until its terminal lists them.
// It returns that terminal. The command runs until the test ends.
func showBoatsInK9s(t *testing.T, command *exec.Cmd) *os.File {
	t.Helper()
	dir := t.TempDir()
	// Without this setting, k9s asks the internet for its latest release.
	check(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte("k9s: {skipLatestRevCheck: true}\n"), 0o600))
	command.Env = append(command.Env, "TERM=xterm", "USER=test", "K9S_CONFIG_DIR="+dir, "K9S_LOGS_DIR="+dir)
	terminal := must(pty.StartWithSize(command, &pty.Winsize{Rows: 40, Cols: 160}))(t)
	var screen testbed.Log
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = io.Copy(&screen, terminal) })
	t.Cleanup(func() {
		_, _ = command.Wait(), terminal.Close()
		reading.Wait()
	})
	eventually(t, "k9s lists the boats", func() bool {
		shown := screen.String()
		return strings.Contains(shown, "severn") && strings.Contains(shown, "willow")
	})
	return terminal
}

func TestNoProgramInheritsTheDevelopersCluster(t *testing.T) {
	inherited := []string{"USE_EXISTING_CLUSTER", "TEST_ASSET_ETCD", "HELM_KUBEAPISERVER", "KUBERNETES_SERVICE_HOST"}
	for _, name := range inherited {
		t.Setenv(name, "set")
	}
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "missing"))
	check(t, testbed.Isolate())
	for _, name := range inherited {
		equal(t, name, os.Getenv(name), "")
	}
	_, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	contains(t, fmt.Sprint(err), "error loading config file")
}

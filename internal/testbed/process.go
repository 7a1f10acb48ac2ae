// Package testbed runs servers as processes on loopback, for the tests and the
// benchmarks: Coracle's binary, and kube-apiserver on etcd.
package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Server is one or more processes that serve the Kubernetes API.
type Server struct {
	Config     *rest.Config
	Kubeconfig string
	Processes  []*Process
}

// Kill ends the processes at once, and waits for them.
func (s *Server) Kill() {
	for _, process := range slices.Backward(s.Processes) {
		_ = process.Process.Kill() // it may have ended by itself
		<-process.Exited
	}
}

// Process is a running program.
type Process struct {
	*exec.Cmd
	// Log is the file that gets its output.
	Log    string
	Exited chan struct{}
}

func (s *Server) start(dir, program string, args ...string) (*Process, error) {
	process, err := startProcess(dir, exec.Command(program, args...))
	if err == nil {
		s.Processes = append(s.Processes, process)
	}
	return process, err
}

// startProcess sends a command's output to a file in dir.
func startProcess(dir string, command *exec.Cmd) (*Process, error) {
	log, err := os.CreateTemp(dir, filepath.Base(command.Path)+"-*.log")
	if err != nil {
		return nil, err
	}
	process := &Process{Cmd: command, Log: log.Name(), Exited: make(chan struct{})}
	process.Stdout, process.Stderr = log, log
	if err := errors.Join(process.Start(), log.Close()); err != nil {
		return nil, err
	}
	go func() {
		defer close(process.Exited)
		_ = process.Wait() // ProcessState has the outcome
	}()
	return process, nil
}

// Output returns what the process has printed.
func (p *Process) Output() string {
	data, _ := os.ReadFile(p.Log)
	return string(data)
}

// await asks until ready says yes, as a process gives no other sign.
func (p *Process) await(ctx context.Context, every time.Duration, ready func() bool) error {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for !ready() {
		select {
		case <-ticker.C:
		case <-p.Exited:
			output := p.Output()
			return fmt.Errorf("%s ended (%v): %s", p.Path, p.ProcessState, output[max(0, len(output)-4000):])
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", p.Path, ctx.Err())
		}
	}
	return nil
}

// awaitReady waits for /readyz.
func (s *Server) awaitReady(ctx context.Context, p *Process, every time.Duration) error {
	return p.await(ctx, every, func() bool {
		config, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig)
		if err != nil {
			return false
		}
		// kube-apiserver may be writing its certificate. Given the file's name, client-go would keep what it
		// first read there for five minutes.
		if rest.LoadTLSFiles(config) != nil || (config.CAFile != "" && len(config.CAData) == 0) {
			return false
		}
		config.CAFile, config.QPS = "", -1
		s.Config = config
		client, err := rest.HTTPClientFor(config)
		return err == nil && answers(ctx, client, config.Host+"/readyz")
	})
}

// StartCoracle runs "coracle serve" on a free port, with its data in dir, and waits until it is ready.
func StartCoracle(ctx context.Context, binary, dir string, flags ...string) (*Server, error) {
	data := filepath.Join(dir, "data")
	s := &Server{Kubeconfig: filepath.Join(data, "kubeconfig")}
	_ = os.Remove(s.Kubeconfig) // that of an earlier run names another port
	process, err := s.start(dir, binary, append([]string{"serve", "--data-dir", data, "--listen", "127.0.0.1:0"}, flags...)...)
	if err == nil {
		err = s.awaitReady(ctx, process, time.Millisecond)
	}
	if err != nil {
		s.Kill()
		return nil, err
	}
	return s, nil
}

// Build compiles the coracle command into dir, as make build does.
func Build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "coracle")
	output, err := exec.CommandContext(ctx, "go", "build", "-tags", "kustomize_disable_go_plugin_support",
		"-o", binary, "github.com/coracle/coracle/cmd/coracle").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build coracle: %w: %s", err, output)
	}
	return binary, nil
}

// FreeAddresses returns loopback addresses that nothing listens on.
func FreeAddresses(count int) ([]string, error) {
	addresses := make([]string, count)
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }() // only at the end, so that all differ
		addresses[i] = listener.Addr().String()
	}
	return addresses, nil
}

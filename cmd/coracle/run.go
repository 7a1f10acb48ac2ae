package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/coracle/coracle"
)

func runCommand() *cobra.Command {
	options := &serverOptions{config: coracle.Config{Store: coracle.Memory}}
	var tracePath string
	command := &cobra.Command{
		Use:                   "run [--apply PATH]... [FLAG]... -- COMMAND [ARG]...",
		Short:                 "Run a command against a throwaway server",
		DisableFlagsInUseLine: true,
		Long: "Run a command with KUBECONFIG set to a server of its own, which ends with it. " +
			"Signals and the exit status are passed on.",
		Example: "  coracle run --apply config/crd -- pytest\n" +
			"  coracle run --apply examples/quickstart -- kubectl get boats",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the command to run: coracle run -- COMMAND")
			}
			return run(command, options, tracePath, args)
		},
	}
	command.Flags().SetInterspersed(false)
	command.Flags().StringVar(&options.config.Listen, "listen", "127.0.0.1:0", "the `address` to serve on; port 0 picks a free one")
	command.Flags().StringVar(&tracePath, "trace", "", "write every request into this `file`, for coracle trace rbac")
	options.add(command)
	command.SetUsageFunc(serverUsage)
	return command
}

func run(command *cobra.Command, options *serverOptions, tracePath string, args []string) (err error) {
	config := &options.config
	surviveBrokenPipes()
	// A signal that comes while the server starts waits here for the command.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, passedSignals()...)
	defer signal.Stop(signals)
	if config.DataDir, err = os.MkdirTemp("", "coracle-run-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(config.DataDir)) }()
	if tracePath != "" {
		file, failure := createTraceFile(tracePath)
		if failure != nil {
			return failure
		}
		defer func() { err = afterCommand(err, file.close()) }()
		config.Trace = file.add
	}
	_, stop, err := options.start(command.Context(), command)
	if err != nil {
		return err
	}
	defer func() { err = afterCommand(err, stop()) }()

	return runChild(command, args, append(os.Environ(), "KUBECONFIG="+filepath.Join(config.DataDir, "kubeconfig")), signals)
}

// runChild runs a program to its end, and passes on the signals and its exit status.
func runChild(command *cobra.Command, args, environment []string, signals <-chan os.Signal) error {
	child := exec.Command(args[0], args[1:]...)
	child.Stdin, child.Stdout, child.Stderr = command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()
	child.Env = environment
	if err := child.Start(); err != nil {
		// The statuses are a shell's.
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return &exitError{status: 127, cause: err}
		}
		return &exitError{status: 126, cause: err}
	}
	return await(child, signals)
}

// afterCommand adds a failure of our own to the command's outcome. Its exit status stays, and the failure is still printed.
func afterCommand(outcome, failure error) error {
	exit, exited := errors.AsType[*exitError](outcome)
	if exited && failure != nil {
		return &exitError{status: exit.status, cause: errors.Join(exit.cause, failure)}
	}
	return errors.Join(outcome, failure)
}

func await(child *exec.Cmd, signals <-chan os.Signal) error {
	ended := make(chan error)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case received := <-signals:
			// A terminal has sent these to the command too, and many take a second one as an order to stop at once.
			typed := received == os.Interrupt || received == syscall.SIGQUIT
			if !typed || !term.IsTerminal(int(os.Stdin.Fd())) {
				_ = child.Process.Signal(received) // it may just have ended
			}
		case err := <-ended:
			if child.ProcessState == nil || child.ProcessState.Success() {
				return err
			}
			if status, known := child.ProcessState.Sys().(syscall.WaitStatus); known && status.Signaled() {
				return &exitError{status: 128 + int(status.Signal())}
			}
			return &exitError{status: child.ProcessState.ExitCode()}
		}
	}
}

package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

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
	return awaitChild(child, signals)
}

// awaitChild waits for a program to end, and meanwhile passes the signals on to it.
func awaitChild(child *exec.Cmd, signals <-chan os.Signal) error {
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

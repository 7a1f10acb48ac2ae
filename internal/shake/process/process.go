// Package process runs a program so that neither it nor its children outlive the call, or the caller's process.
package process

import (
	"context"
	"errors"
	"os/exec"
	"time"
)

// outputDelay bounds the wait for a process that has left the group and keeps the program's output open.
const outputDelay = 2 * time.Second

// StartError means that the program could not be run at all.
type StartError struct{ error }

func (e StartError) Unwrap() error { return e.error }

// Run runs a command in a process group of its own, until it exits or the context ends. It then
// kills the whole group, and returns how the command ended.
func Run(ctx context.Context, command *exec.Cmd) error {
	command.WaitDelay = outputDelay
	g, err := startGroup(command)
	if err != nil {
		return StartError{err}
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	select {
	case err = <-ended:
		g.kill()
	case <-ctx.Done():
		g.kill()
		// A program that has made itself the leader of a new group is no longer in this one.
		_ = command.Process.Kill()
		err = <-ended
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

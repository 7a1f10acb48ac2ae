//go:build unix

package process

import (
	"fmt"
	"os/exec"
	"syscall"
)

// group is a process group whose leader is a guard: a shell that waits on a pipe from this process, and kills
// the group when that closes. So the group ends even if this process is killed, and its id is not reused early.
type group struct{ guard *exec.Cmd }

func startGroup(command *exec.Cmd) (group, error) {
	guard := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read line; kill -s KILL 0")
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil {
		return group{}, err
	}
	if err := guard.Start(); err != nil {
		return group{}, fmt.Errorf("a shell is needed to guard the operator's process group: %w", err)
	}
	g := group{guard}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	if err := command.Start(); err != nil {
		g.kill()
		return group{}, err
	}
	return g, nil
}

func (g group) kill() {
	// The guard has not been waited for, so the group exists. Its status can only be that it was killed.
	_ = syscall.Kill(-g.guard.Process.Pid, syscall.SIGKILL)
	_ = g.guard.Wait()
}

//go:build !unix

package process

import "os/exec"

// group stands for the program alone, on a system without process groups.
type group struct{}

func startGroup(command *exec.Cmd) (group, error) { return group{}, command.Start() }

func (group) kill() {}

package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// FillDisk makes a process's writes to files fail, as a full disk would, or lets them work again.
// It needs Linux's prlimit, and no privilege.
func (p *Process) FillDisk(ctx context.Context, full bool) error {
	return p.limitFiles(ctx, p.Process.Pid, full)
}

// FillDisk does the same to all the server's processes, until it is stopped.
func (p *Postgres) FillDisk(ctx context.Context) error {
	var children []int
	if err := p.Exec(ctx, p.url("postgres"), `SELECT array_agg(pid) FROM pg_stat_activity`, &children); err != nil {
		return err
	}
	err := p.process.FillDisk(ctx, true)
	for _, pid := range children {
		_ = p.process.limitFiles(ctx, pid, true) // it may have ended
	}
	return err
}

// limitFiles acts on a process of the same user as p.
func (p *Process) limitFiles(ctx context.Context, pid int, full bool) error {
	size := "unlimited"
	if full {
		size = "1"
	}
	command := exec.CommandContext(ctx, "prlimit", "--pid", strconv.Itoa(pid), "--fsize="+size+":")
	command.SysProcAttr = p.SysProcAttr
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("prlimit: %w: %s", err, output)
	}
	return nil
}

// MountVolume mounts a new tmpfs of so many bytes on a folder. That needs Linux, and the right to mount.
func MountVolume(ctx context.Context, dir string, size int64) (unmount func() error, err error) {
	run := func(ctx context.Context, program string, args ...string) error {
		if output, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", program, err, output)
		}
		return nil
	}
	if err := run(ctx, "mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%d", size), "tmpfs", dir); err != nil {
		return nil, err
	}
	return func() error { return run(context.WithoutCancel(ctx), "umount", dir) }, nil
}

// LimitFileSize writes a script into dir that runs a program with a limit on the size of each file. It needs no privilege.
func LimitFileSize(dir, program string, size int64) (script string, err error) {
	if err := os.Symlink(program, filepath.Join(dir, "limited.program")); err != nil {
		return "", err
	}
	const block = 512 // the unit of ulimit -f in a POSIX shell
	script = filepath.Join(dir, "limited")
	text := fmt.Appendf(nil, "#!/bin/sh\nulimit -f %d && exec \"$0.program\" \"$@\"\n", size/block)
	return script, os.WriteFile(script, text, 0o700)
}

package testbed

import (
	"context"
	"fmt"
	"os/exec"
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

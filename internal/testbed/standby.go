package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// StartStandby runs a copy of the server, with the same settings, that follows it by streaming replication.
func (p *Postgres) StartStandby(ctx context.Context) (*Postgres, error) {
	standby := &Postgres{binaries: p.binaries, settings: p.settings}
	err := standby.create(ctx, func(ctx context.Context) error { return standby.copyFrom(ctx, p) })
	if err != nil {
		return nil, err
	}
	return standby, nil
}

// Follow discards the server's data, and starts it at the same address as a standby of another.
func (p *Postgres) Follow(ctx context.Context, primary *Postgres) error {
	p.Stop()
	if err := os.RemoveAll(filepath.Join(p.dir, "data")); err != nil {
		return err
	}
	if err := p.copyFrom(ctx, primary); err != nil {
		return err
	}
	return p.Start(ctx)
}

func (p *Postgres) copyFrom(ctx context.Context, primary *Postgres) error {
	return p.run(ctx, "pg_basebackup",
		"-D", "data", "-d", primary.url("postgres"), "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
}

// RequireStandby makes commits wait for a standby, or no longer. It returns once that is in force.
func (p *Postgres) RequireStandby(ctx context.Context, required bool) error {
	names, inForce := "", `SELECT current_setting('synchronous_standby_names') = ''`
	if required {
		names = "*"
		inForce = `SELECT EXISTS (SELECT FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming')`
	}
	for _, statement := range []string{
		fmt.Sprintf(`ALTER SYSTEM SET synchronous_standby_names = '%s'`, names), `SELECT pg_reload_conf()`,
	} {
		if err := p.Exec(ctx, p.url("postgres"), statement); err != nil {
			return err
		}
	}
	if err := p.Await(ctx, inForce); err != nil {
		return err
	}
	// Sessions learn whether to wait from the checkpointer, which has read the new setting by the end of a checkpoint.
	return p.Exec(ctx, p.url("postgres"), `CHECKPOINT`)
}

// Await waits until a query in the database "postgres" selects true.
func (p *Postgres) Await(ctx context.Context, condition string) error {
	return p.process.await(ctx, 20*time.Millisecond, func() bool {
		var holds bool
		return p.Exec(ctx, p.url("postgres"), condition, &holds) == nil && holds
	})
}

// Promote makes a standby a primary that waits for no standby of its own.
func (p *Postgres) Promote(ctx context.Context) error {
	if err := p.run(ctx, "pg_ctl", "promote", "-D", "data"); err != nil {
		return err
	}
	return p.RequireStandby(ctx, false)
}

// Freeze stops all the server's processes. Its connections stay open, and new ones are accepted but get no answer.
func (p *Postgres) Freeze(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	// The postmaster goes first, so that it starts no process which the list would miss.
	p.frozen = []int{p.process.Process.Pid}
	p.signalFrozen(syscall.SIGSTOP)
	var children []int
	err = conn.QueryRow(ctx, `SELECT array_agg(pid) FROM pg_stat_activity`).Scan(&children)
	p.frozen = append(p.frozen, children...)
	p.signalFrozen(syscall.SIGSTOP)
	return errors.Join(err, conn.Close(ctx))
}

// Thaw lets a frozen server go on.
func (p *Postgres) Thaw() {
	p.signalFrozen(syscall.SIGCONT)
	p.frozen = nil
}

// Kill ends all the server's processes at once, with no word to its clients.
func (p *Postgres) Kill(ctx context.Context) error {
	if err := p.Freeze(ctx); err != nil {
		return err
	}
	p.signalFrozen(syscall.SIGKILL)
	p.frozen = nil
	<-p.process.Exited
	return nil
}

func (p *Postgres) signalFrozen(signal syscall.Signal) {
	for _, pid := range p.frozen {
		_ = syscall.Kill(pid, signal) // it may have ended by itself
	}
}

// Recover starts a server that was killed. PostgreSQL refuses to start until the last old process is gone.
func (p *Postgres) Recover(ctx context.Context) error {
	const attempts = 50
	var err error
	for range attempts {
		err = p.Start(ctx)
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return err
}

package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// ErrNoPgBouncer means that PgBouncer is not installed.
var ErrNoPgBouncer = errors.New("PgBouncer is not installed: pgbouncer is neither in /usr/sbin nor on the PATH")

// PgBouncer is a connection pooler on loopback, in front of one server. It knows only the role "coracle".
type PgBouncer struct {
	address string
	server  *Postgres
	process *Process
}

// StartPgBouncer runs a pooler with the given name=value settings. It must be closed before the server is.
func (p *Postgres) StartPgBouncer(ctx context.Context, settings ...string) (*PgBouncer, error) {
	binary, err := exec.LookPath("pgbouncer")
	if err != nil {
		binary, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil {
		return nil, ErrNoPgBouncer
	}
	b := &PgBouncer{server: p}
	b.address, err = lastingAddress()
	if err != nil {
		return nil, err
	}
	file, err := b.writeSettings(settings)
	if err != nil {
		return nil, err
	}
	b.process, err = startProcess(p.dir, p.prepare(exec.Command(binary, file)))
	if err != nil {
		return nil, err
	}
	ready := func() bool { return p.Exec(ctx, b.URL(p.url("postgres")), "SELECT") == nil }
	err = b.process.await(ctx, 10*time.Millisecond, ready)
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *PgBouncer) writeSettings(settings []string) (string, error) {
	users, err := b.server.WriteFile("pgbouncer-users", fmt.Appendf(nil, "\"coracle\" %q\n", PostgresPassword))
	if err != nil {
		return "", err
	}
	host, port, _ := net.SplitHostPort(b.address)
	_, serverPort, _ := net.SplitHostPort(b.server.Address)
	lines := append([]string{
		"[databases]", fmt.Sprintf("* = host=%s port=%s", host, serverPort),
		"[pgbouncer]", "listen_addr=" + host, "listen_port=" + port, "unix_socket_dir=",
		"auth_type=scram-sha-256", "auth_file=" + users,
	}, settings...)
	return b.server.WriteFile("pgbouncer-"+port+".ini", []byte(strings.Join(lines, "\n")+"\n"))
}

// Reload replaces the settings of the running pooler.
func (b *PgBouncer) Reload(settings ...string) error {
	if _, err := b.writeSettings(settings); err != nil {
		return err
	}
	return b.process.Process.Signal(syscall.SIGHUP)
}

// URL returns a database's URL by way of the pooler.
func (b *PgBouncer) URL(direct string) string {
	return strings.Replace(direct, b.server.Address, b.address, 1)
}

// Close ends the pooler.
func (b *PgBouncer) Close() {
	_ = b.process.Process.Kill() // it may have ended by itself
	<-b.process.Exited
}

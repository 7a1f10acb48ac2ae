package testbed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// ErrNoPostgres means that PostgreSQL's server is not installed.
var ErrNoPostgres = errors.New("PostgreSQL is not installed: initdb is neither in /usr/lib/postgresql nor on the PATH")

// Postgres is a PostgreSQL server on loopback, with a temporary folder of its own.
type Postgres struct {
	// Address is its host and port.
	Address string

	dir, binaries string
	settings      []string
	account       *syscall.Credential
	process       *Process
	databases     atomic.Int64
	// frozen holds the processes that Freeze has stopped.
	frozen []int
}

// PostgresPassword is that of the user in every URL, for tests that it is never shown.
const PostgresPassword = "pa55-w0rd"

// StartPostgres runs a server with the given name=value settings. Its programs
// come from the folder that CORACLE_POSTGRES names, or else from the system.
func StartPostgres(ctx context.Context, settings ...string) (*Postgres, error) {
	binaries, err := postgresBinaries()
	if err != nil {
		return nil, err
	}
	p := &Postgres{binaries: binaries, settings: settings}
	if err := p.create(ctx, p.initialize); err != nil {
		return nil, err
	}
	return p, nil
}

func postgresBinaries() (string, error) {
	if named := os.Getenv("CORACLE_POSTGRES"); named != "" {
		return named, nil
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = slices.Insert(found, 0, onPath)
	}
	if len(found) == 0 {
		return "", ErrNoPostgres
	}
	return filepath.Dir(found[len(found)-1]), nil
}

// create gives the server a folder and an address, has fill make its data, and starts it.
func (p *Postgres) create(ctx context.Context, fill func(context.Context) error) (err error) {
	p.dir, err = os.MkdirTemp("", "coracle-postgres-")
	if err != nil {
		return err
	}
	if os.Getuid() == 0 {
		const nobody = 65534 // PostgreSQL refuses to run as root
		p.account = &syscall.Credential{Uid: nobody, Gid: nobody}
		err = os.Chown(p.dir, nobody, nobody)
	}
	if err == nil {
		err = fill(ctx)
	}
	if err == nil {
		p.Address, err = lastingAddress()
	}
	if err == nil {
		err = p.Start(ctx)
	}
	if err != nil {
		return errors.Join(err, p.Close())
	}
	return nil
}

// lastingAddress returns a free one below the ports that the system hands out, so that no connection takes it while the server is down.
func lastingAddress() (address string, err error) {
	const lowest, firstHandedOut = 20000, 32768
	for range 100 {
		var listener net.Listener
		address = fmt.Sprint("127.0.0.1:", lowest+rand.IntN(firstHandedOut-lowest))
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}

func (p *Postgres) initialize(ctx context.Context) error {
	password, err := p.WriteFile("password", []byte(PostgresPassword))
	if err != nil {
		return err
	}
	return p.run(ctx, "initdb",
		"-D", "data", "-U", "coracle", "--pwfile", password, "-A", "scram-sha-256", "-E", "UTF8", "--locale", "C", "--no-sync")
}

// WriteFile puts a file that only the server's account can read into its folder, and returns the path.
func (p *Postgres) WriteFile(name string, data []byte) (string, error) {
	path := filepath.Join(p.dir, name)
	err := os.WriteFile(path, data, 0o600)
	if err == nil && p.account != nil {
		err = os.Chown(path, int(p.account.Uid), int(p.account.Gid))
	}
	return path, err
}

// run runs one of PostgreSQL's programs to its end.
func (p *Postgres) run(ctx context.Context, program string, args ...string) error {
	output, err := p.prepare(exec.CommandContext(ctx, filepath.Join(p.binaries, program), args...)).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return nil
}

func (p *Postgres) prepare(command *exec.Cmd) *exec.Cmd {
	command.Dir, command.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.account}
	return command
}

// Start runs the server again after Stop, on the same port.
func (p *Postgres) Start(ctx context.Context) (err error) {
	host, port, _ := net.SplitHostPort(p.Address)
	args := []string{"-D", "data", "-h", host, "-p", port, "-k", "", "-c", "max_connections=300"}
	for _, setting := range p.settings {
		args = append(args, "-c", setting)
	}
	if p.process, err = startProcess(p.dir, p.prepare(exec.Command(filepath.Join(p.binaries, "postgres"), args...))); err != nil {
		return err
	}
	return p.process.await(ctx, 10*time.Millisecond, func() bool { return p.Exec(ctx, p.url("postgres"), "SELECT") == nil })
}

// Stop ends the server at once, as a crash would: it recovers from its log at the next Start.
func (p *Postgres) Stop() {
	p.Thaw()
	if p.process != nil {
		_ = p.process.Process.Signal(syscall.SIGQUIT) // it may have ended by itself
		<-p.process.Exited
	}
}

// Process returns the postmaster, whose children are the server's other processes.
func (p *Postgres) Process() *Process { return p.process }

// Close stops the server, and removes its folder.
func (p *Postgres) Close() error {
	p.Stop()
	return os.RemoveAll(p.dir)
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://coracle:%s@%s/%s?sslmode=disable", PostgresPassword, p.Address, database)
}

// NewDatabase returns the URL of an empty database.
func (p *Postgres) NewDatabase(ctx context.Context) (string, error) {
	name := fmt.Sprint("db", p.databases.Add(1))
	return p.url(name), p.Exec(ctx, p.url("postgres"), "CREATE DATABASE "+name)
}

// Exec runs a statement in the database at a URL, and scans its one row if there are targets.
func (p *Postgres) Exec(ctx context.Context, url, sql string, targets ...any) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	if len(targets) > 0 {
		err = conn.QueryRow(ctx, sql).Scan(targets...)
	} else {
		_, err = conn.Exec(ctx, sql)
	}
	return errors.Join(err, conn.Close(ctx))
}

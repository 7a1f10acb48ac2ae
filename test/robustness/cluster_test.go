package robustness

import (
	"context"
	"crypto/tls"
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"k8s.io/client-go/rest"
	_ "modernc.org/sqlite"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/testbed"
)

// cluster is the servers of one store.
type cluster struct {
	t        *testing.T
	kind     storeKind
	replicas []*replica
	// database is PostgreSQL's primary. standby is nil unless the kind is replicated.
	database, standby *testbed.Postgres
	// address is the store's, to "coracle store copy".
	address string
	// tables reaches the store behind the servers' backs. It is nil for memory.
	tables *sql.DB
	// encrypted is the resource that the servers encrypt, if any. keyFlags give a server the key, and codec has it too.
	encrypted string
	keyFlags  []string
	codec     store.Codec
}

// replica is one server, over all its restarts.
type replica struct {
	t         *testing.T
	name, dir string
	flags     []string
	// proxy carries its connections to PostgreSQL.
	proxy *testbed.Proxy

	server   *testbed.Server
	tls      *tls.Config
	endpoint atomic.Pointer[endpoint]
}

// startCluster starts servers whose compaction runs often, and soon has something to drop.
func startCluster(t *testing.T, kind storeKind, with setup) *cluster {
	c := &cluster{t: t, kind: kind}
	if with.encrypted != "" && kind != memory {
		c.encrypted, c.keyFlags = with.encrypted, c.makeKey(with.encrypted)
	}
	flags := slices.Concat([]string{"--history", "2s", "--watch-window", "1s"}, c.keyFlags, with.flags)
	switch kind {
	case memory:
		// Its log comes from a watch, which must not fall out of the window.
		c.add(nil, append(flags, "--store", "memory", "--watch-window", "5s"))
	case sqlite:
		c.add(nil, flags)
		c.address = c.replicas[0].file()
		c.openTables("sqlite", c.address+"?_pragma=busy_timeout(30000)")
	case postgres:
		c.address = c.startOnPostgres(flags)
		c.openTables("pgx", c.address)
	case replicated:
		c.address = c.startWithStandby(flags)
		c.openTables("pgx", c.address)
	}
	c.replicas[0].insist("POST", crdsPath, definition("Cell", ".value"))
	return c
}

func (c *cluster) openTables(driver, address string) {
	tables, err := sql.Open(driver, address)
	check(c.t, err)
	// An open connection would spare a restarted SQLite its recovery, and not outlive PostgreSQL's restart.
	tables.SetMaxIdleConns(0)
	c.t.Cleanup(func() { check(c.t, tables.Close()) })
	c.tables = tables
}

// startDatabase starts PostgreSQL, and returns the URL of an empty database.
func (c *cluster) startDatabase(settings ...string) (url string) {
	c.database = testbed.OwnPostgres(c.t, settings...)
	url, err := c.database.NewDatabase(c.t.Context())
	check(c.t, err)
	return url
}

func (c *cluster) startOnPostgres(flags []string) (url string) {
	// Without fsync, a commit still survives any crash of processes. With the other two settings, it does so only if the store insists.
	url = c.startDatabase("fsync=off", "synchronous_commit=off", "wal_writer_delay=10s")
	for i := range 3 {
		proxy, err := testbed.StartProxy(c.database.Address)
		check(c.t, err)
		c.t.Cleanup(proxy.Close)
		c.add(proxy, slices.Concat(flags, []string{"--store", fmt.Sprint(proxy.URL(url), "&application_name=replica", i)}))
	}
	return url
}

func (c *cluster) add(proxy *testbed.Proxy, flags []string) {
	p := &replica{t: c.t, name: fmt.Sprint("replica", len(c.replicas)), dir: c.t.TempDir(), proxy: proxy}
	p.flags = slices.Concat(flags, p.auditFlags())
	c.replicas = append(c.replicas, p)
	p.start()
}

func (c *cluster) exec(statement string) {
	c.t.Helper()
	_, err := c.tables.ExecContext(c.t.Context(), statement)
	check(c.t, err)
}

func (c *cluster) awaitReady() {
	c.t.Helper()
	for _, p := range c.replicas {
		eventually(c.t, p.name+" is ready", func() bool { return p.do("GET", "/readyz", "").code == http.StatusOK })
	}
}

// leader waits until a replica other than except has the lead.
func (c *cluster) leader(except *replica) *replica {
	c.t.Helper()
	if c.database == nil {
		return c.replicas[0]
	}
	found := -1
	eventually(c.t, "a replica takes the lead", func() bool {
		var name string
		err := c.tables.QueryRowContext(c.t.Context(), `
			SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
			WHERE locktype = 'advisory' AND granted AND objid = 'coracle_position'::regclass`).Scan(&name)
		found = slices.IndexFunc(c.replicas, func(p *replica) bool { return p.name == name && p != except })
		return err == nil && found >= 0
	})
	return c.replicas[found]
}

func (p *replica) file() string { return filepath.Join(p.dir, "data", "coracle.db") }

func (p *replica) start() {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	server, err := testbed.StartCoracle(ctx, *binary, p.dir, p.flags...)
	check(p.t, err)
	p.t.Cleanup(func() {
		server.Kill()
		output := server.Processes[0].Output()
		if strings.Contains(output, testbed.PostgresPassword) || strings.Contains(output, "panic") {
			p.t.Errorf("%s has logged the password, or a panic", p.name)
		}
		if p.t.Failed() {
			p.t.Logf("the end of the output of %s:\n%s", p.name, output[max(0, len(output)-2000):])
		}
	})
	p.server = server
	p.tls, err = rest.TLSConfigFor(server.Config)
	check(p.t, err)
	p.endpoint.Store(p.connect(nil))
}

func (p *replica) connect(settings *http.HTTP2Config) *endpoint {
	transport := &http.Transport{TLSClientConfig: p.tls.Clone(), ForceAttemptHTTP2: true, HTTP2: settings, MaxConnsPerHost: 1}
	p.t.Cleanup(transport.CloseIdleConnections)
	return &endpoint{p.server.Config.Host, transport}
}

func (p *replica) pause() (resume func()) {
	process := p.server.Processes[0].Process
	check(p.t, process.Signal(syscall.SIGSTOP))
	return func() { check(p.t, process.Signal(syscall.SIGCONT)) }
}

// do waits a good deal less than the minute after which a server gives up on any request.
func (p *replica) do(method, path, body string) answer {
	return p.endpoint.Load().do(p.t.Context(), patience/3, method, path, body)
}

// insist repeats a request until it succeeds, or finds that an earlier try has.
func (p *replica) insist(method, path, body string) (got answer) {
	p.t.Helper()
	repeated := map[string]int{"POST": http.StatusConflict, "DELETE": http.StatusNotFound}[method]
	if !within(patience, func() bool {
		got = p.do(method, path, body)
		return got.code/100 == 2 || (got.code != 0 && got.code == repeated)
	}) {
		p.t.Fatalf("%s %s on %s: %s", method, path, p.name, got)
	}
	return got
}

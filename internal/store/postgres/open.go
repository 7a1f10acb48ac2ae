// Package postgres is a store in a PostgreSQL database, which any number of servers can share.
package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/coracle/coracle/internal/store"
)

const (
	// format is the version of schema.sql.
	format = 1
	// oldestServer is the first version of PostgreSQL that can end an idle session.
	oldestServer = 14

	// A database that takes longer than answerTimeout to connect, or for a small query, counts as away.
	answerTimeout = 3 * time.Second
	// The database ends the session of a server that is silent for this long while it has the lock or the lead.
	silenceTimeout = 5 * time.Second
	// workTimeout bounds the queries that may carry megabytes, or wait for a silent server's lock.
	workTimeout = 15 * time.Second

	defaultConnections = 8
)

//go:embed schema.sql
var schema string

// Store implements store.Durable.
type Store struct {
	pool *pgxpool.Pool
	log  *slog.Logger
	// name says which database this is, without its password.
	name string
	// id tells this store from others in the database, for notifications and for the lead.
	id int64

	heard   atomic.Int64
	changed store.Signal
	// broken is set for good once the log has been seen to go backwards.
	broken       atomic.Pointer[error]
	brokenSignal chan struct{}
	landmark     atomic.Pointer[landmark]
	asks         chan chan positionAnswer
	lead         leadership

	stop    context.CancelFunc
	stopped <-chan struct{}
	running sync.WaitGroup
}

// IsURL reports whether a store's address is for this package.
func IsURL(address string) bool {
	return strings.HasPrefix(address, "postgres://") || strings.HasPrefix(address, "postgresql://")
}

// Open connects to a database, and creates the tables in its current schema if they are not there.
// The PG* variables give what the URL leaves out. No error shows a password.
func Open(ctx context.Context, url string, log *slog.Logger) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || hasStrayAt(url) {
		// The library's message quotes the URL, and can hide the password only in a well-formed one.
		return nil, errors.New("the PostgreSQL URL, or a PG* variable, is not valid; the form is postgres://user:password@host:port/database?sslmode=..., " +
			"with special characters percent-encoded, and any file that it names must be readable")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	connection := config.ConnConfig
	if connection.ConnectTimeout == 0 {
		connection.ConnectTimeout = answerTimeout
	}
	if connection.RuntimeParams["application_name"] == "" {
		connection.RuntimeParams["application_name"] = "coracle"
	}
	s := &Store{log: log, asks: make(chan chan positionAnswer), name: fmt.Sprintf("PostgreSQL database %q at %s:%d", connection.Database, connection.Host, connection.Port)}
	s.brokenSignal = make(chan struct{})
	config.AfterConnect = s.prepareSession
	if s.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	if err := pgx.BeginTxFunc(ctx, s.pool, readCommitted(), func(tx pgx.Tx) error { return s.install(ctx, tx) }); err != nil {
		s.pool.Close()
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.stopped, s.lead.wanted = ctx.Done(), make(chan chan (<-chan struct{}), 1)
	s.running.Go(func() { s.answerPositions(ctx) })
	s.running.Go(func() { s.listen(ctx, connection) })
	return s, nil
}

// hasStrayAt reports whether a password with an @ or a / in it may be read, and shown, as a host or a database.
func hasStrayAt(url string) bool {
	_, rest, _ := strings.Cut(url, "://")
	if end := strings.IndexAny(rest, "@/"); end >= 0 {
		rest = rest[end+1:]
	}
	place, _, _ := strings.Cut(rest, "?")
	return strings.Contains(place, "@")
}

// readCommitted gives each statement a snapshot of its own, and so one from after a lock that it waited for.
func readCommitted() pgx.TxOptions { return pgx.TxOptions{IsoLevel: pgx.ReadCommitted} }

// prepareSession overrides the settings that would cost durability or, through a plan made for an empty table, speed.
func (s *Store) prepareSession(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	var version int
	var standby bool
	err := conn.QueryRow(ctx, `
		SELECT current_setting('server_version_num')::int / 10000, pg_is_in_recovery(),
			set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false),
			set_config('idle_in_transaction_session_timeout', $1, false), set_config('default_transaction_isolation', 'read committed', false),
			set_config('enable_seqscan', 'off', false), set_config('plan_cache_mode', 'force_generic_plan', false), set_config('jit', 'off', false)`,
		fmt.Sprint(silenceTimeout.Milliseconds())).Scan(&version, &standby, nil, nil, nil, nil, nil, nil)
	switch {
	case err != nil:
		return err
	case version < oldestServer:
		return fmt.Errorf("it is PostgreSQL %d; %d or later is needed", version, oldestServer)
	case standby:
		return errors.New("it is a standby, whose reads may be stale; connect to the primary")
	}
	return s.recognize(ctx, conn)
}

// install creates the tables, once however many servers start together, and checks their format.
func (s *Store) install(ctx context.Context, tx pgx.Tx) error {
	const installLock = 0x4352434c // "CRCL"
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1, 0)`, installLock); err != nil {
		return err
	}
	var installed bool
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE tablename = 'coracle_position' AND schemaname = ANY (current_schemas(false)))`).Scan(&installed)
	if err == nil && !installed {
		_, err = tx.Exec(ctx, schema+fmt.Sprintf(`INSERT INTO coracle_position VALUES (%d, %[2]d, %[2]d, 0, 0)`, format, store.FirstRevision))
	}
	if err != nil {
		return err
	}
	var found, revision int64
	if err := tx.QueryRow(ctx, `SELECT format, revision, tableoid::bigint FROM coracle_position`).Scan(&found, &revision, &s.id); err != nil {
		return err
	}
	if found > format {
		return fmt.Errorf("%w (it has format %d, this build reads up to %d); upgrade Coracle", store.ErrTooNew, found, format)
	}
	s.heard.Store(revision)
	return nil
}

// Secret implements store.Store.
func (s *Store) Secret(ctx context.Context, name string, generate func() ([]byte, error)) ([]byte, error) {
	var value []byte
	err := s.pool.QueryRow(ctx, `SELECT value FROM coracle_secrets WHERE name = $1`, name).Scan(&value)
	if !errors.Is(err, pgx.ErrNoRows) {
		return value, s.explain(ctx, err)
	}
	if value, err = generate(); err != nil {
		return nil, err
	}
	// If another server has been quicker, the update returns its value.
	err = s.pool.QueryRow(ctx, `
		INSERT INTO coracle_secrets VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING value`, name, value).Scan(&value)
	return value, s.explain(ctx, err)
}

// Close implements store.Store.
func (s *Store) Close() error {
	s.stop()
	s.running.Wait()
	s.pool.Close()
	return nil
}

package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
)

var errPooled = errors.New("it is behind a pooler that shares sessions between clients, which breaks LISTEN, " +
	"session locks and settings; connect directly, or set the pooler to session pooling")

// connect opens a prepared session outside the pool.
func (s *Store) connect(ctx context.Context) (*pgx.Conn, error) {
	config := s.route.Load().config(s.source)
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	// This comes first, so that no setting is left behind in a session that other programs share.
	err = checkPooling(ctx, conn, config)
	if err == nil {
		err = s.prepareSession(ctx, conn)
	}
	if err != nil {
		closeSession(ctx, conn)
		return nil, err
	}
	return conn, nil
}

func closeSession(ctx context.Context, conn *pgx.Conn) {
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), heartbeat)
	defer cancel()
	_ = conn.Close(closing) // the session is over in any case
}

// queryText returns the one value that a query selects. It prepares no statement, so it works through any pooler.
func queryText(ctx context.Context, conn *pgx.Conn, sql string) (string, error) {
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", err
	}
	if len(results) != 1 || len(results[0].Rows) != 1 || len(results[0].Rows[0]) != 1 {
		return "", fmt.Errorf("%q did not return one value", sql)
	}
	return string(results[0].Rows[0][0]), nil
}

// checkPooling returns errPooled unless the connection has a server process to itself. Under transaction
// pooling, either one connection is served by several processes, or two connections are served by the same.
func checkPooling(ctx context.Context, conn *pgx.Conn, config *pgx.ConnConfig) error {
	const selectProcess, rounds = `SELECT pg_backend_pid()`, 4
	ctx, cancel := context.WithTimeout(ctx, config.ConnectTimeout+answerTimeout)
	defer cancel()
	own, err := queryText(ctx, conn, selectProcess)
	// A pooler announces a process ID of its own making, so the real one means that the connection is direct.
	if err != nil || own == strconv.FormatUint(uint64(conn.PgConn().PID()), 10) {
		return err
	}
	second, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer closeSession(ctx, second)
	for range rounds {
		for _, each := range []*pgx.Conn{conn, second} {
			process, err := queryText(ctx, each, selectProcess)
			if err != nil {
				return err
			}
			if (process == own) != (each == conn) {
				return errPooled
			}
		}
	}
	return nil
}

// sessionSettings override what the server, the database, the role or the URL may have set. They leave
// default_transaction_read_only alone, as that is how an administrator stops all writes.
const sessionSettings = `
	-- The store has time limits of its own, and a copy takes as long as it takes.
	SET statement_timeout = 0;
	SELECT set_config('transaction_timeout', '0', false) WHERE current_setting('transaction_timeout', true) IS NOT NULL;
	SELECT set_config('idle_session_timeout', '0', false) WHERE current_setting('idle_session_timeout', true) IS NOT NULL;
	SET lock_timeout = 0;
	SET idle_in_transaction_session_timeout = %d;
	SET default_transaction_isolation = 'read committed';
	-- A commit waits for the disks of the primary and of its synchronous standbys. A warning tells if it has not.
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') <> 'remote_apply';
	SET client_min_messages = warning;
	-- A plan that was made for an empty table must still be good for a full one.
	SET enable_seqscan = off;
	SET enable_bitmapscan = off;
	SET plan_cache_mode = force_generic_plan;
	SET jit = off`

// prepareSession gives a new session the store's settings, and checks that its server can be used.
func (s *Store) prepareSession(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if _, err := conn.Exec(ctx, fmt.Sprintf(sessionSettings, silenceTimeout.Milliseconds())); err != nil {
		return err
	}
	var version int
	var standby, synchronous bool
	err := conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int / 10000, pg_is_in_recovery(), `+isSynchronous).
		Scan(&version, &standby, &synchronous)
	switch {
	case err != nil:
		return err
	case version < oldestServer:
		return fmt.Errorf("it is PostgreSQL %d; %d or later is needed", version, oldestServer)
	case standby:
		return errStandby
	}
	s.replication.synchronous.Store(synchronous)
	if s.schema == "" {
		return nil // this is the first session, which has yet to find the tables
	}
	if err := useSchema(ctx, conn, s.schema); err != nil {
		return err
	}
	return s.recognize(ctx, conn)
}

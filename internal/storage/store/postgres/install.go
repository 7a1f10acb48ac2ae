package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// format is the version of schema.sql.
const format = 1

//go:embed schema.sql
var tables string

// install creates the tables, once however many servers start together, and checks their format.
func (s *Store) install(ctx context.Context, conn *pgx.Conn) error {
	const installLock = 0x4352434c // "CRCL"
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	var found, revision int64
	err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1, 0)`, installLock); err != nil {
			return err
		}
		installed, err := s.chooseSchema(ctx, conn)
		if err != nil {
			return err
		}
		if !installed {
			position := fmt.Sprintf(`INSERT INTO coracle_position VALUES (%d, %[2]d, %[2]d, 0, 0)`, format, store.FirstRevision)
			if _, err := tx.Exec(ctx, tables+position); err != nil {
				return err
			}
		}
		return tx.QueryRow(ctx, `SELECT format, revision, tableoid::bigint FROM coracle_position`).
			Scan(&found, &revision, &s.id)
	})
	if err != nil {
		return nameReadOnly(err)
	}
	if found > format {
		return fmt.Errorf("%w (it has format %d, this build reads up to %d); upgrade Coracle", store.ErrTooNew, found, format)
	}
	s.heard.Store(revision)
	return s.addReplicaIdentity(ctx, conn)
}

// chooseSchema sets s.schema, confines the session to it, and reports whether the tables are there.
// It is the first schema of the search path: tables in a later one belong to another store.
func (s *Store) chooseSchema(ctx context.Context, conn *pgx.Conn) (installed bool, err error) {
	var current, path, nearest string
	var fromClient, owned bool
	err = conn.QueryRow(ctx, `
		SELECT coalesce(current_schema(), ''), setting, source = 'client', coalesce(schemaname, ''), coalesce(owned, false)
		FROM pg_settings LEFT JOIN (
			SELECT schemaname, tableowner = current_user AS owned FROM pg_tables
			WHERE tablename = 'coracle_position' AND schemaname = ANY (current_schemas(false))
			ORDER BY array_position(current_schemas(false), schemaname) LIMIT 1
		) nearest ON true
		WHERE name = 'search_path'`).Scan(&current, &path, &fromClient, &nearest, &owned)
	if err != nil {
		return false, err
	}
	first := firstSchema(path)
	chosen := first != "$user" && first != "pg_catalog"
	switch {
	case current == "":
		return false, fmt.Errorf("the search_path %q has no schema that exists and that the role may use", path)
	case chosen && fromClient && first != current:
		return false, fmt.Errorf("the search_path begins with the schema %q, which does not exist or may not be used; "+
			"create it, or use search_path=%s for the store in that schema", first, current)
	case !chosen && owned:
		// The default path begins with "$user". A role keeps its store when it is given such a schema later.
		current = nearest
	case nearest != "" && nearest != current:
		s.log.Warn("making a new store in the first schema of the search_path, though a later one has a store",
			"first", current, "later", nearest)
	}
	s.schema = current
	return nearest == current, useSchema(ctx, conn, current)
}

// firstSchema returns the first name of a search path. As in PostgreSQL, only quotes keep a capital letter.
func firstSchema(path string) string {
	rest, quoted := strings.CutPrefix(strings.TrimSpace(path), `"`)
	if !quoted {
		name, _, _ := strings.Cut(rest, ",")
		return strings.Map(lowerASCII, strings.TrimSpace(name))
	}
	// A doubled quote stands for one. No name holds a zero byte, so that can mark its place.
	name, _, _ := strings.Cut(strings.ReplaceAll(rest, `""`, "\x00"), `"`)
	return strings.ReplaceAll(name, "\x00", `"`)
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// useSchema keeps a session on the store's tables, whatever becomes of the role's search path.
func useSchema(ctx context.Context, conn *pgx.Conn, schema string) error {
	_, err := conn.Exec(ctx, `SET search_path = `+pgx.Identifier{schema}.Sanitize())
	return err
}

// addReplicaIdentity brings a store that an earlier build made into line with the end of schema.sql. Earlier
// builds do not notice the change. If a backup or a copy holds a table, it sets s.identityPending and gives way.
func (s *Store) addReplicaIdentity(ctx context.Context, conn *pgx.Conn) error {
	// The lock keeps out every reader and writer, so neither the wait for it nor a wait for a standby may be long.
	const alter = `SET LOCAL lock_timeout = '200ms'; SET LOCAL synchronous_commit = local; ALTER TABLE %s REPLICA IDENTITY FULL`
	rows, _ := conn.Query(ctx, `
		SELECT relname FROM pg_class c
		WHERE oid IN ('coracle_position'::regclass, 'coracle_owners'::regclass, 'coracle_claims'::regclass)
			AND relreplident = 'd' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)`)
	lacking, err := pgx.CollectRows(rows, pgx.RowTo[string]) // it returns the query's error too
	for _, table := range lacking {
		_, failure := conn.Exec(ctx, fmt.Sprintf(alter, pgx.Identifier{table}.Sanitize()))
		err = errors.Join(err, failure)
	}
	refused := refusal(err)
	if refused == nil {
		s.identityPending = false
		return err
	}
	if !s.identityPending {
		s.log.Warn("cannot set the tables' replica identity for now; a publication of them would stop all writes",
			"error", refused)
	}
	s.identityPending = true
	return nil
}

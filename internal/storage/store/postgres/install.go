package postgres

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

//go:embed schema.sql
var tables string

// install creates the tables if they are not there, checks their format, and may migrate them.
func (s *Store) install(ctx context.Context, conn *pgx.Conn, mayMigrate bool) error {
	if err := s.findOrCreateTables(ctx, conn); err != nil {
		return nameReadOnly(err)
	}
	return s.whenUnlocked(ctx, conn, func() error {
		err := s.identify(ctx, conn)
		if err != nil || s.layout.format == store.Format || !mayMigrate {
			return err
		}
		if err := s.migrate(ctx, conn); err != nil {
			return err
		}
		return s.identify(ctx, conn)
	})
}

// findOrCreateTables creates the tables once, however many servers start together.
func (s *Store) findOrCreateTables(ctx context.Context, conn *pgx.Conn) error {
	const installLock = 0x4352434c // "CRCL"
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	if installed, err := s.chooseSchema(ctx, conn); err != nil || installed {
		return err
	}
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1, 0)`, installLock); err != nil {
			return err
		}
		if installed, err := s.chooseSchema(ctx, conn); err != nil || installed {
			return err
		}
		return createTables(ctx, tx)
	})
}

func createTables(ctx context.Context, tx pgx.Tx) error {
	const position = `INSERT INTO coracle_position VALUES (%d, 0, %[2]d, 0, %[2]d, 0, 0, 0)`
	_, err := tx.Exec(ctx, tables+fmt.Sprintf(position, store.Format, store.FirstRevision))
	return err
}

// identify sets the store's layout, its ID and the revision that it has heard of.
func (s *Store) identify(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	var format int
	var revision int64
	// The formats keep the revision in different columns, and one statement must read it along with the format.
	err := conn.QueryRow(ctx, `
		SELECT format, coalesce((to_jsonb(p) ->> 'latest')::bigint, revision), tableoid::bigint FROM coracle_position p`).
		Scan(&format, &revision, &s.id)
	switch {
	case err != nil:
		return err
	case format > store.Format:
		return tooNew(format)
	case format == 1:
		s.layout = format1Layout("coracle_")
	default:
		s.layout = currentLayout()
	}
	s.heard.Store(revision)
	return nil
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

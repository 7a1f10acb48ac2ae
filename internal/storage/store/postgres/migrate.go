package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/coracle/coracle/internal/storage/store"
)

// A migration is one transaction, which locks the old tables, exports them, imports
// the result into new ones, and drops them. Whatever ends it early leaves the store as it was.

const (
	// lockPatience bounds one wait for the old tables, during which the servers that use them are held up.
	// It is longer than PostgreSQL's deadlock_timeout, after which autovacuum gives way.
	lockPatience = 2 * time.Second
	// migratorSilence is how long the database lets a migrating server be silent before it ends the transaction.
	migratorSilence = 30 * time.Second

	// asidePrefix begins the names of the old tables during a migration.
	asidePrefix = "coracle_1_"
)

// format1Tables returns the tables of format 1, in the order in which its writers lock them.
func format1Tables(prefix string) []string {
	tables := strings.Fields("position objects owners claims replaced log secrets")
	for i := range tables {
		tables[i] = prefix + tables[i]
	}
	return tables
}

// migrate brings a store of format 1 to the current one, unless another server has done so first.
func (s *Store) migrate(ctx context.Context, conn *pgx.Conn) error {
	started := time.Now()
	var migrated bool
	transaction := func(tx pgx.Tx) (err error) {
		migrated, err = lockFormat1(ctx, tx)
		if err != nil || !migrated {
			return err
		}
		return s.rewrite(ctx, tx)
	}
	err := confirmedCommit(conn, func() error { return pgx.BeginFunc(ctx, conn, transaction) })
	if err == nil && migrated {
		s.log.Info("migrated the store", "format", store.Format, "took", time.Since(started).Round(time.Millisecond))
	}
	if err == nil || isLockConflict(err) {
		return err
	}
	return explainMigration(ctx, err)
}

func explainMigration(ctx context.Context, err error) error {
	const dependentObjects = "2BP01"
	advice := "the store is whole, and the next start tries again"
	switch refused := refusal(err); {
	case ctx.Err() != nil:
		err = ctx.Err()
	case refused == nil:
	case refused.Code == diskFull:
		err = fmt.Errorf("%w: %w", store.ErrDiskFull, err)
		advice = "the store is unchanged; free as much space as its tables take, and start again"
	case refused.Code == dependentObjects:
		advice = "the store is unchanged; drop what depends on its tables, and start again: " + refused.Detail
	}
	return fmt.Errorf("cannot migrate from format 1 to %d: %w; %s", store.Format, nameReadOnly(err), advice)
}

// lockFormat1 keeps all other sessions from the tables, and reports whether they are still of format 1.
func lockFormat1(ctx context.Context, tx pgx.Tx) (bool, error) {
	_, err := tx.Exec(ctx, fmt.Sprintf(`SET LOCAL idle_in_transaction_session_timeout = %d; LOCK coracle_position`,
		migratorSilence.Milliseconds()))
	if err != nil {
		return false, err
	}
	var format int
	if err := tx.QueryRow(ctx, `SELECT format FROM coracle_position`).Scan(&format); err != nil || format != 1 {
		return false, err
	}
	// The trial fails now, and not after all the work, if a view depends on a table or the role does not own one.
	tables := strings.Join(format1Tables("coracle_"), ", ")
	_, err = tx.Exec(ctx, `LOCK `+tables+`; SET LOCAL lock_timeout = 0;
		SAVEPOINT trial; DROP TABLE `+tables+`; ROLLBACK TO trial; RELEASE trial`)
	return true, err
}

// rewrite replaces the locked tables of format 1.
func (s *Store) rewrite(ctx context.Context, tx pgx.Tx) error {
	if err := setAside(ctx, tx); err != nil {
		return err
	}
	if err := createTables(ctx, tx); err != nil {
		return err
	}
	content, err := reader{tx, format1Layout(asidePrefix), nil}.content(ctx, func(err error) error { return err })
	if err != nil {
		return err
	}
	if err := fill(ctx, tx, store.Upgrade(store.WithProgress(content, s.log))); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `DROP TABLE `+strings.Join(format1Tables(asidePrefix), ", "))
	return err
}

// setAside renames the tables of format 1 and their indexes, whose names the new ones need.
func setAside(ctx context.Context, tx pgx.Tx) error {
	rows, _ := tx.Query(ctx, `
		SELECT relname::text FROM pg_class
		WHERE starts_with(relname, 'coracle_') AND (oid = ANY ($1::text[]::regclass[])
			OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = ANY ($1::text[]::regclass[])))`,
		format1Tables("coracle_"))
	names, err := pgx.CollectRows(rows, pgx.RowTo[string]) // it returns the query's error too
	if err != nil {
		return err
	}
	var statements strings.Builder
	for _, name := range names {
		aside := asidePrefix + strings.TrimPrefix(name, "coracle_")
		fmt.Fprintf(&statements, `ALTER TABLE %s RENAME TO %s;`,
			pgx.Identifier{name}.Sanitize(), pgx.Identifier{aside}.Sanitize())
	}
	_, err = tx.Exec(ctx, statements.String())
	return err
}

// isLockConflict reports whether a transaction has given way to other sessions' locks.
func isLockConflict(err error) bool {
	refused := refusal(err)
	return refused != nil && (refused.Code == lockTimeout || refused.Code == deadlock)
}

// whenUnlocked runs work, and again for as long as it meets the locks of a migration, a backup or a copy.
func (s *Store) whenUnlocked(ctx context.Context, conn *pgx.Conn, work func() error) error {
	set := func(timeout time.Duration) error {
		limited, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		_, err := conn.Exec(limited, fmt.Sprintf(`SET lock_timeout = %d`, timeout.Milliseconds()))
		return err
	}
	if err := set(lockPatience); err != nil {
		return err
	}
	for {
		err := work()
		if err == nil {
			return set(0)
		}
		if !isLockConflict(err) {
			return err
		}
		s.log.Info("waiting for the store's tables, which a migration, a backup or a copy is using")
		select {
		case <-time.After(lockPatience):
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
}

package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// writer is the one connection that writes, with its prepared statements.
type writer struct {
	turn       chan struct{} // holds a token during a transaction
	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func openWriter(ctx context.Context, path string) (*writer, error) {
	// In WAL mode, only synchronous=FULL syncs at every commit.
	db, err := connect(path, "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", fmt.Sprintf("journal_size_limit(%d)", 8<<20))
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &writer{turn: make(chan struct{}, 1), db: db, conn: conn, statements: map[string]*sql.Stmt{}}, nil
}

// transact runs work in a transaction, and then committed, if not nil, before
// the next transaction starts. The context bounds only the wait for the turn:
// a transaction that has begun is never interrupted, so its outcome is known.
func (w *writer) transact(ctx context.Context, work func(*transaction), committed func()) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	tx := &transaction{ctx: context.WithoutCancel(ctx), writer: w}
	tx.exec(`BEGIN IMMEDIATE`)
	work(tx)
	tx.exec(`COMMIT`)
	if tx.err != nil {
		// After some errors SQLite has rolled back already, and refuses to again.
		_, _ = w.conn.ExecContext(tx.ctx, `ROLLBACK`)
		return tx.err
	}
	if committed != nil {
		committed()
	}
	return nil
}

func (w *writer) close() error {
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	var err error
	for _, statement := range w.statements {
		err = errors.Join(err, statement.Close())
	}
	clear(w.statements)
	return errors.Join(err, w.conn.Close(), w.db.Close())
}

// transaction keeps its first error, and does nothing after it.
type transaction struct {
	ctx    context.Context
	writer *writer
	err    error
}

func (tx *transaction) prepare(query string) *sql.Stmt {
	statement := tx.writer.statements[query]
	if statement == nil && tx.err == nil {
		if statement, tx.err = tx.writer.conn.PrepareContext(tx.ctx, query); tx.err == nil {
			tx.writer.statements[query] = statement
		}
	}
	return statement
}

func (tx *transaction) exec(query string, args ...any) {
	if statement := tx.prepare(query); tx.err == nil {
		_, tx.err = statement.ExecContext(tx.ctx, args...)
	}
}

// row scans the first row of a query into targets, and reports whether there was one.
func (tx *transaction) row(query string, args []any, targets ...any) bool {
	statement := tx.prepare(query)
	if tx.err != nil {
		return false
	}
	err := statement.QueryRowContext(tx.ctx, args...).Scan(targets...)
	if !errors.Is(err, sql.ErrNoRows) {
		tx.err = err
	}
	return err == nil
}

// each calls visit for the rows of a query, until it returns false.
func (tx *transaction) each(query string, args []any, targets []any, visit func() bool) {
	statement := tx.prepare(query)
	if tx.err != nil {
		return
	}
	rows, err := statement.QueryContext(tx.ctx, args...)
	if err != nil {
		tx.err = err
		return
	}
	for rows.Next() {
		if err = rows.Scan(targets...); err != nil || !visit() {
			break
		}
	}
	tx.err = errors.Join(err, rows.Err(), rows.Close())
}

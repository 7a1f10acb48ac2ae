package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/url"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"

	"github.com/coracle/coracle/internal/storage/store"
)

// connection is a connection with its prepared statements, for one goroutine at a time.
// It uses the driver without database/sql, which would lock for every row and copy every value a second time.
type connection struct {
	conn       driver.Conn
	statements map[string]statement
	// args is reused by all statements, as the driver copies what it binds.
	args []driver.NamedValue
}

type statement interface {
	io.Closer
	driver.StmtExecContext
	driver.StmtQueryContext
}

// connect opens a file that exists, and sets the pragmas in order.
func connect(ctx context.Context, path string, pragmas ...string) (*connection, error) {
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=rw"}
	conn, err := new(sqlite.Driver).Open(address.String())
	if err != nil {
		return nil, err
	}
	c := &connection{conn: conn, statements: map[string]statement{}}
	script := "PRAGMA busy_timeout = 5000;"
	for _, pragma := range pragmas {
		script += "PRAGMA " + pragma + ";"
	}
	if err := c.run(ctx, script); err != nil {
		return nil, errors.Join(err, c.close())
	}
	return c, nil
}

// run executes statements that are not worth keeping prepared. They are not interrupted.
func (c *connection) run(ctx context.Context, script string) error {
	prepared, err := c.prepare(script)
	if err != nil {
		return err
	}
	_, err = prepared.ExecContext(context.WithoutCancel(ctx), nil)
	return errors.Join(err, prepared.Close())
}

func (c *connection) prepare(query string) (statement, error) {
	prepared, err := c.conn.Prepare(query)
	if err != nil {
		return nil, err
	}
	usable, ok := prepared.(statement)
	if !ok {
		return nil, errors.Join(errors.New("the SQLite driver's statements take no context"), prepared.Close())
	}
	return usable, nil
}

func (c *connection) close() error {
	var err error
	for _, prepared := range c.statements {
		err = errors.Join(err, prepared.Close())
	}
	clear(c.statements)
	return errors.Join(err, c.conn.Close())
}

// session returns a way to run statements that are never interrupted. It begins no transaction.
func (c *connection) session(ctx context.Context) *transaction {
	return &transaction{ctx: context.WithoutCancel(ctx), connection: c}
}

// transaction keeps its first error, and does nothing after it.
//
// A statement that writes in a hot path says OR FAIL. That spares SQLite the journal with which it would undo the
// one statement, and any error rolls back the whole transaction anyway. A limit is written +?, since SQLite compiles
// a statement again whenever a plain parameter of LIMIT is bound.
type transaction struct {
	// ctx interrupts statements. That costs a goroutine for each, so only long reads set one that can end.
	ctx        context.Context
	connection *connection
	// codec opens the values that are read. It is nil but in the transactions of readers.
	codec *store.Codec
	// memo is set if the writer's previous transaction was a commit.
	memo *memo
	err  error
}

func (tx *transaction) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// forgiveCorruption reports whether a read has met a broken page, and if so lets the transaction go on.
func (tx *transaction) forgiveCorruption() bool {
	if !isCorrupt(tx.err) {
		return false
	}
	tx.err = nil
	return true
}

// bind returns nil after an error. Each argument is an int64, a bool, a string, a []byte or nil.
func (tx *transaction) bind(query string, args []any) (statement, []driver.NamedValue) {
	if tx.err != nil {
		return nil, nil
	}
	c := tx.connection
	prepared := c.statements[query]
	if prepared == nil {
		if prepared, tx.err = c.prepare(query); tx.err != nil {
			return nil, nil
		}
		c.statements[query] = prepared
	}
	c.args = c.args[:0]
	for i, arg := range args {
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return prepared, c.args
}

func (tx *transaction) exec(query string, args ...any) {
	prepared, values := tx.bind(query, args)
	if prepared != nil {
		_, tx.err = prepared.ExecContext(tx.ctx, values)
		clear(values)
	}
}

// rows yields the rows of a query. The loop may run other statements, but not the same one.
func (tx *transaction) rows(query string, args ...any) iter.Seq[*row] {
	return func(yield func(*row) bool) { tx.each(query, args, yield) }
}

func (tx *transaction) each(query string, args []any, visit func(*row) bool) {
	prepared, values := tx.bind(query, args)
	if prepared == nil {
		return
	}
	rows, err := prepared.QueryContext(tx.ctx, values)
	clear(values)
	if err != nil {
		tx.err = err
		return
	}
	defer func() { tx.fail(rows.Close()) }()
	r := &row{columns: make([]driver.Value, len(rows.Columns()))}
	for more := true; more && tx.err == nil; {
		if err := rows.Next(r.columns); err != nil {
			if !errors.Is(err, io.EOF) {
				tx.err = err
			}
			return
		}
		r.next = 0
		more = visit(r)
		if r.malformed {
			tx.fail(fmt.Errorf("%w: a row has a column of the wrong type", ErrDamaged))
		}
		if more {
			tx.fail(tx.ctx.Err())
		}
	}
}

// integer returns the first column of a query's first row, or 0 if there is none.
func (tx *transaction) integer(query string, args ...any) int64 {
	for r := range tx.rows(query, args...) {
		return r.integer()
	}
	return 0
}

// texts returns the first column of all of a query's rows.
func (tx *transaction) texts(query string, args ...any) (all []string) {
	for r := range tx.rows(query, args...) {
		all = append(all, r.text())
	}
	return all
}

// row gives a row's columns one after another. The driver allocates each value anew, so the caller may keep it.
type row struct {
	columns []driver.Value
	next    int
	// malformed is set by a column of another type than was asked for. It fails the transaction, unless it is forgiven.
	malformed bool
}

func column[T any](r *row) T {
	value, ok := r.columns[r.next].(T)
	r.next++
	r.malformed = r.malformed || !ok
	return value
}

func (r *row) integer() int64 { return column[int64](r) }
func (r *row) flag() bool     { return column[int64](r) != 0 }
func (r *row) text() string   { return column[string](r) }
func (r *row) blob() []byte   { return column[[]byte](r) }

// forgive reports whether the row is malformed, and takes that upon the caller.
func (r *row) forgive() bool {
	malformed := r.malformed
	r.malformed = false
	return malformed
}

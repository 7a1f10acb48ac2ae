package sqlite

import (
	"context"
	"fmt"
	"sync/atomic"

	codes "modernc.org/sqlite/lib"

	"github.com/coracle/coracle/internal/storage/store"
)

// writer is the one connection that writes.
type writer struct {
	turn chan struct{} // holds a token during a transaction
	// connection is nil once the writer is closed.
	connection *connection
	format     int
	// inDoubt is set while the write-ahead log may end in a transaction that SQLite has rolled back. See settle.
	inDoubt atomic.Bool
	// memo is left by a commit, and taken by the next transaction. The turn guards it.
	memo *memo
}

func openWriter(ctx context.Context, path string, format int) (*writer, error) {
	// In WAL mode, only synchronous=FULL syncs at every commit.
	c, err := connect(ctx, path,
		"journal_mode = WAL", "synchronous = FULL", "fullfsync = 1", fmt.Sprint("journal_size_limit = ", 8<<20))
	if err != nil {
		return nil, err
	}
	return &writer{turn: make(chan struct{}, 1), connection: c, format: format}, nil
}

// takeTurn waits until the connection is free, and no earlier transaction is in doubt. endTurn must follow a success.
func (w *writer) takeTurn(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case w.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if w.connection == nil {
		w.endTurn()
		return errClosed
	}
	if err := w.settle(ctx); err != nil {
		w.endTurn()
		return fmt.Errorf("%w: the disk does not confirm writes: %s", store.ErrUnavailable, err.Error())
	}
	return nil
}

func (w *writer) endTurn() { <-w.turn }

// transact runs work in a transaction, and then committed, if not nil, before the next transaction starts.
// The context bounds only the wait for the turn: a transaction that has begun is never interrupted.
func (w *writer) transact(ctx context.Context, work func(*transaction), committed func()) error {
	if err := w.takeTurn(ctx); err != nil {
		return err
	}
	defer w.endTurn()
	tx := w.connection.session(ctx)
	tx.memo, w.memo = w.memo, nil
	tx.exec(`BEGIN IMMEDIATE`)
	work(tx)
	if tx.err == nil {
		tx.exec(`COMMIT`)
		w.inDoubt.Store(tx.err != nil && !precedesCommitFrame(tx.err))
	}
	if tx.err != nil {
		return w.rollBack(tx.ctx, tx.err)
	}
	if committed != nil {
		committed()
	}
	return nil
}

// precedesCommitFrame reports whether a COMMIT has failed before its last frame was whole in the write-ahead log.
func precedesCommitFrame(err error) bool {
	code := resultCode(err)
	return code == codes.SQLITE_FULL || code == codes.SQLITE_IOERR_WRITE || code&primary == codes.SQLITE_BUSY
}

// rollBack ends a transaction that has failed, and returns the error that says what became of it.
func (w *writer) rollBack(ctx context.Context, cause error) error {
	// After some errors SQLite has rolled back already, and refuses to again.
	_ = w.connection.run(ctx, `ROLLBACK`)
	if !w.inDoubt.Load() {
		return cause
	}
	outcome := store.ErrUnavailable
	if w.settle(ctx) != nil {
		outcome = store.ErrUnknownOutcome
	}
	// The cause is not wrapped, as its code could be taken for a full disk, which means that the write was not made.
	return fmt.Errorf("%w: the disk did not confirm the write: %s", outcome, cause.Error())
}

// settle makes sure that a transaction whose sync has failed stays rolled back. Its frames are whole in the
// write-ahead log, where recovery from a crash would find them. The next commit is written over the first of
// them, which breaks the chain of checksums. So settle commits a change of nothing.
func (w *writer) settle(ctx context.Context) error {
	if !w.inDoubt.Load() {
		return nil
	}
	// Unlike an UPDATE, this writes its page even though the value is the same.
	if err := w.connection.run(ctx, fmt.Sprintf(`PRAGMA user_version = %d`, w.format)); err != nil {
		_ = w.connection.run(ctx, `ROLLBACK`) // as in rollBack
		return err
	}
	w.inDoubt.Store(false)
	return nil
}

// confirm returns once what readers see is also what a restart would find, or else store.ErrUnavailable.
func (w *writer) confirm(ctx context.Context) error {
	if !w.inDoubt.Load() {
		return nil
	}
	if err := w.takeTurn(ctx); err != nil {
		return err
	}
	w.endTurn()
	return nil
}

// checkpoint moves the write-ahead log into the database, and returns its space to the file system.
// It reports whether a reader has kept it from that.
func (w *writer) checkpoint(ctx context.Context) (blocked bool, err error) {
	if err := w.takeTurn(ctx); err != nil {
		return false, err
	}
	defer w.endTurn()
	tx := w.connection.session(ctx)
	blocked = tx.integer(`PRAGMA wal_checkpoint(TRUNCATE)`) != 0
	return blocked, tx.err
}

func (w *writer) close() error {
	w.turn <- struct{}{}
	defer w.endTurn()
	c := w.connection
	if c == nil {
		return nil
	}
	w.connection = nil
	return c.close()
}

package sqlite

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/coracle/coracle/internal/storage/store"
)

// A database is built as a draft under another name, and then renamed. So a crash leaves the whole of the old
// state or of the new one, the draft needs no journal, and an empty file is always damage.

//go:embed schema.sql
var schema string

func draftOf(path string) string { return path + ".new" }

func discardDraft(path string) (err error) {
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		err = errors.Join(err, removeIfPresent(draftOf(path)+suffix))
	}
	return err
}

// create makes an empty database.
func create(ctx context.Context, path string) error {
	if fileSize(path+"-wal") > 0 {
		return fmt.Errorf("%w: the file is missing, but its write-ahead log is there", ErrDamaged)
	}
	if err := writeDraft(ctx, path, func(*transaction) {}); err != nil {
		return err
	}
	return installDraft(path)
}

// writeDraft makes a durable draft for a path, with the rows that fill adds. A failure leaves no draft.
func writeDraft(ctx context.Context, path string, fill func(*transaction)) (err error) {
	if err := discardDraft(path); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, discardDraft(path))
		}
	}()
	// SQLite gives the write-ahead log the mode of this file.
	if err := os.WriteFile(draftOf(path), nil, 0o600); err != nil {
		return err
	}
	c, err := connect(ctx, draftOf(path), "journal_mode = OFF", "synchronous = OFF", "cache_size = -8000")
	if err != nil {
		return err
	}
	tx := c.session(ctx)
	tx.fail(c.run(ctx, fmt.Sprintf(`
		PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = %d; PRAGMA user_version = %d;
		BEGIN; %s INSERT INTO position VALUES (1, %[4]d, %[4]d, 0, 0, 0, 0);`,
		applicationID, store.Format, schema, store.FirstRevision)))
	fill(tx)
	if tx.err == nil {
		tx.err = c.run(ctx, `COMMIT; PRAGMA journal_mode = WAL`)
	}
	if err := errors.Join(tx.err, c.close()); err != nil {
		return err
	}
	return syncPath(draftOf(path), os.O_RDWR)
}

func installDraft(path string) error {
	if err := os.Rename(draftOf(path), path); err != nil {
		return errors.Join(err, discardDraft(path))
	}
	return syncFolder(path)
}

func syncPath(path string, flag int) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// syncFolder makes a file's name durable. Not every file system can sync a folder, so only a failing disk is an error.
func syncFolder(file string) error {
	err := syncPath(filepath.Dir(file), os.O_RDONLY)
	if errors.Is(err, syscall.EIO) {
		return err
	}
	return nil
}

// Package sqlite is a store in one SQLite file, for one process at a time.
// The caller keeps other processes away from the file.
package sqlite

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/coracle/coracle/internal/storage/store"
)

const (
	// format is the version of schema.sql, kept as the file's user_version.
	format = 1
	// applicationID marks a file as ours. It reads "CRCL".
	applicationID = 0x4352434c
	// checkedSize is the largest file whose every page is checked at the start.
	// Damage in a larger one is reported by the read that meets it.
	checkedSize = 64 << 20
	readers     = 4
)

//go:embed schema.sql
var schema string

// Store implements store.Store.
type Store struct {
	path     string
	log      *slog.Logger
	changed  store.Signal
	position atomic.Pointer[store.Position]
	reads    *sql.DB
	writer   *writer
	budget   budget
}

// Open opens the database at path, and creates it if there is none.
// Another process may be serving the database, as long as this one only reads.
func Open(ctx context.Context, path string) (*Store, error) {
	return newStore(ctx, path, slog.New(slog.DiscardHandler), (*Store).open)
}

// OpenAsOwner is Open for the one process that writes to the database. It also recovers from a full disk.
func OpenAsOwner(ctx context.Context, path string, log *slog.Logger) (*Store, error) {
	return newStore(ctx, path, log, (*Store).openAsOwner)
}

// OpenDamaged is Open without its check of the file's pages, for Faults and Inspect.
func OpenDamaged(ctx context.Context, path string) (*Store, error) {
	return newStore(ctx, path, slog.New(slog.DiscardHandler), func(s *Store, ctx context.Context) error {
		return s.openChecking(ctx, 0)
	})
}

func newStore(ctx context.Context, path string, log *slog.Logger, open func(*Store, context.Context) error) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	s := &Store{path: path, log: log}
	if err := open(s, ctx); err != nil {
		return nil, errors.Join(s.explain(err), s.Close())
	}
	return s, nil
}

func (s *Store) openAsOwner(ctx context.Context) error {
	if err := s.rescue(ctx); err != nil {
		return err
	}
	if err := s.open(ctx); err != nil {
		return err
	}
	// The server is about to write its other files.
	s.makeRoom(ctx, 0)
	return nil
}

func (s *Store) open(ctx context.Context) error { return s.openChecking(ctx, checkedSize) }

// openChecking checks every page of a file that is no larger than the given size.
func (s *Store) openChecking(ctx context.Context, checkedSize int64) error {
	if fileSize(s.rescuePath()) > 0 {
		return errors.New("its recovery from a full disk has not finished; start a server on the folder first")
	}
	info, err := os.Stat(s.path)
	created := errors.Is(err, fs.ErrNotExist)
	if created {
		err = create(ctx, s.path)
	}
	if err != nil {
		return err
	}
	if !created && info.Size() == 0 {
		return fmt.Errorf("%w: the file is empty", ErrDamaged)
	}
	if s.reads, err = connect(s.path, "query_only(1)"); err != nil {
		return err
	}
	s.reads.SetMaxOpenConns(readers)
	s.reads.SetMaxIdleConns(readers)
	if !created {
		if err := s.check(ctx, info.Size() <= checkedSize); err != nil {
			return err
		}
	}
	if s.writer, err = openWriter(ctx, s.path); err != nil {
		return err
	}
	position, err := readPosition(ctx, s.writer.conn)
	s.position.Store(&position)
	return err
}

// create builds the database under another name and renames it, so that a
// crash leaves a whole database or none, and an empty file is always damage.
func create(ctx context.Context, path string) error {
	if info, err := os.Stat(path + "-wal"); err == nil && info.Size() > 0 {
		return fmt.Errorf("%w: the file is missing, but its write-ahead log is there", ErrDamaged)
	}
	draft := path + ".new"
	for _, suffix := range []string{"-wal", "-shm"} {
		if err := removeIfPresent(draft + suffix); err != nil {
			return err
		}
	}
	// SQLite gives the write-ahead log the mode of this file.
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	db, err := connect(draft, "journal_mode(OFF)", "synchronous(OFF)")
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, fmt.Sprintf(`
		PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = %d; PRAGMA user_version = %d;
		BEGIN; %s INSERT INTO position VALUES (%[4]d, %[4]d, 0, 0); COMMIT;
		PRAGMA journal_mode = WAL;`, applicationID, format, schema, store.FirstRevision))
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := syncPath(draft, os.O_RDWR); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	syncFolder(path)
	return nil
}

func syncPath(path string, flag int) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func connect(path string, pragmas ...string) (*sql.DB, error) {
	query := url.Values{"mode": {"rw"}, "_pragma": append([]string{"busy_timeout(5000)"}, pragmas...)}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	return sql.Open("sqlite", address.String())
}

// check refuses a file that is not ours, too new or damaged, before anything is written to it.
func (s *Store) check(ctx context.Context, everyPage bool) error {
	var application, found int
	err := s.reads.QueryRowContext(ctx, `SELECT * FROM pragma_application_id, pragma_user_version`).Scan(&application, &found)
	switch {
	case err != nil:
		return err
	case application != applicationID || found < 1:
		return ErrForeign
	case found > format:
		return fmt.Errorf("%w (the file has format %d, this build reads up to %d); upgrade Coracle", store.ErrTooNew, found, format)
	case !everyPage:
		return nil
	}
	var verdict string
	if err := s.reads.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return fmt.Errorf("%w: %s", ErrDamaged, strings.Join(strings.Fields(verdict), " "))
	}
	return nil
}

// Lead implements store.Store. A file has one server.
func (s *Store) Lead(context.Context) (<-chan struct{}, error) { return nil, nil }

// Close implements store.Store.
func (s *Store) Close() error {
	var err error
	if s.reads != nil {
		err = s.reads.Close()
	}
	if s.writer != nil {
		err = errors.Join(err, s.writer.close())
	}
	return s.explain(err)
}

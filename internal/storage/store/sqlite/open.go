// Package sqlite is a store in one SQLite file, for one process at a time.
// The caller keeps other processes away from the file.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/coracle/coracle/internal/storage/store"
)

const (
	// applicationID marks a file as ours. It reads "CRCL". The file's user_version is its format.
	applicationID = 0x4352434c
	// checkedSize is the largest file whose every page is checked at the start.
	// Damage in a larger one is reported by the read that meets it.
	checkedSize = 64 << 20
)

// Store implements store.Durable, store.Index and store.Relations.
type Store struct {
	// concealing is set by Conceal.
	concealing atomic.Bool

	path     string
	log      *slog.Logger
	layout   *layout
	changed  store.Signal
	position atomic.Pointer[store.Position]
	readers  *readers
	writer   *writer
	budget   budget
	codec    store.Codec
	// lastTime is no earlier than the time of the latest change. The writer's turn guards it.
	lastTime int64
}

// Open opens the database at path. It creates one if there is none, and migrates one of an earlier format.
func Open(ctx context.Context, path string) (*Store, error) {
	return newStore(ctx, path, slog.New(slog.DiscardHandler), (*Store).open)
}

// OpenAsOwner is Open for the one process that writes to the database. It also recovers from a full disk.
func OpenAsOwner(ctx context.Context, path string, log *slog.Logger) (*Store, error) {
	return newStore(ctx, path, log, (*Store).openAsOwner)
}

// OpenToRead opens a database as it is, with no check of its pages and no migration. A server may be using it.
// In an earlier format it serves only the position, the secrets that it has, Export, Faults and Inspect.
func OpenToRead(ctx context.Context, path string) (*Store, error) {
	return newStore(ctx, path, slog.New(slog.DiscardHandler), func(s *Store, ctx context.Context) error {
		if _, err := s.check(ctx, 0); err != nil {
			return err
		}
		return s.connect(ctx)
	})
}

func newStore(ctx context.Context, path string, log *slog.Logger, open func(*Store, context.Context) error) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	s := &Store{path: path, log: log, layout: currentLayout()}
	s.readers = newReaders(path, &s.codec)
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

func (s *Store) open(ctx context.Context) error {
	used, err := s.check(ctx, checkedSize)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = create(ctx, s.path)
	case errors.Is(s.explain(err), store.ErrDiskFull):
		err = s.explainFullDisk(ctx, err)
	}
	if err != nil {
		return err
	}
	if s.layout.format < store.Format {
		if err := s.readers.close(); err != nil {
			return err
		}
		if err := s.migrate(ctx, used); err != nil {
			return err
		}
		s.layout, s.readers = currentLayout(), newReaders(s.path, &s.codec)
	}
	return s.connect(ctx)
}

// connect opens the writer, and reads the position.
func (s *Store) connect(ctx context.Context) (err error) {
	if s.writer, err = openWriter(ctx, s.path, s.layout.format); err != nil {
		return err
	}
	tx := s.writer.connection.session(ctx)
	extent := tx.extent(s.layout)
	s.position.Store(&extent.Position)
	s.lastTime = extent.time
	return tx.err
}

// check refuses a file that is not ours, too new or damaged, before anything is written to it, and sets the layout.
// It checks every page of a file that is no larger than checkedSize. It returns the size of the pages in use.
func (s *Store) check(ctx context.Context, checkedSize int64) (used int64, err error) {
	if err := s.requireNoRescue(); err != nil {
		return 0, err
	}
	info, err := os.Stat(s.path)
	if err != nil {
		return 0, err
	}
	if info.Size() == 0 {
		return 0, fmt.Errorf("%w: the file is empty", ErrDamaged)
	}
	err = s.readers.snapshot(ctx, func(tx *transaction) {
		s.layout, used = tx.identify(), tx.usedBytes()
		if info.Size() > checkedSize {
			return
		}
		tx.ctx = ctx
		for _, verdict := range tx.texts(`PRAGMA quick_check(1)`) {
			if verdict != "ok" {
				tx.fail(fmt.Errorf("%w: %s", ErrDamaged, strings.Join(strings.Fields(verdict), " ")))
			}
		}
	})
	return used, err
}

func (tx *transaction) usedBytes() int64 {
	return (tx.integer(`PRAGMA page_count`) - tx.integer(`PRAGMA freelist_count`)) * tx.integer(`PRAGMA page_size`)
}

// identify returns the file's layout, or fails the transaction.
func (tx *transaction) identify() *layout {
	application, format := tx.integer(`PRAGMA application_id`), tx.integer(`PRAGMA user_version`)
	switch {
	case application != applicationID || format < 1:
		tx.fail(ErrForeign)
	case format > store.Format:
		tx.fail(fmt.Errorf("%w (the file has format %d, this build reads up to %d); upgrade Coracle",
			store.ErrTooNew, format, store.Format))
	case format == 1:
		return format1Layout()
	}
	return currentLayout()
}

// Lead implements store.Store. A file has one server.
func (s *Store) Lead(context.Context) (<-chan struct{}, error) { return nil, nil }

// Close implements store.Store.
func (s *Store) Close() error {
	err := s.readers.close()
	if s.writer != nil {
		err = errors.Join(err, s.writer.close())
	}
	return s.explain(err)
}

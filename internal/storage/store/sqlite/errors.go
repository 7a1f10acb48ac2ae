package sqlite

import (
	"errors"
	"fmt"
	"path/filepath"
	"syscall"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/coracle/coracle/internal/storage/store"
)

// The reasons for which a database cannot be used.
var (
	ErrDamaged = errors.New("the database is damaged")
	ErrForeign = errors.New("the file is a database of another program")
)

var errClosed = errors.New("the database is closed")

// primary masks the detail out of an extended result code.
const primary = 0xff

// resultCode returns the extended result code of an error of SQLite, and 0 for any other.
func resultCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return 0
}

func isCorrupt(err error) bool { return resultCode(err)&primary == codes.SQLITE_CORRUPT }

// explain adds the file, the cause and the next step to an error.
func (s *Store) explain(err error) error {
	if err == nil || errors.Is(err, store.ErrCompacted) {
		return err
	}
	switch code := resultCode(err); {
	case code&primary == codes.SQLITE_FULL, errors.Is(err, syscall.ENOSPC):
		err = fmt.Errorf("%w; free some space and try again: %w", store.ErrDiskFull, err)
	case code == codes.SQLITE_IOERR_WRITE, code == codes.SQLITE_IOERR_SHMSIZE:
		err = fmt.Errorf("%w, over a quota or failing; free some space and try again: %w", store.ErrDiskFull, err)
	case isCorrupt(err), code&primary == codes.SQLITE_NOTADB:
		err = fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	// The error can end up in any user's answer, so once the server runs it names no folder.
	file := s.path
	if s.concealing.Load() {
		file = filepath.Base(file)
	}
	if errors.Is(err, ErrDamaged) {
		return fmt.Errorf("%s: %w; run coracle store repair, or if that fails, restore the data folder from a copy", file, err)
	}
	return fmt.Errorf("%s: %w", file, err)
}

// Conceal keeps the folder of the database out of later errors. A server calls it before it takes requests.
func (s *Store) Conceal() { s.concealing.Store(true) }

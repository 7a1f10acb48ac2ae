package coracle

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/memory"
	"github.com/coracle/coracle/internal/storage/store/postgres"
	"github.com/coracle/coracle/internal/storage/store/sqlite"
)

// lockDataDir makes the folder, and keeps other servers out. The lock ends with the process, however that ends.
func (s *Server) lockDataDir(dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"), flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("cannot lock the data folder: %w", err)
	}
	if !locked {
		return fmt.Errorf(
			"the data folder %s is locked, as it is in use by another server; stop that one, or choose another folder",
			dir,
		)
	}
	s.closers = append(s.closers, lock.Close)
	return nil
}

const databaseName = "coracle.db"

func (s *Server) openStore(ctx context.Context, config Config) (store.Store, error) {
	if config.Store == Memory {
		return memory.New(), nil
	}
	return s.openDurable(ctx, config)
}

func (s *Server) openDurable(ctx context.Context, config Config) (opened store.Durable, err error) {
	if config.Store == SQLite {
		opened, err = sqlite.OpenAsOwner(ctx, filepath.Join(config.DataDir, databaseName), config.Logger)
	} else {
		opened, err = postgres.Open(ctx, config.Store, config.Logger)
	}
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, opened.Close)
	return opened, nil
}

// openToRead opens a store that a server may be using, or may refuse, and leaves it in the format that it has.
func (s *Server) openToRead(ctx context.Context, config Config) (opened store.Durable, err error) {
	if config.Store == SQLite {
		opened, err = sqlite.OpenToRead(ctx, filepath.Join(config.DataDir, databaseName))
	} else {
		opened, err = postgres.OpenToRead(ctx, config.Store, config.Logger)
	}
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, opened.Close)
	return opened, nil
}

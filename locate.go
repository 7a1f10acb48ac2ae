package coracle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/postgres"
)

// locateStore turns the address of a store, which is a data folder or a postgres:// URL, into its configuration.
func locateStore(address string) (Config, error) {
	config := Config{Store: SQLite, DataDir: address, Logger: slog.New(slog.DiscardHandler)}
	switch {
	case postgres.IsURL(address):
		config.Store, config.DataDir = address, ""
	case address == "" || strings.Contains(address, "://") || strings.Contains(address, "password="):
		return config, fmt.Errorf("%q is neither a data folder nor a postgres:// URL", firstWord(address))
	case filepath.Base(address) == databaseName:
		config.DataDir = filepath.Dir(address)
	}
	return config, nil
}

// requireDatabase refuses a folder with no database, as opening it would create one.
func requireDatabase(config Config) error {
	if config.Store != SQLite {
		return nil
	}
	_, err := os.Stat(filepath.Join(config.DataDir, databaseName))
	return err
}

// requireUnused refuses a target before opening it migrates it, which would shut out the release that uses it.
func requireUnused(ctx context.Context, target Config) (err error) {
	if errors.Is(requireDatabase(target), fs.ErrNotExist) {
		return nil
	}
	holder := newServer()
	defer func() { err = errors.Join(err, holder.Close()) }()
	opened, err := holder.openToRead(ctx, target)
	if err == nil && opened.Heard() != store.FirstRevision {
		return fmt.Errorf("cannot copy into the target: %w", store.ErrNotEmpty)
	}
	return err
}

func locateUsedStore(address string) (Config, error) {
	config, err := locateStore(address)
	if err != nil {
		return config, err
	}
	if err := requireDatabase(config); err != nil {
		return config, fmt.Errorf("there is no store: %w", err)
	}
	return config, nil
}

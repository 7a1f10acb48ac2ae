package coracle

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/coracle/coracle/internal/store"
	"github.com/coracle/coracle/internal/store/postgres"
	"github.com/coracle/coracle/internal/store/sqlite"
)

// CopyStore copies all of one store into another that has never been used: objects with their
// UIDs and resourceVersions, history and credentials. Each is a data folder or a postgres:// URL.
// Servers may go on using the source, and the copy is of one moment. It is made whole or not at all.
// If progress is not nil, it is told the revision that the copy has reached, and the last one.
func CopyStore(ctx context.Context, from, to string, progress func(reached, last int64)) (err error) {
	source, err := locateStore(from)
	if err != nil {
		return err
	}
	target, err := locateStore(to)
	if err != nil {
		return err
	}
	if err := requireDatabase(source); err != nil {
		return fmt.Errorf("there is no store to copy: %w", err)
	}
	holder := newServer()
	defer func() { err = errors.Join(err, holder.Close()) }()
	reading, err := holder.openToRead(ctx, source)
	if err != nil {
		return err
	}
	if reading.Heard() == store.FirstRevision {
		return errors.New("there is nothing to copy: no server has used the source")
	}
	if err := holder.lockDataDir(target.DataDir); err != nil {
		return err
	}
	writing, err := holder.openDurable(ctx, target)
	if err != nil {
		return err
	}
	return reading.Export(ctx, func(content store.Content) error {
		if rows := content.Rows; progress != nil {
			content.Rows = func(yield func(store.Row, error) bool) {
				rows(func(row store.Row, err error) bool {
					progress(row.Revision, content.Position.Revision)
					return yield(row, err)
				})
			}
		}
		return writing.Import(ctx, content)
	})
}

// requireDatabase refuses a folder with no database, as opening it would create one.
func requireDatabase(config Config) error {
	if config.Store != SQLite {
		return nil
	}
	_, err := os.Stat(filepath.Join(config.DataDir, databaseName))
	return err
}

// openToRead opens a store that a server may be using.
func (s *Server) openToRead(ctx context.Context, config Config) (store.Durable, error) {
	if config.Store != SQLite {
		return s.openDurable(ctx, config)
	}
	opened, err := sqlite.Open(ctx, filepath.Join(config.DataDir, databaseName))
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, opened.Close)
	return opened, nil
}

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

package coracle

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/kubeconfig"
	"github.com/coracle/coracle/internal/storage/store"
)

// A data folder records which kind of store it was last used with. Without that,
// a forgotten or a stray --store would serve another world, and nothing would say so.

const (
	lastStoreName  = "store"
	kubeconfigName = "kubeconfig"
	postgresKind   = "postgres"
)

// lastUse is what a data folder tells of the last server that used it.
type lastUse struct {
	dir string
	// kind is SQLite, Memory or postgresKind. It is empty for a new folder, and for one from before the record.
	kind        string
	hasDatabase bool
	kubeconfig  []byte
}

func readLastUse(dir string) lastUse {
	if dir == "" {
		return lastUse{}
	}
	// A file that cannot be read is no evidence, and opening the store reports what is wrong with the folder.
	recorded, _ := os.ReadFile(filepath.Join(dir, lastStoreName))
	kubeconfig, _ := os.ReadFile(filepath.Join(dir, kubeconfigName))
	_, err := os.Stat(filepath.Join(dir, databaseName))
	return lastUse{dir: dir, kind: strings.TrimSpace(string(recorded)), hasDatabase: err == nil, kubeconfig: kubeconfig}
}

// checkDefault refuses to fall back on SQLite, when no store is named, in a folder that was last used with another.
func (u lastUse) checkDefault() error {
	var used string
	switch {
	case u.kind == postgresKind:
		used = "PostgreSQL"
	case u.kind == "" && !u.hasDatabase && len(u.kubeconfig) > 0:
		used = "a store other than SQLite"
	default:
		return nil
	}
	return fmt.Errorf("the data folder %s was last used with %s, and no store is named; "+
		"give --store as before, or --store sqlite to use SQLite in this folder from now on", u.dir, used)
}

// checkMove refuses a PostgreSQL database in place of the folder's SQLite store, unless it is a copy of that.
// It leaves an unused database unused, so that the copy can still be made.
func (u lastUse) checkMove(ctx context.Context, database store.Store) error {
	if !u.hasDatabase || u.kind == postgresKind {
		return nil
	}
	// A copy has the same credentials, which the folder's kubeconfig holds.
	if isCopy, err := auth.HasAdmin(ctx, database, kubeconfig.Parse(u.kubeconfig).CertData); isCopy || err != nil {
		return err
	}
	return fmt.Errorf("the data folder %s holds a SQLite store, and the database in --store is not a copy of it; "+
		"move the objects with \"coracle store copy\", or choose another --data-dir, or take %s out of the folder", u.dir, databaseName)
}

// record notes the kind of store that is now in use.
func (u lastUse) record(config Config) {
	kind := config.Store
	if kind != SQLite && kind != Memory {
		kind = postgresKind
	}
	switch {
	case u.dir == "" || kind == u.kind:
		return
	case kind == Memory && (u.hasDatabase || u.kind != ""):
		config.Logger.Warn("serving from memory, and leaving the data folder's own store untouched", "folder", u.dir)
		return
	case kind == postgresKind && u.hasDatabase:
		config.Logger.Warn("the data folder's SQLite store is no longer used", "file", filepath.Join(u.dir, databaseName))
	}
	// A full disk must not stop the start, and the next start tries again.
	if err := os.WriteFile(filepath.Join(u.dir, lastStoreName), []byte(kind+"\n"), 0o600); err != nil {
		config.Logger.Warn("cannot record the kind of store in the data folder", "error", err)
	}
}

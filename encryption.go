package coracle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/seal"
	"github.com/coracle/coracle/internal/storage/store"
)

// loadKeys reads a key file. With no path, it returns a keyring that opens nothing.
func loadKeys(path string) (*seal.Keyring, error) {
	if path == "" {
		return &seal.Keyring{}, nil
	}
	return seal.Load(path)
}

// checkEncryptedResources refuses a name that would seal nothing, and so leave in the clear what its user meant.
func checkEncryptedResources(keyFile string, resources []string) error {
	if len(resources) == 0 {
		return nil
	}
	if keyFile == "" {
		return errors.New("resources to encrypt need an encryption key file")
	}
	builtIn := storedKinds()
	for _, given := range resources {
		resource := strings.TrimPrefix(given, "-")
		switch {
		case given == "-secrets":
			return errors.New(`secrets are always encrypted with a key; to turn encryption off, start the key file with the line "none"`)
		case resource == store.AllResources, builtIn[store.Collection{Resource: resource}] != nil:
		case !couldBeCustom(resource, builtIn):
			return fmt.Errorf("there is no stored resource %q to encrypt; "+
				"give the plural name with its group, such as configmaps, deployments.apps or widgets.example.com", resource)
		}
	}
	return nil
}

// couldBeCustom reports whether a CRD may have a name. Its group has a dot, and is not one of the built-in kinds.
func couldBeCustom(resource string, builtIn map[store.Collection]*kind.Kind) bool {
	_, group, _ := strings.Cut(resource, ".")
	for _, k := range builtIn {
		if k.Group == group {
			return false
		}
	}
	// The Events of this group are stored as those of the core group.
	const events = "events.k8s.io"
	return group != events && strings.Contains(group, ".") && len(validation.IsDNS1123Subdomain(resource)) == 0
}

// checkRemovals refuses to take away a resource that would stay encrypted, as "*" has no exceptions.
func checkRemovals(next store.Sealing, resources []string) error {
	for _, given := range resources {
		if resource, isRemoval := strings.CutPrefix(given, "-"); isRemoval && next.Covers(resource) {
			return fmt.Errorf(`%q would stay encrypted; "*" has no exceptions, so give "-*" and then the resources to keep`, resource)
		}
	}
	return nil
}

// encryption is a server's keys, with the store that they have unlocked.
type encryption struct {
	keys *seal.Keyring
	// store is nil in memory, where nothing is encrypted.
	store   store.Sealable
	sealing store.Sealing
}

// unlock fails unless the keys are all that the store needs. It writes nothing.
func (e *encryption) unlock(ctx context.Context, objects store.Store) (err error) {
	if durable, is := objects.(store.Sealable); is {
		e.store = durable
		e.sealing, err = store.Unlock(ctx, durable, e.keys)
	}
	return err
}

// apply brings the store into line with the key file, and returns once all its records are.
func (e *encryption) apply(ctx context.Context, config Config) (err error) {
	if e.store == nil || !e.keys.HasFile() {
		return nil
	}
	change := func(current store.Sealing) store.Sealing {
		return current.With(e.keys.Writer(), config.EncryptedResources)
	}
	if err := checkRemovals(change(e.sealing), config.EncryptedResources); err != nil {
		return err
	}
	// A start that changes nothing takes no lock, and needs no free space.
	if change(e.sealing).Generation != e.sealing.Generation {
		if e.sealing, err = e.store.ChangeSealing(ctx, change); err != nil {
			return fmt.Errorf("cannot change the store's encryption: %w", err)
		}
	}
	if e.sealing, err = store.FinishSealing(ctx, e.store, e.sealing, config.Logger); err != nil {
		return fmt.Errorf("the rewrite for encryption has stopped with nothing lost, and the next start goes on with it: %w", err)
	}
	e.report(config)
	return nil
}

// report logs what is encrypted, which keys can be retired, and which files are not covered.
func (e *encryption) report(config Config) {
	log := config.Logger
	if e.sealing.Key == "" {
		log.Warn("encryption is off, as the key file starts with none")
	} else {
		log.Info("the store is encrypted", "key", e.sealing.Key, "resources", strings.Join(e.sealing.Resources, ","))
	}
	for _, key := range e.keys.Keys() {
		if !slices.Contains(e.sealing.NeededKeys(), key.ID) {
			log.Info("the store has nothing under this key of the key file", "line", key.Line, "key", key.ID)
		}
	}
	if config.DataDir == "" || e.sealing.Key == "" {
		return
	}
	if isInside(config.DataDir, config.EncryptionKeyFile) {
		log.Warn("the encryption key file is in the data folder, so whoever has a copy of the folder has the key")
	}
	for _, path := range filesFromBefore(config, e.sealing.Since) {
		log.Warn("this file may hold secrets in the clear, or under an earlier key; delete it", "file", path)
	}
}

func isInside(dir, path string) bool {
	dir, dirErr := filepath.Abs(dir)
	path, pathErr := filepath.Abs(path)
	relative, err := filepath.Rel(dir, path)
	return errors.Join(dirErr, pathErr, err) == nil && filepath.IsLocal(relative)
}

// filesFromBefore finds what a repair or a migration has left in the data folder before a time, and what a move to
// PostgreSQL has left at any time. Such a file may be the only copy of something, so it is for a person to delete.
func filesFromBefore(config Config, since time.Time) (paths []string) {
	add := func(dir string, isLeftOver func(fs.FileInfo) bool) {
		// A folder that cannot be read has nothing to show, and the store has been opened in spite of that.
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && isLeftOver(info) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	isOlder := func(info fs.FileInfo) bool { return !info.ModTime().After(since) }
	add(config.DataDir, func(info fs.FileInfo) bool {
		isKept := strings.HasPrefix(info.Name(), databaseName+".damaged-")
		if config.Store == SQLite {
			return isKept && isOlder(info)
		}
		return isKept || info.Name() == databaseName || info.Name() == databaseName+"-wal"
	})
	add(filepath.Join(config.DataDir, damagedFolder), isOlder)
	return paths
}

// warnOfUndefined names the custom resources to encrypt that have no CRD, as they may be misspelt.
func warnOfUndefined(ctx context.Context, config Config, objects store.Store) error {
	for _, resource := range config.EncryptedResources {
		if strings.HasPrefix(resource, "-") || !couldBeCustom(resource, storedKinds()) {
			continue
		}
		key := store.Key{Collection: store.Collection{Resource: kind.Definitions}, Name: resource}
		definition, err := objects.Get(ctx, key, objects.Heard())
		if err != nil {
			return err
		}
		if definition == nil {
			config.Logger.Warn("no CRD has the name of this resource to encrypt; it will be encrypted once one has",
				"resource", resource)
		}
	}
	return nil
}

package crd

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

// MigrateOptions adjust [Factory.Migrate].
type MigrateOptions struct {
	// Force migrates objects even if the storage version has no place for some of their fields.
	Force bool
	// Progress gets the number of objects done so far. Calls do not overlap.
	Progress func(objects int)
}

// Migration is the outcome of [Factory.Migrate].
type Migration struct {
	// Version is the storage version.
	Version string `json:"version"`
	// Objects counts those that were patched.
	Objects int `json:"objects"`
	// Trimmed are the versions that were taken out of status.storedVersions, and that can now be dropped.
	Trimmed []string `json:"trimmed,omitempty"`
}

// Migrate has the server store every object of a definition in the storage version, and then leaves only that
// in status.storedVersions. If it is stopped, or an object fails, the list stays as it was, and Migrate can run again.
// It returns an [UnsafeError], and writes nothing, if objects would lose fields.
//
// It also moves managed fields to the storage version, as one that is dropped would break server-side apply.
func (f *Factory) Migrate(ctx context.Context, name string, options MigrateOptions) (Migration, error) {
	live, err := f.Get(ctx, name)
	if err != nil {
		return Migration{}, err
	}
	stored := storageVersion(live)
	if stored == nil {
		return Migration{}, errors.New("it has no storage version")
	}
	migration := Migration{Version: stored.Name}
	older := slices.DeleteFunc(slices.Clone(live.Status.StoredVersions), func(version string) bool {
		return version == stored.Name
	})
	if len(older) == 0 {
		migration.Objects, err = f.forgetVersions(ctx, live)
		return migration, err
	}
	if err := f.awaitStorage(ctx, live); err != nil {
		return migration, err
	}
	if !options.Force {
		if err := f.checkMigration(ctx, live, older); err != nil {
			return migration, err
		}
	}
	migration.Objects, err = (rewriter{Factory: f, live: live, all: true, progress: options.Progress}).run(ctx)
	if err != nil {
		return migration, err
	}
	if err := f.trim(ctx, live); err != nil {
		return migration, err
	}
	migration.Trimmed = older
	return migration, nil
}

// forgetVersions takes the versions that a definition no longer has out of its objects' managed fields.
func (f *Factory) forgetVersions(ctx context.Context, live *Definition) (int, error) {
	if !isEstablished(live) || servedVersion(live) == nil {
		return 0, nil
	}
	return rewriter{Factory: f, live: live}.run(ctx)
}

// awaitStorage waits until the server has taken up the storage version. A write before that would store the old one.
func (f *Factory) awaitStorage(ctx context.Context, live *Definition) error {
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	version := servedVersion(live)
	if version == nil {
		return errors.New("its objects cannot be rewritten, as no version is served")
	}
	// This is how discovery names a storage version.
	sum := sha256.Sum256([]byte(path.Join(live.Spec.Group, storageVersion(live).Name, live.Spec.Names.Kind)))
	hash := base64.StdEncoding.EncodeToString(sum[:8])
	if err := poll(ctx, func() (bool, error) {
		listed, err := f.discover(ctx, resourceOf(live, version.Name))
		return listed != nil && (listed.StorageVersionHash == hash || listed.StorageVersionHash == "") &&
			f.routes(ctx, live), err
	}); err != nil {
		return fmt.Errorf("wait for the server to take up the storage version: %w", err)
	}
	return nil
}

func (f *Factory) checkMigration(ctx context.Context, live *Definition, older []string) error {
	if usesWebhook(live) {
		return nil
	}
	var report Report
	for _, name := range older {
		pair := versionPair{versionNamed(live, name), storageVersion(live)}
		if pair.from == nil || sameJSON(pair.from.Schema, pair.to.Schema) {
			continue
		}
		impacts, err := f.impacts(ctx, live, live, pair)
		if err != nil {
			return err
		}
		report.Impacts = mergeImpacts(report.Impacts,
			slices.DeleteFunc(impacts, func(impact Impact) bool { return len(impact.Lost) == 0 }))
	}
	if !report.Safe() {
		return &UnsafeError{Report: report}
	}
	return nil
}

func (f *Factory) trim(ctx context.Context, migrated *Definition) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live, err := f.Get(ctx, migrated.Name)
		if err != nil {
			return err
		}
		if live.UID != migrated.UID || live.Generation != migrated.Generation {
			return fmt.Errorf("%w; migrate it again", errAgain)
		}
		live.Status.StoredVersions = []string{storageVersion(live).Name}
		_, err = f.definitions.UpdateStatus(ctx, live, metav1.UpdateOptions{FieldManager: f.manager})
		return err
	})
}

package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// migrate replaces a file of an earlier format, whose pages in use have the given size. No connection may be open.
func (s *Store) migrate(ctx context.Context, used int64) error {
	began := time.Now()
	// A migration that was killed has left its draft, whose space is needed now.
	path, err := filepath.EvalSymlinks(s.path)
	if err == nil {
		err = errors.Join(discardDraft(path), removeIfPresent(s.reservePath()))
	}
	if err != nil {
		return err
	}
	needed, v := roomToMigrate(used), volumeOf(path)
	room := min(v.available+fileSize(path+"-wal"), v.fileLimit)
	// An attempt that cannot succeed would only fill the disk for other programs.
	if room < used/2 {
		return s.lacksRoom(needed, room)
	}
	err = s.migrateWhole(ctx)
	if isCorrupt(err) || errors.Is(err, ErrDamaged) {
		err = s.migrateDamaged(ctx, path, err)
	}
	switch {
	case err == nil:
		s.log.Info("migrated the store", "to", store.Format, "file", s.path, "took", time.Since(began).Round(time.Millisecond))
		return nil
	case errors.Is(s.explain(err), store.ErrDiskFull) && room < 2*needed:
		return s.lacksRoom(max(needed, room+room/4), room)
	}
	return fmt.Errorf("the migration to format %d has stopped with nothing lost, and the next start tries again: %w",
		store.Format, err)
}

// roomToMigrate estimates the size of the new file, which has shorter keys but also an index of labels.
func roomToMigrate(used int64) int64 { return used + used/4 + 1<<20 }

// explainFullDisk says what a migration will need, if a file could not even be checked for lack of space.
func (s *Store) explainFullDisk(ctx context.Context, cause error) error {
	if err := s.readers.close(); err != nil {
		return errors.Join(cause, err)
	}
	// In exclusive mode SQLite needs no shared-memory file.
	c, err := connect(ctx, s.path, "locking_mode = EXCLUSIVE")
	if err != nil {
		return cause
	}
	tx := c.session(ctx)
	format, used := tx.identify().format, tx.usedBytes()
	if errors.Join(tx.err, c.close()) != nil || format == store.Format {
		return cause
	}
	return s.lacksRoom(roomToMigrate(used), volumeOf(s.path).available)
}

func (s *Store) lacksRoom(needed, room int64) error {
	const mebibyte = 1 << 20
	return fmt.Errorf("%w: the migration to format %d writes a second file of up to about %d MiB, "+
		"and there is room for %d MiB; nothing is lost, and the earlier release still opens the store. "+
		"Free some space and start again, "+
		"or run \"coracle store copy %s FOLDER\" with a new folder on a larger volume, and serve that",
		store.ErrDiskFull, store.Format, (needed+mebibyte-1)/mebibyte, room/mebibyte, filepath.Dir(s.path))
}

// migrateWhole fails with damage unless a scan of the log finds every record that the other tables list.
func (s *Store) migrateWhole(ctx context.Context) error {
	return s.replace(ctx, "", func(old *transaction, l *layout, in *importer) {
		in.keepsRemains = true
		in.fill(ctx, store.WithProgress(old.content(l, logRows), s.log))
		for _, count := range []string{`SELECT count(*) FROM objects`, `SELECT count(*) FROM replaced`} {
			if in.err == nil && in.integer(count) != old.integer(count) {
				in.fail(cmp.Or(old.err, fmt.Errorf("%w: the log lacks a record", ErrDamaged)))
			}
		}
	})
}

// migrateDamaged reads around the faults of a file that the earlier release would have served, and keeps that file.
func (s *Store) migrateDamaged(ctx context.Context, path string, fault error) error {
	keepAs := DamagedName(path)
	s.log.Warn("the store has a fault; migrating all that can be read, and keeping the old file", "fault", fault, "as", keepAs)
	return s.replace(ctx, keepAs, func(old *transaction, l *layout, in *importer) {
		in.keepsRemains = true
		in.fill(ctx, store.WithProgress(old.salvagedContent(l), s.log))
	})
}

// DamagedName returns a new name under which to keep a database that has faults.
func DamagedName(path string) string {
	return path + ".damaged-" + time.Now().UTC().Format("20060102T150405.000")
}

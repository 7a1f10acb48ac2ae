package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/coracle/coracle/internal/storage/store"
)

// Rebuild replaces a database that has faults by a new one with all that can be read of it. Its damaged records
// have no value there. The old file gets the name keepAs, on the same volume. No process may have the database open.
func Rebuild(ctx context.Context, path, keepAs string) error {
	draft := path + ".rebuilt"
	discard := func() (err error) {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			err = errors.Join(err, removeIfPresent(draft+suffix))
		}
		return err
	}
	if err := discard(); err != nil {
		return err
	}
	if err := salvageInto(ctx, path, draft); err != nil {
		return errors.Join(err, discard())
	}
	// Closing removes a write-ahead log, unless it could not be checkpointed. One that stayed would be read with the wrong file.
	if fileSize(path+"-wal") > 0 || fileSize(draft+"-wal") > 0 {
		return errors.Join(fmt.Errorf("%s: another program has it open, or the disk is full", path), discard())
	}
	// With a link, and not a rename, there is a database under its name at every moment.
	if err := os.Link(path, keepAs); err != nil {
		return errors.Join(err, discard())
	}
	syncFolder(keepAs)
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	syncFolder(path)
	return nil
}

func salvageInto(ctx context.Context, path, draft string) (err error) {
	source, err := OpenDamaged(ctx, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	target, err := Open(ctx, draft)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	return source.export(ctx, salvageRows, func(content store.Content) error {
		// A record that has lost its name would be missing from a replay, so watches have to start again.
		content.Position.Compacted = content.Position.Revision
		return target.Import(ctx, content)
	})
}

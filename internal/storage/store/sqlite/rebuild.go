package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	codes "modernc.org/sqlite/lib"

	"github.com/coracle/coracle/internal/storage/store"
)

// Rebuild replaces a database that has faults by a new one, in the current format, with all that can be read of it.
// Its damaged records have no value there. The old file gets the name keepAs, on the same volume.
// No process may have the database open.
func Rebuild(ctx context.Context, path, keepAs string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	s := &Store{path: path}
	return s.explain(s.replace(ctx, keepAs, func(old *transaction, l *layout, in *importer) {
		in.fill(ctx, old.salvagedContent(l))
	}))
}

// salvagedContent returns what can be read of a database that has faults.
func (tx *transaction) salvagedContent(l *layout) store.Content {
	content := tx.content(l, salvageRows)
	// A record that has lost its name would be missing from a replay, and from a read of the past.
	content.Position.Compacted = content.Position.Revision
	content.Floor, content.Floors = content.Position.Revision, nil
	rows := content.Rows
	content.Rows = func(yield func(store.Row, error) bool) {
		rows(func(row store.Row, err error) bool {
			// The stored terms have no checksum, and may be the fault.
			switch {
			case row.Current && row.IsSealed():
				row.Terms = store.ConcealTerms(append(row.Terms, store.Unindexed))
			case row.Current && !row.Lost():
				row.Terms = store.TermsIn(row.Value)
			}
			return yield(row, err)
		})
	}
	return content
}

// errInUse refuses to replace a file under another connection, which would go on with the old one.
var errInUse = errors.New("another program has the database open; stop it, and try again")

// replace builds a new database from the old one, and puts it in that one's place. If keepAs is set, the old file
// gets that name. No connection of this store may be open.
func (s *Store) replace(ctx context.Context, keepAs string, fill func(old *transaction, l *layout, in *importer)) error {
	return s.replaceBy(ctx, keepAs, func(old *transaction, l *layout, path string) error {
		return writeDraft(ctx, path, func(tx *transaction) {
			fill(old, l, &importer{editor: newEditor(tx)})
			tx.fail(old.err)
		})
	})
}

// drafter makes a durable draft for a path from the database that is there.
type drafter func(old *transaction, l *layout, path string) error

// replaceBy is replace for any way to make the new database.
func (s *Store) replaceBy(ctx context.Context, keepAs string, draft drafter) error {
	if err := s.requireNoRescue(); err != nil {
		return err
	}
	// The new file belongs where the old one is, and not where a link to it is.
	path, err := filepath.EvalSymlinks(s.path)
	if err != nil {
		return err
	}
	// In exclusive mode the first read is refused if there is any other connection, and keeps later ones out.
	c, err := connect(ctx, path, "locking_mode = EXCLUSIVE")
	if err != nil {
		return err
	}
	if err := errors.Join(draftFrom(ctx, c, path, draft), c.close()); err != nil {
		return err
	}
	if err := retire(path, keepAs); err != nil {
		return errors.Join(err, discardDraft(path))
	}
	return installDraft(path)
}

func draftFrom(ctx context.Context, c *connection, path string, draft drafter) error {
	old := c.session(ctx)
	l := old.identify()
	if resultCode(old.err)&primary == codes.SQLITE_BUSY {
		return errInUse
	}
	if old.err != nil {
		return old.err
	}
	// The checkpoint comes first, as it frees space. After it the old file is whole without its write-ahead log.
	if err := c.run(ctx, `PRAGMA synchronous = FULL; PRAGMA fullfsync = 1; PRAGMA wal_checkpoint(TRUNCATE)`); err != nil {
		return err
	}
	old.ctx = ctx
	return draft(old, l, path)
}

// retire durably removes what SQLite keeps beside a closed database, which it would otherwise read with the next file.
func retire(path, keepAs string) error {
	if fileSize(path+"-wal") > 0 {
		return errInUse
	}
	if err := errors.Join(removeIfPresent(path+"-wal"), removeIfPresent(path+"-shm")); err != nil {
		return err
	}
	// With a link, and not a rename, there is a database under its name at every moment.
	if keepAs != "" {
		if err := os.Link(path, keepAs); err != nil {
			return fmt.Errorf("keep the old file: %w", err)
		}
		if err := syncFolder(keepAs); err != nil {
			return err
		}
	}
	return syncFolder(path)
}

package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/coracle/coracle/internal/storage/store"
)

// Scrub implements store.Sealable. SQLite leaves old bytes in free pages, in the gaps of pages in use and in the
// write-ahead log. So the rows are copied into a draft, which takes the place of all those files.
func (s *Store) Scrub(ctx context.Context) error {
	err := s.writer.transact(ctx, func(tx *transaction) {
		if sealer := s.sealer(tx); sealer != nil {
			tx.concealDepartures(sealer.Sealing)
		}
	}, nil)
	if err == nil {
		err = errors.Join(s.readers.close(), s.writer.close())
	}
	if err == nil {
		err = s.replaceBy(ctx, "", compactInto)
	}
	if err != nil {
		return s.explain(err)
	}
	s.readers = newReaders(s.path, &s.codec)
	return s.explain(s.connect(ctx))
}

// concealDepartures is store.ConcealTerms for the terms that the objects of covered resources once had.
func (tx *transaction) concealDepartures(sealing store.Sealing) {
	var covered []int64
	for r := range tx.rows(`SELECT id, resource FROM collections`) {
		if id, resource := r.integer(), r.text(); sealing.Covers(resource) {
			covered = append(covered, id)
		}
	}
	const revealing = ` FROM departures WHERE collection = ?1 AND term NOT IN (?2, ?3, ?4)`
	for _, id := range covered {
		tx.exec(`INSERT INTO departures SELECT ?1, ?2, path, revision`+revealing+`
			ON CONFLICT DO UPDATE SET revision = max(revision, excluded.revision)`,
			id, store.Unindexed, store.Protected, deletion)
		tx.exec(`DELETE`+revealing, id, store.Unindexed, store.Protected, deletion)
	}
}

// compactInto makes a durable draft for a path, with only the rows of the old database. A failure leaves no draft.
func compactInto(old *transaction, _ *layout, path string) (err error) {
	if err := discardDraft(path); err != nil {
		return err
	}
	used := old.usedBytes()
	if room := volumeOf(path).available; room < used {
		const mebibyte = 1 << 20
		return fmt.Errorf("%w: a second file of about %d MiB is needed, and %s has room for %d MiB",
			store.ErrDiskFull, used/mebibyte+1, filepath.Dir(path), room/mebibyte)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, discardDraft(path))
		}
	}()
	// The file is made here so that only its owner can read it.
	if err := os.WriteFile(draftOf(path), nil, 0o600); err != nil {
		return err
	}
	old.exec(`VACUUM INTO ?`, draftOf(path))
	if old.err != nil {
		return old.err
	}
	draft, err := connect(old.ctx, draftOf(path), "journal_mode = WAL")
	if err != nil {
		return err
	}
	if err := draft.close(); err != nil {
		return err
	}
	return syncPath(draftOf(path), os.O_RDWR)
}

package sqlite

import (
	"context"
	"errors"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, batches []store.Batch) ([]store.Outcome, error) {
	if s.budget.allowance.Add(-spaceFor(batches)) >= 0 {
		// Another program may have filled the disk since it was measured.
		if outcomes, err := s.commit(ctx, batches); !errors.Is(err, store.ErrDiskFull) {
			return outcomes, err
		}
	}
	return s.commitMeasured(ctx, batches)
}

func (s *Store) commit(ctx context.Context, batches []store.Batch) ([]store.Outcome, error) {
	var (
		outcomes []store.Outcome
		position store.Position
	)
	err := s.writer.transact(ctx, func(tx *transaction) {
		position = *s.position.Load()
		s.lastTime = max(s.lastTime, time.Now().UnixNano())
		c := newCommit(tx)
		writes, planned, err := store.Plan(c, position.Revision, time.Unix(0, s.lastTime), batches)
		tx.fail(err)
		outcomes = planned
		sealer := s.sealer(tx)
		if len(writes) == 0 || sealer == nil {
			return
		}
		kept := c.apply(writes, sealer)
		position.Revision += int64(len(writes))
		tx.exec(`UPDATE OR FAIL position SET revision = ?, kept = kept + ?, time = ?`, position.Revision, kept, s.lastTime)
	}, func() { s.position.Store(&position) })
	if err != nil {
		return nil, s.explain(err)
	}
	s.changed.Raise()
	return outcomes, nil
}

// commit shows the tables to store.Plan, and then writes what that has accepted.
type commit struct {
	*editor
	// terms has those of each object that Head has found, or that the commit has written.
	terms map[store.Key][]string
}

func newCommit(tx *transaction) *commit {
	return &commit{editor: newEditor(tx), terms: map[store.Key][]string{}}
}

// Head implements store.State.
func (c *commit) Head(key store.Key) (head store.Head, err error) {
	const query = `SELECT revision, uid, terminating, size, terms FROM objects
		WHERE collection = ? AND path = ? AND namespace_size = ?`
	for r := range c.rows(query, c.idOf(key.Collection), store.Path(key.Namespace, key.Name), int64(len(key.Namespace))) {
		head = store.Head{Revision: r.integer(), UID: r.text(), Terminating: r.flag(), Size: int(r.integer())}
		c.terms[key] = unpackTerms(r.blob())
	}
	return head, c.err
}

// Claimant implements store.State.
func (c *commit) Claimant(claim string) (store.Key, bool, error) {
	key, held := c.claimant(claim)
	return key, held, c.err
}

// apply writes consecutive changes, and returns the size of the values that they add to history.
func (c *commit) apply(writes []store.Write, sealer *store.Sealer) (kept int64) {
	var replaces, deletes bool
	for i := range writes {
		row := writes[i].Row()
		c.fail(sealer.Row(&row))
		c.write(&row, int64(writes[i].Replaces.Size))
		kept += row.Replaces.Size
		replaces = replaces || row.Op != store.Created
		deletes = deletes || row.Op == store.Deleted
	}
	before := writes[0].Record.Revision - 1
	if replaces {
		c.exec(`DELETE FROM owners WHERE revision IN (SELECT revision FROM replaced WHERE successor > ?)`, before)
		c.exec(`DELETE FROM claims WHERE revision IN (SELECT revision FROM replaced WHERE successor > ?)`, before)
	}
	if deletes {
		c.noteAbandoned(before)
	}
	c.flushTallies()
	return kept
}

func (c *commit) write(r *store.Row, replacedSize int64) {
	at, size := c.placeOf(r.Key), int64(r.ValueSize())
	c.appendRecord(at, r, r.StoredValue(), checksum(r.Value))
	terms := r.Terms
	switch r.Op {
	case store.Created:
		c.insertObject(at, r, r.Revision, size)
		c.count(at, r, store.Tally{Objects: 1, Bytes: size})
	case store.Updated:
		c.exec(`UPDATE OR FAIL objects SET revision = ?, uid = ?, terminating = ?, size = ?, expires = ?, terms = ?
			WHERE collection = ? AND path = ?`,
			r.Revision, r.UID, r.Terminating, size, expiry(r), packTerms(terms), at.collection, at.path)
		c.count(at, r, store.Tally{Bytes: size - replacedSize})
	case store.Deleted:
		terms = nil
		c.exec(`DELETE FROM objects WHERE collection = ? AND path = ?`, at.collection, at.path)
		c.depart(at, deletion, r.Revision)
		c.count(at, r, store.Tally{Objects: -1, Bytes: -replacedSize})
	}
	c.changeTerms(at, r.Revision, c.terms[r.Key], terms)
	c.terms[r.Key] = terms
}

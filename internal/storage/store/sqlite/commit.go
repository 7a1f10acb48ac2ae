package sqlite

import (
	"context"
	"errors"
	"math/bits"
	"strings"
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
		c        *commit
		outcomes []store.Outcome
		position store.Position
	)
	err := s.writer.transact(ctx, func(tx *transaction) {
		position = *s.position.Load()
		s.lastTime = max(s.lastTime, time.Now().UnixNano())
		c = s.newCommit(tx, batches)
		writes, planned, err := store.Plan(c, position.Revision, time.Unix(0, s.lastTime), batches)
		tx.fail(err)
		outcomes = planned
		sealer, err := s.codec.Sealer(c.known.sealing)
		tx.fail(err)
		if len(writes) == 0 || tx.err != nil {
			return
		}
		kept := c.apply(writes, sealer)
		position.Revision += int64(len(writes))
		tx.exec(`UPDATE OR FAIL position SET revision = ?, kept = kept + ?, time = ?`, position.Revision, kept, s.lastTime)
	}, func() {
		s.position.Store(&position)
		s.writer.memo = c.known
	})
	if err != nil {
		return nil, s.explain(err)
	}
	s.changed.Raise()
	return outcomes, nil
}

// commit shows the tables to store.Plan, and then writes what that has accepted.
type commit struct {
	*editor
	known *memo
	// objects has each object that has been looked up. A write keeps all but its Head up to date, as that is for Plan.
	objects map[store.Key]*object
}

// object is a current object, as a commit needs to know it. The zero value stands for none.
type object struct {
	store.Head
	terms []string
	// tied is set if it has rows in owners or claims.
	tied bool
}

// newCommit looks up the objects that the batches would change.
func (s *Store) newCommit(tx *transaction, batches []store.Batch) *commit {
	c := &commit{editor: newEditor(tx), known: s.recall(tx)}
	c.ids = c.known.ids
	keys := make([]store.Key, 0, len(batches))
	for _, batch := range batches {
		for i := range batch {
			keys = append(keys, batch[i].Key)
		}
	}
	c.objects = make(map[store.Key]*object, len(keys))
	c.lookUp(keys...)
	return c
}

// lookUp reads up to 16 objects with one statement, as the driver asks for the columns' names and types at each.
// Only powers of two occur, which keeps the prepared statements few.
func (c *commit) lookUp(keys ...store.Key) {
	for len(keys) > 0 {
		count := min(1<<(bits.Len(uint(len(keys)))-1), 16)
		found, args := make([]object, count), make([]any, 0, 4*count)
		for i, key := range keys[:count] {
			c.objects[key] = &found[i]
			args = append(args, int64(i), c.idOf(key.Collection), store.Path(key.Namespace, key.Name), int64(len(key.Namespace)))
		}
		query := `SELECT column1, revision, uid, terminating, size, terms,
				EXISTS (SELECT 1 FROM owners WHERE revision = o.revision) OR EXISTS (SELECT 1 FROM claims WHERE revision = o.revision)
			FROM (VALUES (?, ?, ?, ?)` + strings.Repeat(`, (?, ?, ?, ?)`, count-1) + `)
			CROSS JOIN objects o ON collection = column2 AND path = column3 AND namespace_size = column4`
		for r := range c.rows(query, args...) {
			o := &found[r.integer()]
			o.Head = store.Head{Revision: r.integer(), UID: r.text(), Terminating: r.flag(), Size: int(r.integer())}
			o.terms, o.tied = store.UnpackTerms(r.blob()), r.flag()
		}
		keys = keys[count:]
	}
}

// Head implements store.State.
func (c *commit) Head(key store.Key) (store.Head, error) {
	if found := c.objects[key]; found != nil {
		return found.Head, c.err
	}
	head, known := c.known.required[key]
	if !known {
		c.lookUp(key)
		head = c.objects[key].Head
		c.known.require(key, head)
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
	deletes := false
	for i := range writes {
		row := writes[i].Row()
		c.fail(sealer.Row(&row))
		c.write(&row, writes[i].Replaces)
		kept += row.Replaces.Size
		deletes = deletes || row.Op == store.Deleted
	}
	c.flushTallies()
	if deletes {
		c.noteAbandoned(writes[0].Record.Revision - 1)
	}
	return kept
}

func (c *commit) write(r *store.Row, replaced store.Head) {
	at, size, current := c.placeOf(r.Key), int64(r.ValueSize()), c.objects[r.Key]
	delete(c.known.required, r.Key)
	if current.tied {
		c.exec(`DELETE FROM owners WHERE revision = ?`, replaced.Revision)
		c.exec(`DELETE FROM claims WHERE revision = ?`, replaced.Revision)
	}
	c.appendRecord(at, r, r.StoredValue(), checksum(r.Value))
	next := object{terms: r.Terms, tied: len(r.Owners)+len(r.Claims) > 0}
	switch r.Op {
	case store.Created:
		c.insertObject(at, r, r.Revision, size)
		c.count(at, r, store.Tally{Objects: 1, Bytes: size})
	case store.Updated:
		c.exec(`UPDATE OR FAIL objects SET revision = ?, uid = ?, terminating = ?, size = ?, expires = ?, terms = ?
			WHERE collection = ? AND path = ?`,
			r.Revision, r.UID, r.Terminating, size, expiry(r), store.PackTerms(r.Terms), at.collection, at.path)
		c.count(at, r, store.Tally{Bytes: size - int64(replaced.Size)})
	case store.Deleted:
		next = object{}
		c.exec(`DELETE FROM objects WHERE collection = ? AND path = ?`, at.collection, at.path)
		c.depart(at, deletion, r.Revision)
		c.count(at, r, store.Tally{Objects: -1, Bytes: -int64(replaced.Size)})
	}
	c.changeTerms(at, r.Revision, current.terms, next.terms)
	*current = next
}

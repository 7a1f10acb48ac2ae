package fieldindex

import (
	"context"
	"errors"

	"github.com/coracle/coracle/internal/storage/store"
)

const (
	// perStep bounds the changes, the objects and the purges of one step. On SQLite, commits wait for a step.
	perStep = 512
	// idleRevisions is how many changes to other collections an index lets pass before it notes that it has.
	idleRevisions = 10_000
)

// ErrUnreadable is what an Update's Render returns for an object that every query has to look at for itself.
var ErrUnreadable = errors.New("the object cannot be indexed")

// Update brings an index closer to a revision. It holds nothing between steps, so any server can take the next one,
// also after a restart. Of two that try at once, one fails with store.ErrConflict.
type Update struct {
	Store Store
	Spec  Spec
	// Render returns an object's JSON as the index's version shows it.
	Render func(ctx context.Context, record *store.Record) ([]byte, error)
	// Target is the revision to reach, and Horizon the earliest at which the index is still to be read.
	Target, Horizon int64
}

// Step does a bounded part of the work in one transaction, and reports whether there may be more.
func (u Update) Step(ctx context.Context) (more bool, err error) {
	name := u.Spec.Name()
	stored, retired, err := u.Store.RangeEntries(ctx, store.EntryRange{
		Index: name, From: retiredPrefix, To: retiredPrefix + formatRevision(u.Horizon+1), Limit: perStep,
	})
	if err != nil {
		return false, err
	}
	before := parseState(stored)
	switch {
	case stored == "":
		first := state{Phase: building, Through: u.Target}
		return true, u.Store.EditIndex(ctx, store.IndexEdit{Index: name, State: first.String()})
	case before.Phase != building && before.Phase != ready:
		_, err := store.DropIndex(ctx, u.Store, name)
		return true, err
	}
	changes, after := newEdit(u.Store, name), before
	err = u.advance(ctx, changes, &after, retired)
	switch {
	case errors.Is(err, store.ErrCompacted), errors.Is(err, errMalformed):
		_, err := store.DropIndex(ctx, u.Store, name) // the index cannot go on from where it is, so it starts again
		return true, err
	case err != nil:
		return false, err
	case before.Phase == ready && len(changes.current)+len(retired) == 0 && after.Through-before.Through < idleRevisions:
		return false, nil
	}
	more = after.Phase == building || after.Through < u.Target || len(retired) == perStep
	return more, changes.commit(ctx, stored, after)
}

// advance follows the log, purges and builds, a little of each.
func (u Update) advance(ctx context.Context, changes *edit, s *state, retired []store.Entry) error {
	if err := u.follow(ctx, changes, s); err != nil {
		return err
	}
	for _, entry := range retired {
		until, err := changes.purge(entry)
		if err != nil {
			return err
		}
		s.Floor = max(s.Floor, until)
	}
	if s.Phase == building {
		return u.build(ctx, changes, s)
	}
	return nil
}

// follow applies the next changes to the collection.
func (u Update) follow(ctx context.Context, changes *edit, s *state) error {
	records, through, err := u.nextChanges(ctx, s.Through)
	if err != nil {
		return err
	}
	if err := changes.load(ctx, records); err != nil {
		return err
	}
	for i := range records {
		record := &records[i]
		value, err := u.valueOf(ctx, record)
		if err != nil {
			return err
		}
		changes.set(pathOf(record), value, record.Revision)
	}
	s.Through = through
	return nil
}

// nextChanges returns the first changes after a revision, and the revision through which there are no others.
func (u Update) nextChanges(ctx context.Context, after int64) (records []store.Record, through int64, err error) {
	if after >= u.Target {
		return nil, after, nil
	}
	span := store.Span{After: after, Through: u.Target, Collection: &u.Spec.Collection, Limit: perStep}
	records, err = u.Store.Changes(ctx, span)
	if len(records) == 0 {
		return nil, u.Target, err
	}
	// Only an empty read proves that the span is done. Without it, changes to other collections would keep the
	// index behind its target, and a busy one would be written without a pause.
	span.After, span.Limit = records[len(records)-1].Revision, 1
	further, err := u.Store.Changes(ctx, span)
	if len(further) == 0 {
		return records, u.Target, err
	}
	return records, span.After, nil
}

// build adds the next objects, as they are at the revision that the index has reached.
// A build therefore needs no old snapshot, however long it takes.
func (u Update) build(ctx context.Context, changes *edit, s *state) error {
	page, err := u.Store.Range(ctx, store.Query{
		Collection: u.Spec.Collection, From: s.Next, Revision: s.Through, Limit: perStep,
	})
	if err != nil {
		return err
	}
	if err := changes.load(ctx, page.Records); err != nil {
		return err
	}
	for i := range page.Records {
		record := &page.Records[i]
		if changes.current[pathOf(record)].value != "" {
			continue // it has changed during the build, and follow has added it
		}
		value, err := u.valueOf(ctx, record)
		if err != nil {
			return err
		}
		changes.set(pathOf(record), value, s.Through)
	}
	s.Next = page.Next
	if page.Next == "" {
		s.Phase, s.Floor = ready, s.Through
	}
	return nil
}

// valueOf returns the empty value for a delete.
func (u Update) valueOf(ctx context.Context, record *store.Record) (string, error) {
	if record.Op == store.Deleted {
		return "", nil
	}
	object, err := u.Render(ctx, record)
	if errors.Is(err, ErrUnreadable) {
		return unknown, nil
	}
	return truncate(u.Spec.Field.Key(object)), err
}

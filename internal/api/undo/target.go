package undo

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage/store"
)

// restoreVerb is the verb of the records that verbs.Service.Restore writes.
const restoreVerb = "undo"

// recordsPerRead is how many records of a name are read at a time in a walk that may pass many status writes.
const recordsPerRead = 32

// target returns the record to go back to, or nil if the object is to go.
func (u *undo) target(ctx context.Context) (found *store.Record, err error) {
	switch {
	case u.options.To != 0:
		found, err = u.exactly(ctx, u.options.To)
		u.resumed = err == nil && u.options.Resume && u.last.Op != store.Deleted && u.last.UID != found.UID
	case u.options.AsOf != "":
		found, err = u.asOf(ctx)
	default:
		found, err = u.beforeLastChange(ctx)
	}
	if err != nil || found == nil || !found.Terminating {
		return found, err
	}
	found, err = u.beforeMark(ctx, u.request.Ref, found.UID, found.Revision)
	if err == nil && !u.visible.has(found) {
		return nil, u.tooEarly(ctx)
	}
	return found, err
}

func (u *undo) tooEarly(ctx context.Context) error {
	return u.missing(ctx, u.request.Ref, u.visible, true)
}

// stateAt returns the object's last record up to a revision, which the user must be able to see.
func (u *undo) stateAt(ctx context.Context, revision int64) (*store.Record, error) {
	found, err := u.latest(ctx, u.request.Ref, revision, anyRecord)
	if err == nil && !u.visible.has(found) {
		return nil, u.tooEarly(ctx)
	}
	return found, err
}

func (u *undo) exactly(ctx context.Context, revision int64) (*store.Record, error) {
	found, err := u.stateAt(ctx, revision)
	if err == nil && found.Revision != revision {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s %q has no revision %d; the nearest before it is %d",
			found.Resource, found.Name, revision, found.Revision))
	}
	return found, err
}

// asOf returns the state at a point, or nil if the object did not exist. It pins the point in the options.
func (u *undo) asOf(ctx context.Context) (*store.Record, error) {
	v, err := u.request.Views.View(ctx)
	if err != nil {
		return nil, err
	}
	at, err := u.resolve(ctx, "asOf", u.options.AsOf, v.Revision())
	if err != nil {
		return nil, err
	}
	u.options.AsOf = at.pinned
	found, err := u.latest(ctx, u.request.Ref, at.revision, anyRecord)
	switch {
	case err != nil:
		return nil, err
	case at.revision < u.visible.floor:
		return nil, u.tooEarly(ctx)
	case !u.visible.has(found):
	case found.Op != store.Deleted || at.pinned == history.AtRevision(found.Revision):
		// History shows a delete with the object's last state, so naming its revision asks for that.
		return found, nil
	}
	// That there is no state proves that there was no object only where history is whole.
	reach, err := u.Log.Reach(ctx)
	if err == nil && !at.isWhole(reach) {
		err = u.tooEarly(ctx)
	}
	return nil, err
}

// beforeLastChange returns the state that the last change replaced, or nil if that was a create.
func (u *undo) beforeLastChange(ctx context.Context) (_ *store.Record, err error) {
	if u.undone, err = u.lastChange(ctx, u.options.SkipStatus); err != nil {
		return nil, err
	}
	first, err := u.firstInTransaction(ctx, u.undone)
	switch {
	case err != nil:
		return nil, err
	case first.Op == store.Deleted:
		return first, nil
	case first.Op == store.Updated:
		return u.stateAt(ctx, first.Revision-1)
	case u.options.Resume && first.Verb == restoreVerb:
		return u.restoredFrom(ctx, first)
	default:
		return nil, nil
	}
}

// firstInTransaction returns the object's first change in the transaction of another.
// Nobody has seen the states between the two, so an undo does not stop at them.
func (u *undo) firstInTransaction(ctx context.Context, change *store.Record) (*store.Record, error) {
	if change.Transaction == 0 || change.Transaction == change.Revision {
		return change, nil
	}
	first := change
	for record, err := range u.backward(ctx, u.request.Ref, change.Revision-1, recordsPerRead) {
		if err != nil || record.Transaction != change.Transaction {
			return first, err
		}
		first = &record
	}
	return first, nil
}

// lastChange returns the record of the change that an undo takes back by default. It passes over the updates with
// which the simulation has answered that change, since it would only make them again, and if asked over status writes.
func (u *undo) lastChange(ctx context.Context, skipStatus bool) (*store.Record, error) {
	// candidate is an update that counts unless the record before it has the same content.
	var candidate *store.Record
	var candidateDigest *digest
	for record, err := range u.backward(ctx, u.request.Ref, u.last.Revision, recordsPerRead) {
		if err != nil {
			return nil, err
		}
		if !u.visible.has(&record) || record.UID != u.last.UID {
			break
		}
		var recordDigest *digest
		if skipStatus {
			recordDigest = digestOfRecord(&record)
		}
		if candidate != nil && !sameContent(candidateDigest, recordDigest) {
			return candidate, nil
		}
		candidate, candidateDigest = &record, recordDigest
		switch {
		case record.Op != store.Updated:
			return candidate, nil
		case record.User == simulated.User:
			candidate = nil
		case !skipStatus:
			return candidate, nil
		}
	}
	return nil, u.tooEarly(ctx)
}

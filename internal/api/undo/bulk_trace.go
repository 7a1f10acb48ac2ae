package undo

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/auth/rbac"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage/store"
)

// transition is a change to an object, with the record that it replaced.
type transition struct {
	// previous is nil for a create, and if history no longer has it.
	change, previous *store.Record
	// after and before are their digests.
	after, before *digest
}

func (t transition) isStatusOnly() bool {
	return t.change.Op == store.Updated && sameContent(t.before, t.after)
}

func (t transition) changesStatus() bool {
	return t.before != nil && t.after != nil && t.before.status != t.after.status
}

// isUpkeep reports whether the server has made a change by itself, and would make it again.
func (t transition) isUpkeep() bool {
	aggregates := t.change.User == user.APIServerUser && t.change.Resource == rbac.ClusterRoles && t.change.Op == store.Updated
	return t.change.User == simulated.User || aggregates
}

func (t transition) isFinalizersOnly() bool {
	return t.change.Op == store.Updated && t.before != nil && t.after != nil &&
		t.before.body == t.after.body && t.before.owners == t.after.owners
}

// eachTransition visits the visible changes to a name after a revision, the latest first, while visit returns true.
func (b *bulk) eachTransition(
	ctx context.Context, ref history.Ref, after int64, visit func(transition) (bool, error),
) error {
	visible, err := b.horizonFor(ctx, ref)
	if visible == nil {
		return err
	}
	var t transition
	for record, err := range b.backward(ctx, ref, b.view.Revision(), recordsPerRead) {
		if err == nil {
			err = b.spend(len(record.Value))
		}
		if err != nil {
			return err
		}
		state := digestOfRecord(&record)
		if t.change != nil {
			if t.change.Op != store.Created && record.UID == t.change.UID {
				t.previous, t.before = &record, state
			}
			if more, err := visit(t); err != nil || !more {
				return err
			}
		}
		if record.Revision <= after || !visible.has(&record) {
			return nil
		}
		t = transition{change: &record, after: state}
	}
	if t.change != nil {
		_, err = visit(t)
	}
	return err
}

// trace sums up the changes to one name since the start of the span.
type trace struct {
	// last is the name's latest record.
	last *store.Record
	// first is the earliest selected change. The object is to get back the state before it.
	first transition
	// final is the latest selected change.
	final *store.Record
	// later and between are changes by others: after final, and between first and final.
	// foreign is one that has yet to be told as either.
	later, between, foreign *store.Record
	// othersFinalizers is set if others have changed the finalizers, and nothing else with them.
	othersFinalizers, keepFinalizers bool
	// statusChanged is set if the status is to go back too.
	statusChanged bool
	// othersStatus is the latest change to the status that is not taken back.
	// overStatus is the same, once it is known to have replaced a selected status-only write.
	othersStatus, overStatus *store.Record
	// undone is the latest write of an undo, unless a selected change has followed it.
	undone *store.Record
}

// traceAll gives each queued name its step or its conflict. The queue grows as cascades are found.
func (b *bulk) traceAll(ctx context.Context) error {
	for next := 0; next < len(b.queue); next++ {
		found := &trace{}
		err := b.eachTransition(ctx, b.queue[next], b.start.revision, func(t transition) (bool, error) {
			return true, b.judge(ctx, found, t)
		})
		if err == nil {
			err = b.decide(ctx, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// judge adds the next earlier change to a trace.
func (b *bulk) judge(ctx context.Context, found *trace, t transition) error {
	if found.last == nil {
		found.last = t.change
	}
	if t.change.Manager == agent && found.undone == nil && found.final == nil {
		found.undone = t.change
	}
	selected, err := b.selects(ctx, t.change)
	if err != nil {
		return err
	}
	selected = selected && (b.selection.Status || !t.isStatusOnly())
	found.judgeStatus(t, selected)
	switch {
	case selected:
		if found.final == nil {
			found.final, found.later, found.foreign = t.change, found.foreign, nil
		}
		found.first, found.between, found.keepFinalizers = t, found.foreign, found.othersFinalizers
		b.splits.noteSelected(t.change)
		return b.follow(ctx, t.change)
	case t.isStatusOnly() || t.isUpkeep():
	case t.isFinalizersOnly():
		found.othersFinalizers = true
	case found.foreign == nil || (found.foreign.Manager == agent && t.change.Manager != agent):
		found.foreign = t.change
	}
	return nil
}

// judgeStatus adds what the next earlier change has done to the status. Others' later status is never overwritten:
// it is kept, and is a conflict if it has replaced a write whose only purpose was the status.
func (t *trace) judgeStatus(next transition, selected bool) {
	switch {
	case !next.changesStatus() || next.change.Cause != "":
		// What a deletion does to the status is no choice of anyone's, and an object that is back has moved on from it.
	case !selected:
		t.othersStatus = cmp.Or(t.othersStatus, next.change)
	case t.othersStatus == nil:
		t.statusChanged = true
	case next.isStatusOnly() && !isServer(t.othersStatus.User):
		t.statusChanged, t.overStatus = true, t.othersStatus
	}
}

// decide makes the step for a trace, if it needs one.
func (b *bulk) decide(ctx context.Context, found *trace) error {
	first, wanted, current := found.first.change, found.first.previous, found.last
	switch {
	case first == nil:
		b.unchanged++
		return nil
	case auth.IsCredentials(first.Collection):
		b.leave(newItem(first, history.Keep), "users and keys are never undone; see coracle user revoke and rotate", nil)
		return nil
	case wanted == nil && first.Op != store.Created:
		return b.missing(ctx, refOf(first.Key), horizon{}, true)
	case current.Op == store.Deleted:
		current = nil
	}
	if b.isLeftToSimulation(wanted, current) {
		return nil
	}
	if wanted == nil && (current == nil || current.Terminating) {
		b.unchanged++
		return nil
	}
	i, err := found.item(wanted, current)
	if err != nil {
		return err
	}
	then, now := portableDigest(wanted), portableDigest(current)
	if i.Action == history.Revert && !current.Terminating {
		b.successors[wanted.UID] = current.UID
		// A controller or a person may have changed the object since an earlier run has taken it back.
		if i.isDone(then, now) || (found.isUndone() && i.isDone(then, portableDigest(found.undone))) {
			b.unchanged++
			return nil
		}
		b.fields[i] = slices.DeleteFunc(changedFields(then, now), func(path string) bool {
			return (path == "status" && i.keepStatus) || (path == "metadata.finalizers" && i.keepFinalizers)
		})
	}
	switch overwritten := found.overwritten(then, now); {
	case overwritten != nil:
		b.leave(i, fmt.Sprintf("it was %s afterwards", operationOf(overwritten.Op)), overwritten)
	case current != nil && current.Terminating:
		b.leave(i, "its deletion is under way; undo it once it has gone", nil)
	case wanted != nil && wanted.Terminating:
		b.leave(i, "its deletion had begun before", nil)
	case wanted != nil && wanted.Lost():
		b.leave(i, fmt.Sprintf("its state at revision %d is damaged in the store", wanted.Revision), nil)
	case wanted == nil && store.HasProtectAnnotation(current.Value):
		b.leave(i, "it is protected by the annotation "+store.ProtectAnnotation, nil)
	default:
		b.items = append(b.items, i)
	}
	return nil
}

// isUndone reports whether an undo has written today's object since the selected changes.
func (t *trace) isUndone() bool { return t.undone != nil && t.undone.UID == t.last.UID }

// overwritten returns a change by others that would be lost on the way from the state now to the state then, or nil.
func (t *trace) overwritten(then, now *digest) *store.Record {
	switch {
	case t.later == nil:
	case t.later.Manager == agent && then != nil && now != nil && then.body == now.body:
		// An earlier run of this undo has stopped before it had linked the object to all its owners.
	case t.final.Op != store.Deleted && sameContent(portableDigest(t.final), now):
		// The later changes have taken each other back.
	default:
		return t.later
	}
	if t.overStatus != nil && then != nil && now != nil && then.status != now.status {
		return t.overStatus
	}
	return t.between
}

// isLeftToSimulation reports whether the simulation makes or removes the object by itself. Either state may be nil.
func (b *bulk) isLeftToSimulation(wanted, current *store.Record) bool {
	if wanted != nil && current != nil && wanted.UID == current.UID {
		return false
	}
	return (wanted == nil || b.isDerived(wanted)) && (current == nil || b.isDerived(current)) &&
		(wanted != nil || current != nil)
}

// item returns the step from one state to another, of which one may be nil.
func (t *trace) item(wanted, current *store.Record) (i *item, err error) {
	state := wanted
	switch {
	case wanted == nil:
		i, state = newItem(current, history.Delete), current
	case current == nil:
		i = newItem(wanted, history.Restore)
	default:
		i = newItem(wanted, history.Revert)
		i.keepStatus, i.keepFinalizers = !t.statusChanged, t.keepFinalizers
	}
	if current != nil {
		i.live = liveStateOf(current, true)
	}
	if !state.Lost() {
		i.owners, err = kind.OwnersIn(state.Value)
	}
	return i, err
}

// isDone reports whether a revert would change nothing.
func (i *item) isDone(then, now *digest) bool {
	return then != nil && now != nil && then.body == now.body && then.owners == now.owners &&
		(i.keepFinalizers || then.finalizers == now.finalizers) && (i.keepStatus || then.status == now.status)
}

package undo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage/store"
)

// undo is the way back for one object.
type undo struct {
	*Past
	request Request
	visible horizon
	// last is the latest record of the name.
	last *store.Record
	// wanted is the state to go back to. It is nil if the object is to go.
	wanted *store.Record
	root   *item
	// cause is that of the deletion which the undo goes back across, if it does.
	cause string
}

func conflict(ref history.Ref, why string) error {
	return apierrors.NewConflict(schema.ParseGroupResource(ref.Resource), ref.Name, errors.New(why))
}

func (p *Past) newUndo(ctx context.Context, r Request, latest, to int64) (*undo, error) {
	visible, err := p.admit(ctx, r)
	if err != nil {
		return nil, err
	}
	last, err := p.latest(ctx, r.Ref, math.MaxInt64, anyRecord)
	switch {
	case err != nil:
		return nil, err
	case !visible.has(last):
		return nil, p.missing(ctx, r.Ref, visible, false)
	case latest != 0 && latest != last.Revision:
		return nil, conflict(r.Ref,
			"the object has changed since the undo was planned; look at its history, and try again")
	case last.Terminating && last.Op != store.Deleted:
		return nil, conflict(r.Ref,
			"its deletion is under way, and can be undone once it has gone; see what its finalizers wait for")
	}
	u := &undo{Past: p, request: r, visible: visible, last: last, root: newItem(last, history.Delete)}
	target, err := u.target(ctx, to)
	if err != nil || target == nil {
		return u, err
	}
	if target.Lost() {
		why := fmt.Sprintf("its state at revision %d is damaged in the store; look at its history, and choose another",
			target.Revision)
		return nil, conflict(r.Ref, why)
	}
	u.wanted = target
	u.root = newItem(target, history.Revert)
	if last.Op == store.Deleted {
		u.root.Action = history.Restore
	}
	u.root.owners, err = kind.OwnersIn(target.Value)
	if err != nil || (last.UID == target.UID && last.Op != store.Deleted) {
		return u, err
	}
	ofTarget := func(record *store.Record) bool { return record.UID == target.UID }
	deletion, err := p.latest(ctx, r.Ref, last.Revision, ofTarget)
	if deletion != nil {
		u.cause = deletion.Cause
	}
	return u, err
}

// target returns the record to go back to, or nil if the object is to go.
func (u *undo) target(ctx context.Context, to int64) (*store.Record, error) {
	ref, from := u.request.Ref, to
	undone, err := u.lastChange(ctx)
	switch {
	case err != nil:
		return nil, err
	case to != 0:
	case undone.Op == store.Created:
		return nil, nil
	case undone.Op == store.Deleted:
		from = undone.Revision
	default:
		from = undone.Revision - 1
	}
	found, err := u.latest(ctx, ref, from, anyRecord)
	switch {
	case err != nil:
		return nil, err
	case !u.visible.has(found):
		return nil, u.missing(ctx, ref, u.visible, true)
	case to != 0 && found.Revision != to:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s %q has no revision %d; the nearest before it is %d",
			ref.Resource, ref.Name, to, found.Revision))
	}
	if !found.Terminating {
		return found, nil
	}
	found, err = u.beforeMark(ctx, ref, found.UID, found.Revision)
	if err == nil && !u.visible.has(found) {
		return nil, u.missing(ctx, ref, u.visible, true)
	}
	return found, err
}

// lastChange returns the record of the change that an undo takes back by default. It passes over the
// updates with which the simulation has answered that change, since it would only make them again.
func (u *undo) lastChange(ctx context.Context) (*store.Record, error) {
	counts := func(record *store.Record) bool { return record.User != simulated.User || record.Op != store.Updated }
	if counts(u.last) {
		return u.last, nil
	}
	found, err := u.latest(ctx, u.request.Ref, u.last.Revision, counts)
	if err == nil && (!u.visible.has(found) || found.UID != u.last.UID) {
		err = u.missing(ctx, u.request.Ref, u.visible, true)
	}
	return found, err
}

// beforeMark returns the last record from before an object began to terminate, given a revision at which it had.
// It is nil if history no longer has that.
func (p *Past) beforeMark(ctx context.Context, ref history.Ref, uid string, marked int64) (*store.Record, error) {
	earlier, err := p.latest(ctx, ref, marked-1, func(other *store.Record) bool { return !other.Terminating })
	if err != nil || earlier == nil || earlier.UID != uid {
		return nil, err
	}
	return earlier, nil
}

// items returns all that the undo has to do as things stand, the root first, if the user may do it all.
// It leaves out the steps that have been taken, which are given by UID.
func (u *undo) items(ctx context.Context, taken map[string]history.Action) ([]*item, error) {
	all := []*item{u.root}
	if u.cause != "" {
		var err error
		all, err = u.cascade(ctx)
		if err != nil {
			return nil, err
		}
	}
	all = slices.DeleteFunc(all, func(i *item) bool { return taken[i.uid] == i.Action })
	for _, each := range all {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := u.authorize(ctx, each); err != nil {
			return nil, err
		}
		if each.forgotten {
			return nil, u.missing(ctx, each.Ref, horizon{}, true)
		}
	}
	return all, nil
}

// Plan tells what it would take to go back to a revision, or one change if that is 0.
func (p *Past) Plan(ctx context.Context, r Request, to int64) (*history.Plan, error) {
	u, err := p.newUndo(ctx, r, 0, to)
	if err != nil {
		return nil, err
	}
	items, err := u.items(ctx, nil)
	if err != nil {
		return nil, err
	}
	plan := &history.Plan{Ref: r.Ref, Latest: u.last.Revision, Steps: make([]history.Step, len(items))}
	for i, each := range items {
		plan.Steps[i] = each.Step
	}
	shown := newViewer(r)
	if u.root.Action != history.Restore {
		plan.Current, err = shown.show(u.last.Value)
	}
	if u.root.Action != history.Delete && err == nil {
		plan.To = u.wanted.Revision
		plan.Wanted, err = shown.show(u.wanted.Value)
	}
	return plan, err
}

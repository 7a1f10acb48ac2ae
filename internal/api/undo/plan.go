package undo

import (
	"context"
	"errors"
	"fmt"
	"math"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

// item is an object that an undo acts on.
type item struct {
	history.Step
	// record has the object's key and UID and, for a restore or a revert, the state to write.
	record *store.Record
	// owners are those that it had, by their UIDs of that time.
	owners []metav1.OwnerReference
	// forgotten is set if history no longer has the state to go back to.
	forgotten bool
}

// undo is the way back for one object.
type undo struct {
	*Past
	request Request
	visible horizon
	// last is the latest record of the name.
	last *store.Record
	root *item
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
		return nil, conflict(r.Ref, "the object has changed since the undo was planned; look at its history, and try again")
	case last.Terminating && last.Op != store.Deleted:
		return nil, conflict(r.Ref, "its deletion is under way, and can be undone once it has gone; see what its finalizers wait for")
	}
	u := &undo{Past: p, request: r, visible: visible, last: last, root: &item{Step: history.Step{Ref: r.Ref, Action: history.Delete}, record: last}}
	target, err := u.target(ctx, to)
	if err != nil || target == nil {
		return u, err
	}
	if target.Lost() {
		why := fmt.Sprintf("its state at revision %d is damaged in the store; look at its history, and choose another", target.Revision)
		return nil, conflict(r.Ref, why)
	}
	u.root.record, u.root.Action = target, history.Revert
	if last.Op == store.Deleted {
		u.root.Action = history.Restore
	}
	if u.root.owners, err = kind.OwnersIn(target.Value); err != nil || (last.UID == target.UID && last.Op != store.Deleted) {
		return u, err
	}
	deletion, err := p.latest(ctx, r.Ref, last.Revision, func(record *store.Record) bool { return record.UID == target.UID })
	if deletion != nil {
		u.cause = deletion.Cause
	}
	return u, err
}

// target returns the record to go back to, or nil if the object is to go.
func (u *undo) target(ctx context.Context, to int64) (*store.Record, error) {
	ref, from := u.request.Ref, to
	switch {
	case to != 0:
	case u.last.Op == store.Created:
		return nil, nil
	case u.last.Op == store.Deleted:
		from = u.last.Revision
	default:
		from = u.last.Revision - 1
	}
	found, err := u.latest(ctx, ref, from, anyRecord)
	switch {
	case err != nil:
		return nil, err
	case !u.visible.has(found):
		return nil, u.missing(ctx, ref, u.visible, true)
	case to != 0 && found.Revision != to:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s %q has no revision %d; the nearest before it is %d", ref.Resource, ref.Name, to, found.Revision))
	}
	if found, err = u.beforeDeletion(ctx, found); err == nil && !u.visible.has(found) {
		return nil, u.missing(ctx, ref, u.visible, true)
	}
	return found, err
}

// beforeDeletion returns a record or, if its object was terminating by then, the last one from before that.
// It is nil if history no longer has that.
func (p *Past) beforeDeletion(ctx context.Context, record *store.Record) (*store.Record, error) {
	if !record.Terminating {
		return record, nil
	}
	ref := refOf(record.Key)
	earlier, err := p.latest(ctx, ref, record.Revision-1, func(other *store.Record) bool { return !other.Terminating })
	if err != nil || earlier == nil || earlier.UID != record.UID {
		return nil, err
	}
	return earlier, nil
}

// items returns all that the undo has to do as things stand, the root first, if the user may do it all.
func (u *undo) items(ctx context.Context) ([]*item, error) {
	all := []*item{u.root}
	if u.cause != "" {
		var err error
		if all, err = u.cascade(ctx); err != nil {
			return nil, err
		}
	}
	for _, each := range all {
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
	items, err := u.items(ctx)
	if err != nil {
		return nil, err
	}
	plan, shown := &history.Plan{Ref: r.Ref, Latest: u.last.Revision}, newViewer(r)
	for _, each := range items {
		plan.Steps = append(plan.Steps, each.Step)
	}
	if u.root.Action != history.Restore {
		plan.Current, err = shown.show(u.last.Value)
	}
	if u.root.Action != history.Delete && err == nil {
		plan.To = u.root.record.Revision
		plan.Wanted, err = shown.show(u.root.record.Value)
	}
	return plan, err
}

package undo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/kind"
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
	// options are those of the request. undone is the change to take back, unless they name a point to go back to.
	options history.PlanOptions
	undone  *store.Record
	// resumed is set if an earlier undo has restored the root.
	resumed bool
	// restored takes the UIDs of the objects that earlier undos have restored to those that they have now.
	restored map[string]string
}

func conflict(ref history.Ref, why string) error {
	return apierrors.NewConflict(schema.ParseGroupResource(ref.Resource), ref.Name, errors.New(why))
}

func (p *Past) newUndo(ctx context.Context, r Request, latest int64, options history.PlanOptions) (*undo, error) {
	if options.To != 0 && options.AsOf != "" {
		return nil, apierrors.NewBadRequest("an undo takes either to or asOf")
	}
	visible, err := p.admit(ctx, r)
	if err != nil {
		return nil, err
	}
	u := &undo{Past: p, request: r, visible: visible, options: options, restored: map[string]string{}}
	if u.last, err = p.latest(ctx, r.Ref, math.MaxInt64, anyRecord); err != nil {
		return nil, err
	}
	if err := u.checkLast(ctx, latest); err != nil {
		return nil, err
	}
	if u.wanted, err = u.target(ctx); err != nil {
		return nil, err
	}
	if err := u.planRoot(); err != nil {
		return nil, err
	}
	if u.wanted == nil || (u.last.UID == u.wanted.UID && u.last.Op != store.Deleted) {
		return u, nil
	}
	ofTarget := func(record *store.Record) bool { return record.UID == u.wanted.UID }
	deletion, err := p.latest(ctx, r.Ref, u.last.Revision, ofTarget)
	if deletion != nil {
		u.cause = deletion.Cause
	}
	return u, err
}

// checkLast refuses an object that cannot be undone now, or has changed since a plan saw its revision latest.
func (u *undo) checkLast(ctx context.Context, latest int64) error {
	ref := u.request.Ref
	if !u.visible.has(u.last) {
		return u.missing(ctx, ref, u.visible, false)
	}
	if auth.IsCredentials(u.last.Collection) {
		return apierrors.NewBadRequest("users and keys are never undone; see coracle user add, revoke and rotate")
	}
	if latest != 0 && latest != u.last.Revision {
		change, err := u.lastChange(ctx, true)
		if err != nil || !u.options.SkipStatus || change.Revision > latest || latest > u.last.Revision {
			return conflict(ref, "the object has changed since the undo was planned; look at its history, and try again")
		}
	}
	if u.last.Terminating && u.last.Op != store.Deleted {
		return conflict(ref, "its deletion is under way, and can be undone once it has gone; see what its finalizers wait for")
	}
	return nil
}

// planRoot makes the step of the object itself.
func (u *undo) planRoot() (err error) {
	gone := u.last.Op == store.Deleted
	switch {
	case u.wanted == nil && gone:
		u.root = newItem(u.last, history.Keep)
	case u.wanted == nil:
		u.root = newItem(u.last, history.Delete)
	case u.wanted.Lost():
		return conflict(u.request.Ref, fmt.Sprintf(
			"its state at revision %d is damaged in the store; look at its history, and choose another", u.wanted.Revision))
	case gone:
		u.root = newItem(u.wanted, history.Restore)
	case u.resumed:
		u.root = newItem(u.wanted, history.Keep)
		u.restored[u.wanted.UID] = u.last.UID
	default:
		u.root = newItem(u.wanted, history.Revert)
		u.root.keepStatus = u.options.SkipStatus && u.undone != nil && sameStatus(u.undone, u.wanted)
	}
	u.root.live = liveStateOf(u.last, u.options.SkipStatus)
	if u.wanted != nil {
		u.root.owners, err = kind.OwnersIn(u.wanted.Value)
	}
	return err
}

func sameStatus(a, b *store.Record) bool {
	return gjson.GetBytes(a.Value, "status").Raw == gjson.GetBytes(b.Value, "status").Raw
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
// For a run, it leaves out the steps that have been taken, which are given by UID, and a root that is kept.
func (u *undo) items(ctx context.Context, taken map[string]history.Action) ([]*item, error) {
	all := []*item{u.root}
	if u.cause != "" {
		var err error
		all, err = u.cascade(ctx)
		if err != nil {
			return nil, err
		}
	}
	isTaken := func(i *item) bool { return taken[i.uid] == i.Action }
	all = slices.DeleteFunc(all, isTaken)
	if u.resumed {
		left, err := u.unfinished(ctx, all)
		if err != nil {
			return nil, err
		}
		all = slices.DeleteFunc(left, isTaken)
	}
	if taken != nil {
		all = slices.DeleteFunc(all, func(i *item) bool { return i.Action == history.Keep })
	}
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

// Plan tells what an undo would do.
func (p *Past) Plan(ctx context.Context, r Request, options history.PlanOptions) (*history.Plan, error) {
	u, err := p.newUndo(ctx, r, 0, options)
	if err != nil {
		return nil, err
	}
	if u, err = u.preferResumption(ctx); err != nil {
		return nil, err
	}
	items, err := u.items(ctx, nil)
	if err != nil {
		return nil, err
	}
	plan := &history.Plan{
		Ref: r.Ref, Latest: u.last.Revision, Steps: make([]history.Step, len(items)), Options: u.options, Resumed: u.resumed,
	}
	for i, each := range items {
		plan.Steps[i] = each.Step
	}
	s, err := p.newSight(ctx, r)
	if err != nil {
		return nil, err
	}
	if plan.Consequences, err = s.consequences(ctx, items); err != nil {
		return nil, err
	}
	if plan.Transaction, err = u.transaction(ctx); err != nil {
		return nil, err
	}
	shown := newViewer(r)
	if u.last.Op != store.Deleted {
		plan.Current, err = shown.show(u.last.Value)
	}
	if u.wanted != nil && err == nil {
		plan.To = u.wanted.Revision
		plan.Wanted, err = shown.showWanted(u.root, u.wanted.Value, u.last.Value)
	}
	return plan, err
}

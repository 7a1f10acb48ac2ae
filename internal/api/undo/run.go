package undo

import (
	"context"
	"errors"
	"maps"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/verbs"
)

// run is an undo under way.
type run struct {
	*undo
	report func(history.Step)
	// taken has the steps that have been tried, by UID.
	taken map[string]history.Action
	// order is that of the current round.
	order *schedule
	// failed has the handles of the items that could not be restored.
	failed map[string]bool

	// act, if set, carries out a wave of steps in place of takeEach.
	act func(ctx context.Context, items []*item, step step) error

	// mu guards report, and successors while a wave is written.
	mu sync.Mutex
	// successors takes the UID of a deleted object to that of the one in its place.
	successors map[string]string
}

// step takes one item's step.
type step func(context.Context, *item) error

func newRun(u *undo, report func(history.Step)) *run {
	return &run{
		undo: u, report: report,
		taken: map[string]history.Action{}, failed: map[string]bool{}, successors: maps.Clone(u.restored),
	}
}

// Undo does what Plan tells for the same options, unless the object has changed since its revision latest.
// It reports each step once it is taken. If that of the object itself fails, it reports nothing, and nothing has changed.
func (p *Past) Undo(
	ctx context.Context, request Request, latest int64, options history.PlanOptions, report func(history.Step),
) error {
	if latest <= 0 {
		return apierrors.NewBadRequest("an undo needs latest, the revision at which it was planned")
	}
	u, err := p.newUndo(ctx, request, latest, options)
	if err != nil {
		return err
	}
	r := newRun(u, report)
	// The collector may still be at work on the deletion, so go on until it has left nothing new.
	for {
		items, err := u.items(ctx, r.taken)
		if err != nil || len(items) == 0 {
			return err
		}
		maps.Copy(r.successors, u.restored)
		if err := r.round(ctx, items); err != nil {
			return err
		}
	}
}

// round restores owners before dependents, and then links what is left: survivors, and objects that own each other.
func (r *run) round(ctx context.Context, items []*item) error {
	var written, unlinked []*item
	for _, each := range items {
		r.taken[each.uid] = each.Action
		switch each.Action {
		case history.Relink:
			unlinked = append(unlinked, each)
		default:
			written = append(written, each)
		}
	}
	r.order = newSchedule(written)
	for {
		wave, early := r.order.next(r.root)
		if len(wave) == 0 {
			break
		}
		if early {
			link := *wave[0]
			link.Step = history.Step{Ref: link.Ref, Action: history.Relink}
			unlinked = append(unlinked, &link)
		}
		if err := r.take(ctx, wave, r.write); err != nil {
			return err
		}
		r.order.finish(wave)
		r.noteFailures(wave)
	}
	r.order = nil // the next round's search should not have this one's items in memory too
	return r.take(ctx, unlinked, r.relink)
}

func (r *run) noteFailures(wave []*item) {
	for _, each := range wave {
		for _, handle := range each.handles() {
			if each.Error != "" && each.Action == history.Restore {
				r.failed[handle] = true
			} else {
				delete(r.failed, handle)
			}
		}
	}
}

// errNothingToDo leaves a step out of the report.
var errNothingToDo = errors.New("nothing to do")

func (r *run) take(ctx context.Context, items []*item, act step) error {
	if r.act != nil {
		return r.act(ctx, items, act)
	}
	return r.takeEach(ctx, items, act)
}

// takeEach carries out the steps of items, many at a time. One that fails does not stop the others.
func (r *run) takeEach(ctx context.Context, items []*item, act step) error {
	return verbs.EachWithin(ctx, verbs.Values(items), sizeOf, func(ctx context.Context, each *item) error {
		if each.Error == "" {
			switch err := act(ctx, each); {
			case errors.Is(err, errNothingToDo):
				return nil
			case err != nil && each == r.root:
				return err
			case err != nil:
				each.Error = err.Error()
			}
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.report(each.Step)
		return ctx.Err()
	})
}

func (r *run) successor(uid string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.successors[uid]
}

func (r *run) succeed(old, uid string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.successors[old] = uid
}

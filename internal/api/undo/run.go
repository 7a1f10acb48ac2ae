package undo

import (
	"context"
	"errors"
	"slices"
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
	// due has the handles of the items still to be restored, and failed those of the ones that could not be.
	due, failed map[string]bool

	// mu guards report, and successors while a wave is written.
	mu sync.Mutex
	// successors takes the UID of a deleted object to that of the one in its place.
	successors map[string]string
}

// Undo goes back to a revision, or one change if that is 0, unless latest is no longer the object's last revision.
// It reports each step once it is taken. If that of the object itself fails, it reports nothing, and nothing has changed.
func (p *Past) Undo(ctx context.Context, r Request, latest, to int64, report func(history.Step)) error {
	if latest <= 0 {
		return apierrors.NewBadRequest("an undo needs latest, the revision at which it was planned")
	}
	u, err := p.newUndo(ctx, r, latest, to)
	if err != nil {
		return err
	}
	under := &run{undo: u, report: report, taken: map[string]history.Action{}, due: map[string]bool{}, failed: map[string]bool{}, successors: map[string]string{}}
	// The collector may still be at work on the deletion, so go on until it has left nothing new.
	for {
		items, err := u.items(ctx)
		if err != nil {
			return err
		}
		items = slices.DeleteFunc(items, func(i *item) bool { return under.taken[i.record.UID] == i.Action })
		if len(items) == 0 {
			return nil
		}
		if err := under.round(ctx, items); err != nil {
			return err
		}
	}
}

// round restores owners before dependents, and then links what is left: survivors, and objects that own each other.
func (r *run) round(ctx context.Context, items []*item) error {
	var waiting, unlinked []*item
	for _, each := range items {
		if r.taken[each.record.UID] = each.Action; each.Action == history.Relink {
			unlinked = append(unlinked, each)
			continue
		}
		waiting = append(waiting, each)
		mark(r.due, each, true)
	}
	for len(waiting) > 0 {
		var wave []*item
		if wave, waiting = r.nextWave(waiting); r.waits(wave[0]) {
			unlinked = append(unlinked, &item{Step: history.Step{Ref: wave[0].Ref, Action: history.Relink}, record: wave[0].record, owners: wave[0].owners})
		}
		if err := r.take(ctx, wave, r.write); err != nil {
			return err
		}
		for _, each := range wave {
			mark(r.due, each, false)
			mark(r.failed, each, each.Error != "")
		}
	}
	return r.take(ctx, unlinked, r.relink)
}

func mark(set map[string]bool, i *item, value bool) {
	for _, handle := range i.handles() {
		set[handle] = value
	}
}

func (r *run) waits(i *item) bool {
	return slices.ContainsFunc(i.parents(), func(parent string) bool { return r.due[parent] })
}

// nextWave splits off the items that wait for no other. The root goes first and alone, as does one item of a circle.
func (r *run) nextWave(waiting []*item) (wave, rest []*item) {
	for _, each := range waiting {
		if r.waits(each) {
			rest = append(rest, each)
		} else {
			wave = append(wave, each)
		}
	}
	if waiting[0] == r.root || len(wave) == 0 {
		return waiting[:1], waiting[1:]
	}
	return wave, rest
}

// errNothingToDo leaves a step out of the report.
var errNothingToDo = errors.New("nothing to do")

// take carries out the steps of items, many at a time.
func (r *run) take(ctx context.Context, items []*item, act func(context.Context, *item) error) error {
	return verbs.Each(ctx, items, func(ctx context.Context, each *item) error {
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

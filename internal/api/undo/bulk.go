package undo

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/storage/store"
)

// bulk is the plan of an undo of many objects. Like the undo of one, it holds no values.
type bulk struct {
	*sight
	selection history.Selection
	// The selected changes have start.revision < Revision <= through.
	start   point
	through int64
	act     *history.Act
	// named has the selection's objects, if it names any.
	named map[history.Ref]bool
	// unknown has those of them of which history has nothing, such as a misspelt one.
	unknown []history.Ref

	// queue has the names that may have a selected change, and queued the same as a set.
	queue  []history.Ref
	queued map[history.Ref]bool
	// followed has the causes whose records have been queued.
	followed map[string]bool
	// work is what the plan has read, counted as for a page of the feed.
	work int64

	items     []*item
	conflicts []history.Conflict
	// left has the items that will not be carried out.
	left      []*item
	fields    map[*item][]string
	unchanged int
	// heldBack counts the steps that are not taken, as they would undo only a part of a transaction.
	heldBack int
	splits   splitSearch
	// successors takes the UIDs of earlier states to those of the objects that now stand for them.
	successors map[string]string
}

func (p *Past) newBulk(ctx context.Context, r Request, asked history.BulkRequest) (*bulk, error) {
	s, err := p.newSight(ctx, r)
	if err != nil {
		return nil, err
	}
	b := &bulk{
		sight: s, selection: asked.Selection, queued: map[history.Ref]bool{}, followed: map[string]bool{},
		fields: map[*item][]string{}, successors: map[string]string{},
	}
	for _, stage := range []func(context.Context) error{
		b.selectChanges, b.traceAll, b.leaveUnwritable, b.leaveHomeless, b.leaveOccupied, b.addSurvivors,
	} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	if b.selection.Transaction != 0 && len(b.conflicts) > 0 && !asked.Stepwise {
		b.heldBack, b.items = len(b.items), nil
	}
	// Compaction may have overtaken the plan.
	return b, p.requireWhole(ctx, b.start)
}

// fitsTransaction leaves a tenth of the bytes for what admission adds.
func (b *bulk) fitsTransaction() bool {
	size := 0
	for _, each := range b.items {
		size += each.size
	}
	return len(b.items) <= verbs.MaxTransactionWrites && size <= verbs.MaxTransactionBytes/10*9
}

// digest stands for what the plan would do. It is the same after a write that has changed only a status.
func (b *bulk) digest() string {
	hash := sha256.New()
	for _, each := range b.items {
		_, _ = fmt.Fprintf(hash, "%q %s %s", each.Ref, each.Action, each.uid) // a hash does not fail
		if each.Action == history.Restore || each.Action == history.Revert {
			_, _ = fmt.Fprint(hash, each.revision)
		}
	}
	_, _ = fmt.Fprint(hash, len(b.conflicts))
	return hex.EncodeToString(hash.Sum(nil))
}

// PlanBulk tells what it takes to undo a selection of changes.
func (p *Past) PlanBulk(ctx context.Context, r Request, asked history.BulkRequest) (*history.BulkPlan, error) {
	b, err := p.newBulk(ctx, r, asked)
	if err != nil {
		return nil, err
	}
	plan := &history.BulkPlan{
		Selection: b.selection, Act: b.act, Atomic: !asked.Stepwise && b.fitsTransaction(),
		Conflicts: b.conflicts, Unchanged: b.unchanged, Digest: b.digest(), Steps: make([]history.PlannedStep, len(b.items)),
	}
	for i, each := range b.items {
		plan.Steps[i] = history.PlannedStep{Step: each.Step, Fields: b.fields[each]}
		if each.Action == history.Restore || each.Action == history.Revert {
			plan.Steps[i].To = each.revision
		}
	}
	if err := b.addStates(ctx, plan.Steps); err != nil {
		return nil, err
	}
	if b.named == nil && b.selection.Transaction == 0 {
		plan.Restricted, err = b.restricted(ctx, history.Ref{Namespace: b.selection.Namespace}, b.start.revision)
		if err != nil {
			return nil, err
		}
	}
	splits, err := b.splitWarnings(ctx)
	if err != nil {
		return nil, err
	}
	plan.Consequences, err = b.consequences(ctx, b.items)
	plan.Warnings = slices.Concat(plan.Warnings, splits, b.warnings())
	return plan, err
}

func (b *bulk) warnings() (warnings []string) {
	if b.heldBack > 0 {
		warnings = append(warnings, fmt.Sprintf("A transaction is taken back whole or not at all, so its "+
			"other objects (%d) are left too. A stepwise undo takes those back by themselves.", b.heldBack))
	}
	if len(b.unknown) > 0 {
		first := b.unknown[0]
		warnings = append(warnings, fmt.Sprintf("History has nothing of %d of the named objects, such as %s %.300q.",
			len(b.unknown), first.Resource, store.Path(first.Namespace, first.Name)))
	}
	return warnings
}

// addStates gives the first reverts both of their states. The steps are those of the items.
func (b *bulk) addStates(ctx context.Context, steps []history.PlannedStep) error {
	const most, mostBytes = 50, 4 << 20
	count, size := 0, 0
	for i, each := range b.items {
		if each.Action != history.Revert || count == most || size+2*each.size > mostBytes {
			continue
		}
		states, err := b.Log.Records(ctx, []int64{each.revision, each.live.revision})
		if err != nil {
			return err
		}
		if len(states) < 2 {
			continue
		}
		count, size = count+1, size+len(states[0].Value)+len(states[1].Value)
		shown := newViewer(Request{Ref: each.Ref, ShowSecrets: b.request.ShowSecrets})
		if steps[i].Current, err = shown.show(states[1].Value); err != nil {
			return err
		}
		if steps[i].Wanted, err = shown.showWanted(each, states[0].Value, states[1].Value); err != nil {
			return err
		}
	}
	return nil
}

// leave takes note of an item that will not be carried out. later is the change that is in its way, if one is.
func (b *bulk) leave(i *item, reason string, later *store.Record) {
	left := history.Conflict{Ref: i.Ref, Reason: reason}
	if later != nil {
		left.Change = actOf(later)
	}
	i.Error = reason
	b.conflicts, b.left = append(b.conflicts, left), append(b.left, i)
}

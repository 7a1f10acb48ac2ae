package undo

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage/store"
)

// planWork bounds what one plan reads, counted as pageWork is.
const planWork = 2 << 30

func isServer(name string) bool { return name == user.APIServerUser || name == simulated.User }

// selectChanges works out the span, pins it in the selection, and queues the names to look at.
func (b *bulk) selectChanges(ctx context.Context) error {
	asked := b.selection
	switch {
	case asked.Transaction != 0:
		if len(asked.Objects) > 0 || string(asked.Since+asked.Until)+asked.By+asked.Manager+asked.Namespace != "" {
			return apierrors.NewBadRequest("a transaction is undone whole, so its selection can have no other limit")
		}
		return b.selectTransaction(ctx)
	case len(asked.Objects) > 0:
		return b.selectObjects(ctx)
	case asked.Since != "":
		return b.selectSpan(ctx)
	default:
		return apierrors.NewBadRequest("the selection needs since, objects or transaction")
	}
}

// pinSpan resolves the selection's span, which history must hold whole.
func (b *bulk) pinSpan(ctx context.Context) error {
	span, err := b.cursorOf(ctx, b.selection.Since, b.selection.Until, b.view.Revision())
	if err != nil {
		return err
	}
	if span.start.pinned == "" {
		return apierrors.NewBadRequest("since is blank")
	}
	// Neither end parts a transaction.
	b.start, b.through = span.start, span.through
	for _, end := range []*int64{&b.start.revision, &b.through} {
		if *end, err = store.TransactionEnd(ctx, b.Log.Scan, *end, b.view.Revision()); err != nil {
			return err
		}
	}
	b.selection.Since, b.selection.Until = b.start.pinned, history.AtRevision(b.through)
	return b.requireWhole(ctx, b.start)
}

func (b *bulk) selectSpan(ctx context.Context) error {
	if err := b.requireAnyRight(ctx, b.selection.Namespace); err != nil {
		return err
	}
	if err := b.pinSpan(ctx); err != nil {
		return err
	}
	b.splits.compound = map[int64]bool{}
	// A cascade may go on after the span's end.
	stretch := store.Stretch{After: b.start.revision, Through: b.view.Revision(), Limit: headersPerRead}
	for header, err := range store.Headers(ctx, b.Log.Scan, stretch) {
		if err == nil {
			err = b.consider(ctx, header)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// consider queues the name of a change if that is selected, and the caller may see it.
func (b *bulk) consider(ctx context.Context, header *store.Header) error {
	if err := b.spend(header.Size()); err != nil {
		return err
	}
	b.splits.noteScanned(&header.Record)
	if b.queued[refOf(header.Key)] || !inScope(header.Key, history.Ref{Namespace: b.selection.Namespace}) {
		return nil
	}
	if visible, err := b.sees(ctx, &header.Record); !visible {
		return err
	}
	if selected, err := b.selects(ctx, &header.Record); !selected {
		return err
	}
	return b.enqueue(refOf(header.Key))
}

func (b *bulk) selectObjects(ctx context.Context) error {
	b.named = map[history.Ref]bool{}
	for _, ref := range b.selection.Objects {
		key := store.Key{Collection: store.Collection{Resource: ref.Resource}, Namespace: ref.Namespace, Name: ref.Name}
		switch {
		case ref.Name == "":
			return apierrors.NewBadRequest("one of the " + ref.Resource + " has no name")
		case kind.Ephemeral(ref.Resource):
			b.leave(&item{Step: history.Step{Ref: ref}}, ref.Resource+" keep no history", nil)
			continue
		case !inScope(key, history.Ref{Namespace: b.selection.Namespace}):
			continue
		}
		if err := b.selectObject(ctx, ref); err != nil {
			return err
		}
	}
	if b.selection.Since == "" {
		if err := b.findLastApply(ctx); err != nil {
			return err
		}
	}
	return b.pinSpan(ctx)
}

func (b *bulk) selectObject(ctx context.Context, ref history.Ref) error {
	visible, err := b.horizonOf(ctx, b.request, ref)
	if err != nil || b.named[ref] {
		return err
	}
	b.named[ref] = true
	last, err := b.latest(ctx, ref, b.view.Revision(), anyRecord)
	if err != nil {
		return err
	}
	if !visible.has(last) {
		b.unknown = append(b.unknown, ref)
		return nil
	}
	return b.enqueue(ref)
}

func (b *bulk) selectTransaction(ctx context.Context) error {
	revision := b.selection.Transaction
	found, err := b.Log.Scan(ctx, store.Stretch{After: revision - 1, Through: min(revision, b.view.Revision()), Limit: 1})
	visible := false
	if err == nil && len(found) > 0 {
		visible, err = b.sees(ctx, &found[0].Record)
	}
	if err != nil {
		return err
	}
	if !visible {
		reach, err := b.Log.Reach(ctx)
		if err != nil {
			return err
		}
		refusal := apierrors.NewNotFound(schema.GroupResource{}, "")
		refusal.ErrStatus.Message = fmt.Sprintf("there is no change with the revision %d that you may read; %s",
			revision, describeReach(reach))
		return refusal
	}
	members, err := b.members(ctx, &found[0].Record)
	if err != nil {
		return err
	}
	named := &found[0].Record
	b.act, b.through = actOf(named), named.Revision
	for i := range members {
		member := &members[i].Record
		if isServer(member.User) {
			continue // a charge to a quota, which the server works out again
		}
		if err := b.enqueueAlong(ctx, member); err != nil {
			return err
		}
		b.through = member.Revision
		if b.queued[refOf(member.Key)] {
			b.act = actOf(member)
		}
	}
	b.selection.Status = true // a step that wrote a status is a part of the whole
	b.start = point{revision: cmp.Or(named.Transaction, named.Revision) - 1, next: named.Time}
	return b.requireWhole(ctx, b.start)
}

// selects reports whether a change is to be taken back. A part of a cascade goes by the delete that began it.
func (b *bulk) selects(ctx context.Context, change *store.Record) (bool, error) {
	origin, err := b.origin(ctx, change)
	if err != nil || origin == nil {
		return false, err
	}
	asked := b.selection
	return origin.Revision > b.start.revision && origin.Revision <= b.through &&
		isBy(origin, asked.By) && (asked.Manager == "" || asked.Manager == origin.Manager) &&
		(asked.By != "" || !isServer(origin.User)) &&
		(b.named == nil || b.named[refOf(change.Key)] || b.named[refOf(origin.Key)]), nil
}

// follow queues what a selected delete has taken along, unless a scan of the span has found that already.
func (b *bulk) follow(ctx context.Context, change *store.Record) error {
	scanned := b.named == nil && b.selection.Transaction == 0
	if scanned || change.Cause == "" || b.followed[change.Cause] {
		return nil
	}
	origin, err := b.origin(ctx, change)
	if err != nil || origin.Key != change.Key {
		return err
	}
	b.followed[change.Cause] = true
	for after := origin.Revision; ; {
		records, err := b.Log.Caused(ctx, change.Cause, after, headersPerRead)
		if err != nil || len(records) == 0 {
			return err
		}
		for i := range records {
			if err := cmp.Or(b.spend(len(records[i].Value)), b.enqueueAlong(ctx, &records[i])); err != nil {
				return err
			}
		}
		after = records[len(records)-1].Revision
	}
}

// enqueueAlong queues a name without which the undo would not be whole. A refusal does not give it away.
func (b *bulk) enqueueAlong(ctx context.Context, record *store.Record) error {
	if kind.Ephemeral(record.Resource) || b.isDerived(record) {
		return nil
	}
	visible, err := b.sees(ctx, record)
	if err != nil {
		return err
	}
	if !visible {
		why := fmt.Sprintf("User %q cannot undo changes that took along %s whose history the user may not read; "+
			"that takes the verbs get and %s", b.request.User.GetName(), record.Resource, Verb)
		return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New(why))
	}
	return b.enqueue(refOf(record.Key))
}

func (b *bulk) enqueue(ref history.Ref) error {
	if b.queued[ref] {
		return nil
	}
	if len(b.queue) == mostObjects {
		return tooLarge(fmt.Sprintf("has more than %d objects", mostObjects))
	}
	b.queued[ref], b.queue = true, append(b.queue, ref)
	return nil
}

// spend counts a record that has been read.
func (b *bulk) spend(size int) error {
	b.work += int64(headerWork + size)
	if b.work > planWork {
		return tooLarge("has too many changes to read for one plan")
	}
	return nil
}

func tooLarge(what string) error {
	return apierrors.NewRequestEntityTooLargeError(
		"the selection " + what + "; narrow it to a later start, a namespace or fewer objects")
}

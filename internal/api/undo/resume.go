package undo

import (
	"context"
	"math"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/simulated"
	"github.com/coracle/coracle/internal/storage/store"
)

// restoredFrom returns the delete that an earlier undo has taken back, and makes this undo carry that one on.
// The log itself says how far it came, so it does not matter where or how it was interrupted.
func (u *undo) restoredFrom(ctx context.Context, restore *store.Record) (*store.Record, error) {
	u.resumed = true
	return u.stateAt(ctx, restore.Revision-1)
}

// preferResumption returns the rest of an unfinished undo in place of u, if all that u would take back is a
// controller's answer to the object's return. The options of that plan name its target, so it runs as it was shown.
func (u *undo) preferResumption(ctx context.Context) (*undo, error) {
	if !u.options.Resume || u.undone == nil || u.undone.Op != store.Updated {
		return u, nil
	}
	last := transition{change: u.undone, after: digestOfRecord(u.undone), before: digestOfRecord(u.wanted)}
	if u.undone.User == u.request.User.GetName() && (!last.isFinalizersOnly() || last.isStatusOnly()) {
		return u, nil
	}
	deletion, err := u.deletionUndone(ctx)
	if err != nil || deletion == nil {
		return u, err
	}
	options := u.options
	options.To = deletion.Revision
	resumption, err := u.newUndo(ctx, u.request, 0, options)
	var left []*item
	if err == nil {
		left, err = resumption.items(ctx, nil)
	}
	if apierrors.IsForbidden(err) || apierrors.IsResourceExpired(err) || (err == nil && len(left) == 1) {
		return u, nil
	}
	return resumption, err
}

// deletionUndone returns the delete from which an undo has lately brought the object back, or nil.
func (u *undo) deletionUndone(ctx context.Context) (*store.Record, error) {
	const mostRecords = 1024
	read, restored := 0, false
	for record, err := range u.backward(ctx, u.request.Ref, u.undone.Revision, recordsPerRead) {
		read++
		switch {
		case err != nil || read > mostRecords || !u.visible.has(&record):
			return nil, err
		case record.UID == u.last.UID:
			restored = record.Op == store.Created && record.Verb == restoreVerb
		case restored:
			return &record, nil
		default:
			return nil, nil
		}
	}
	return nil, nil
}

// unfinished leaves of the items of a deletion those that earlier undos have not dealt with, and the root.
// An object whose name has had another since counts as restored, also if that has been deleted again on purpose.
func (u *undo) unfinished(ctx context.Context, items []*item) ([]*item, error) {
	// linked has the owners of the objects that exist, and pending the UIDs of those still to restore.
	linked, pending := map[*item][]metav1.OwnerReference{}, map[string]bool{}
	for _, each := range items {
		last, err := u.latest(ctx, each.Ref, math.MaxInt64, anyRecord)
		switch {
		case err != nil:
			return nil, err
		case each.Action == history.Restore && (last == nil || last.UID == each.uid || isStandIn(last)):
			pending[each.uid] = true
		case last != nil && last.Op != store.Deleted && !last.Terminating && !last.Lost():
			if last.UID != each.uid {
				u.restored[each.uid] = last.UID
			}
			if len(each.owners) > 0 && (last.UID == each.uid || last.Verb == restoreVerb) {
				if linked[each], err = kind.OwnersIn(last.Value); err != nil {
					return nil, err
				}
			}
		}
	}
	var left []*item
	for _, each := range items {
		if each == u.root || pending[each.uid] {
			left = append(left, each)
		}
		if owners, exists := linked[each]; exists && u.lacksOwner(each, owners, pending) {
			link := *each
			link.Step = history.Step{Ref: each.Ref, Action: history.Relink}
			left = append(left, &link)
		}
	}
	return left, nil
}

// isStandIn reports whether a record is of the bare ServiceAccount that the simulation gives a restored namespace.
func isStandIn(record *store.Record) bool {
	return record.User == simulated.User && record.Resource == "serviceaccounts"
}

// lacksOwner reports whether an object has yet to be linked to one of its owners that the undo brings back.
func (u *undo) lacksOwner(i *item, today []metav1.OwnerReference, pending map[string]bool) bool {
	return slices.ContainsFunc(i.owners, func(owner metav1.OwnerReference) bool {
		successor := u.restored[string(owner.UID)]
		isLinked := slices.ContainsFunc(today, func(has metav1.OwnerReference) bool { return string(has.UID) == successor })
		return pending[string(owner.UID)] || (successor != "" && !isLinked)
	})
}

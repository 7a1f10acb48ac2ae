package verbs

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// A server whose writers keep a namespace's quotas busy would win every race for them, against other replicas and against
// a client that edits a quota. So after each turnsBetweenYields it pauses for the time of two commits, up to longestYield.
const (
	turnsBetweenYields = 16
	longestYield       = 250 * time.Millisecond
)

// admitUsage returns what the commit has to charge to quotas, or nil. A dry run has no commit, and is judged here.
// It reads the server's latest view, so that a quota holds even if it was made while a webhook kept this write waiting.
func (w *write) admitUsage(ctx context.Context, obj, old kind.Object) (*quota.Write, error) {
	ledger := w.service.Admission.Quotas
	if ledger == nil || w.Trusted {
		return nil, nil
	}
	v := w.service.Cache.Latest()
	usage := quota.Write{Kind: w.Kind, Subresource: w.Subresource, Object: obj, Old: old, Undo: w.restoring != nil}
	limited, err := ledger.Limits(ctx, v, usage)
	if overlay := view.OverlayOf(ctx); overlay != nil && !limited && err == nil {
		limited, err = ledger.Limits(ctx, overlay, usage) // an earlier step may have made a quota
	}
	if !limited || err != nil {
		return nil, err
	}
	if w.dryRun {
		_, err := ledger.Charges(ctx, v, usage)
		return nil, err
	}
	// Saving an object may change it, and the charges are worked out after that.
	charged := usage
	charged.Object = kind.Copy(obj)
	return &charged, nil
}

// commitPrepared commits a write, in one batch with the new status of each quota that it uses. Each status is
// conditional on the revision that it was worked out from, so no set of writers and replicas can exceed a quota.
// Only a write that was prepared before a quota existed goes uncharged, until the next count.
// A race for a quota repeats only this step, and so calls no webhook again.
func (s *Service) commitPrepared(ctx context.Context, prepared Prepared) ([]store.Record, error) {
	if prepared.usage == nil {
		return s.Committer.Commit(ctx, prepared.Changes)
	}
	key := kind.BuiltinKey(quota.Resource, prepared.usage.Object.GetNamespace(), "")
	unlock, err := s.charging.lock(ctx, key)
	if err != nil {
		return nil, err
	}
	defer unlock()
	for ctx.Err() == nil {
		began := time.Now()
		charges, err := s.charges(ctx, s.Cache.Latest(), *prepared.usage)
		if err != nil {
			return nil, cmp.Or(s.overtaken(ctx, prepared), err)
		}
		records, err := s.Committer.Commit(ctx, append(charges, prepared.Changes...))
		if errors.Is(err, store.ErrConflict) && anyOutdated(ctx, s.Cache.Latest(), charges) {
			continue
		}
		if s.charging.countTurn(key)%turnsBetweenYields == 0 {
			pause(ctx, min(2*time.Since(began), longestYield))
		}
		return records, err
	}
	return nil, ctx.Err()
}

// overtaken returns the store's refusal if another write of the same object has got in first, and may be what fills
// the quota. The write is then prepared again, or is an undo with nothing to do. A plain create gets the quota's
// refusal whether or not its name is taken, as from kube-apiserver.
func (s *Service) overtaken(ctx context.Context, prepared Prepared) error {
	switch {
	case (prepared.nameTaken != nil && !prepared.usage.Undo) || !anyOutdated(ctx, s.Cache.Latest(), prepared.Changes):
		return nil
	case prepared.usage.Old == nil:
		return store.ErrExists
	}
	return store.ErrConflict
}

// charges returns the updates of the quotas' status, as the server's own writes.
func (s *Service) charges(ctx context.Context, v view.View, usage quota.Write) (changes store.Batch, err error) {
	ledger := s.Admission.Quotas
	charges, err := ledger.Charges(ctx, v, usage)
	if err != nil {
		return nil, err
	}
	for _, charge := range charges {
		w, err := s.newWrite(Request{
			Kind: ledger.Catalog.Builtin(quota.Resource), Namespace: usage.Object.GetNamespace(), Name: charge.Name,
			Subresource: "status", User: &user.DefaultInfo{Name: user.APIServerUser}, Agent: ServerManager, Trusted: true,
		}, "update", nil, "", "")
		if err != nil {
			return nil, err
		}
		w.view = v
		change, err := w.setQuotaStatus(ctx, charge.Status)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// setQuotaStatus returns a change even if the status stays the same, as it does when a write takes the place of a
// deleted object. Without one, two replicas could both give that place away.
func (w *write) setQuotaStatus(ctx context.Context, status corev1.ResourceQuotaStatus) (store.Change, error) {
	current, err := w.view.Get(ctx, w.key())
	if err != nil {
		return store.Change{}, err
	}
	old, err := w.load(ctx, current)
	if err != nil {
		return store.Change{}, err
	}
	obj := kind.Copy(old)
	obj.(*corev1.ResourceQuota).Status = status
	if obj, err = w.trackFields(old, obj); err != nil {
		return store.Change{}, err
	}
	saved, err := w.rules.Save(ctx, obj)
	if err != nil {
		return store.Change{}, err
	}
	return w.change(obj, saved, current)
}

// anyOutdated reports whether a view shows that one of the changes expects a revision that has been replaced.
func anyOutdated(ctx context.Context, v view.View, changes store.Batch) bool {
	for i := range changes {
		var revision int64 // which is also what a create expects
		current, err := v.Get(ctx, changes[i].Key)
		if current != nil {
			revision = current.Revision
		}
		if err == nil && revision != changes[i].Expect {
			return true
		}
	}
	return false
}

func pause(ctx context.Context, length time.Duration) {
	timer := time.NewTimer(length)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}

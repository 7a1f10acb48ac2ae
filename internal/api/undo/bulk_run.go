package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// UndoBulk carries out the plan that has a digest, unless the selection now needs another. It plans from the
// request's view, and writes from those of the given source. It reports each step once it is committed.
func (p *Past) UndoBulk(
	ctx context.Context, r Request, views view.Source, asked history.BulkRequest, report func(history.Step),
) error {
	if asked.Digest == "" {
		return apierrors.NewBadRequest("an undo needs the digest of its plan")
	}
	b, err := p.newBulk(ctx, r, asked)
	if err != nil {
		return err
	}
	if b.digest() != asked.Digest {
		refusal := apierrors.NewConflict(schema.GroupResource{}, "", nil)
		refusal.ErrStatus.Message = "objects have changed since the undo was planned, so nothing was done; plan it again"
		return refusal
	}
	if asked.Stepwise || !b.fitsTransaction() {
		return b.runStepwise(ctx, views, report)
	}
	return b.runAtomically(ctx, views, report)
}

func (b *bulk) newRun(views view.Source, report func(history.Step)) *run {
	request := b.request
	request.Views = views
	return newRun(&undo{Past: b.Past, request: request, restored: b.successors}, report)
}

// runStepwise authorizes each step again, as it may run for long enough that a namespace passes to another tenant.
func (b *bulk) runStepwise(ctx context.Context, views view.Source, report func(history.Step)) error {
	r := b.newRun(views, report)
	r.act = func(ctx context.Context, items []*item, act step) error {
		return r.takeEach(ctx, items, func(ctx context.Context, i *item) error {
			if err := r.authorize(ctx, i); err != nil {
				return err
			}
			return act(ctx, i)
		})
	}
	return r.phases(ctx, b.items)
}

func (b *bulk) runAtomically(ctx context.Context, views view.Source, report func(history.Step)) error {
	var taken []history.Step
	var refused *item
	_, err := b.Resources.Transact(ctx, views, false, func(t *verbs.Transaction) error {
		taken, refused = nil, nil
		r := b.newRun(t, nil)
		r.act = func(ctx context.Context, items []*item, act step) error {
			for _, each := range items {
				switch err := act(ctx, each); {
				case err == nil:
					taken = append(taken, each.Step)
				case !errors.Is(err, errNothingToDo):
					refused = each
					return err
				}
			}
			return nil
		}
		// A run writes its notes into the items, and the transaction may be tried again.
		items := make([]*item, len(b.items))
		for i, each := range b.items {
			items[i] = new(*each)
		}
		return r.phases(ctx, items)
	})
	if err != nil {
		return nameStep(refused, err)
	}
	for _, each := range taken {
		report(each)
	}
	return nil
}

// nameStep says which step has refused a transaction, if one has.
func nameStep(refused *item, err error) error {
	refusal, isStatus := errors.AsType[*apierrors.StatusError](err)
	if refused == nil || !isStatus {
		return err
	}
	status := refusal.Status()
	status.Message = fmt.Sprintf("nothing was changed, as the step to %s %s %q failed: %s",
		refused.Action, refused.Resource, store.Path(refused.Namespace, refused.Name), status.Message)
	return &apierrors.StatusError{ErrStatus: status}
}

// phases takes all steps. A delete goes first if it can, which frees the addresses, ports and quota that the earlier
// objects need, and takes a bad webhook out of their way. Those wait that could take along an object which is yet to
// get back its owners, or the caller's own rights. Namespaces and CRDs go last.
func (r *run) phases(ctx context.Context, items []*item) error {
	var deletes, writes, early, late, last []*item
	var uids []string
	for _, each := range items {
		if each.Action == history.Delete {
			deletes, uids = append(deletes, each), append(uids, each.uid)
		} else {
			writes = append(writes, each)
		}
	}
	isOwner := map[string]bool{}
	for some := range slices.Chunk(uids, ownersPerQuery) {
		owners, err := r.Resources.Owners(ctx, some)
		if err != nil {
			return err
		}
		for _, uid := range owners {
			isOwner[uid] = true
		}
	}
	for _, each := range deletes {
		switch {
		case each.Resource == kind.Namespaces || each.Resource == kind.Definitions:
			last = append(last, each)
		case isOwner[each.uid] || strings.HasSuffix(each.Resource, "."+rbacv1.GroupName):
			late = append(late, each)
		default:
			early = append(early, each)
		}
	}
	if err := r.take(ctx, early, r.write); err != nil {
		return err
	}
	if err := r.round(ctx, writes); err != nil {
		return err
	}
	// The plan has counted on the reverts to take their objects from the owners that go.
	if slices.ContainsFunc(writes, func(i *item) bool { return i.Action == history.Revert && i.Error != "" }) {
		for _, each := range late {
			if isOwner[each.uid] {
				each.Error = "it has dependents, and is kept until all reverts have succeeded"
			}
		}
	}
	if err := r.take(ctx, late, r.write); err != nil {
		return err
	}
	return r.take(ctx, last, r.write)
}

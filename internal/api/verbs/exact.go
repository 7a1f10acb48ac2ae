package verbs

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// viewAt returns the view for a list at an exact revision, which is no later than that of current.
// Within a transaction it returns the view at its end, so that no list shows half of one.
func (s *Service) viewAt(ctx context.Context, r Request, current view.View, revision int64) (view.View, error) {
	switch {
	case revision == current.Revision():
		return current, nil
	case r.Frozen:
		return nil, notFrozenRevision(revision, current)
	}
	splits, err := s.splitsTransaction(ctx, revision, current.Revision())
	if splits {
		revision, err = store.TransactionEnd(ctx, s.Scan, revision, current.Revision())
	}
	if err != nil {
		return nil, err
	}
	return s.Cache.At(revision)
}

// splitsTransaction reports whether the state at a revision would show a part of a transaction.
// A single write can have several records too, and kube-apiserver shows the states between those:
// after the charge to a quota, and after a Pod is marked as terminating and before it goes.
func (s *Service) splitsTransaction(ctx context.Context, revision, latest int64) (bool, error) {
	next, err := s.Scan(ctx, store.Stretch{After: revision - 1, Through: latest, Limit: 3})
	if err != nil {
		return false, err
	}
	var at *store.Header
	if len(next) > 0 && next[0].Revision == revision {
		at, next = &next[0], next[1:]
	}
	continues := func(i int) bool { return i < len(next) && next[i].Transaction <= revision }
	if at == nil || !continues(0) {
		return continues(0), nil
	}
	if isCharge(at) {
		// A single write begins with its charges, and a transaction ends with them.
		first, err := s.Scan(ctx, store.Stretch{After: at.Transaction - 1, Through: revision, Limit: 1})
		return len(first) > 0 && !isCharge(&first[0]), err
	}
	isLoneDelete := at.Transaction == revision && at.Verb == "delete" && at.Key == next[0].Key &&
		next[0].Op == store.Deleted && next[0].Verb == "delete" && !continues(1)
	return !isLoneDelete, nil
}

func isCharge(header *store.Header) bool {
	return header.Resource == quota.Resource && header.User == user.APIServerUser
}

// notFrozenRevision is the answer to a request for the past that names another revision. A client then starts again.
func notFrozenRevision(asked int64, frozen view.View) error {
	return apierrors.NewResourceExpired(
		fmt.Sprintf("this is the API as of revision %d, which cannot serve resource version %d", frozen.Revision(), asked))
}

// checkFrozen refuses a watch of the past that would have to replay changes.
func (w *Watch) checkFrozen(ctx context.Context) error {
	v, err := w.request.Views.View(ctx)
	if err == nil && (w.position > v.Revision() || (w.position < v.Revision() && !w.startsWithState())) {
		return notFrozenRevision(w.position, v)
	}
	return err
}

// keepQuiet is the rest of a watch of the past, in which nothing happens.
func keepQuiet(ctx context.Context, stop <-chan struct{}, stream Stream) error {
	if err := stream.Flush(); err != nil {
		return err
	}
	select {
	case <-stop:
	case <-ctx.Done():
	}
	return nil
}

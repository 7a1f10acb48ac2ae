package timeline

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// checkRevision refuses one that lies before the floor of history.
func (t *Timeline) checkRevision(ctx context.Context, revision int64, reach store.Reach, latest int64) error {
	if reach.Forgotten.IsZero() {
		return nil
	}
	// This saves most requests the search for the floor.
	if at, err := t.TimeOf(ctx, revision); err != nil || at.After(reach.Forgotten) {
		return err
	}
	floor, err := t.revisionAt(ctx, reach.Forgotten, reach, latest)
	if err != nil || revision >= floor {
		return err
	}
	return t.tooEarly(ctx, fmt.Sprintf("revision %d is too far back", revision), latest)
}

// tooEarly returns the answer to a moment before the floor of history.
func (t *Timeline) tooEarly(ctx context.Context, problem string, latest int64) error {
	reach, err := t.Log.Reach(ctx)
	if err != nil {
		return err
	}
	floors, err := t.Log.Floors(ctx)
	if err != nil {
		return err
	}
	revision, err := t.revisionAt(ctx, reach.Forgotten, reach, latest)
	if err != nil {
		return err
	}
	// A migration or a repair can leave a later floor than compaction has.
	since, err := t.describeFloor(ctx, max(revision, floors.Others, store.FirstRevision+1), reach)
	if err != nil {
		return err
	}
	return apierrors.NewResourceExpired(problem + "; history reaches back to " + since)
}

// describeFloor gives a floor as a time and a revision. The time is rounded up, so that it can be asked for.
func (t *Timeline) describeFloor(ctx context.Context, floor int64, reach store.Reach) (string, error) {
	since, err := t.TimeOf(ctx, floor)
	if since.Before(reach.Forgotten) {
		since = reach.Forgotten
	}
	return fmt.Sprintf("%s (revision %d)", timeText(since.Truncate(time.Second).Add(time.Second)), floor), err
}

func timeText(at time.Time) string { return at.UTC().Format(time.RFC3339) }

// explained is a view of the past that turns store.ErrCompacted into an answer. The verbs
// take that error as a reason to try a later view, which a reader of the past does not have.
type explained struct {
	view.View
	timeline *Timeline
	latest   int64
}

func (e explained) Get(ctx context.Context, key store.Key) (*storage.Object, error) {
	obj, err := e.View.Get(ctx, key)
	return obj, e.explain(ctx, key.Collection, err)
}

func (e explained) Range(ctx context.Context, query view.Query) iter.Seq2[*storage.Object, error] {
	return func(yield func(*storage.Object, error) bool) {
		for obj, err := range e.View.Range(ctx, query) {
			if !yield(obj, e.explain(ctx, query.Collection, err)) {
				return
			}
		}
	}
}

func (e explained) Count(ctx context.Context, query view.Query) (int64, error) {
	count, err := e.View.Count(ctx, query)
	return count, e.explain(ctx, query.Collection, err)
}

func (e explained) explain(ctx context.Context, collection store.Collection, cause error) error {
	if cause == nil || !errors.Is(cause, store.ErrCompacted) {
		return cause
	}
	problem := fmt.Sprintf("the %s of revision %d are no longer kept", collection.Resource, e.Revision())
	if kind.Ephemeral(collection.Resource) {
		// kubectl describe drops this error and shows the object as if it had no Events. It does print warnings.
		problem += "; Leases and Events keep no history"
		warning.AddWarning(ctx, "", problem)
		return apierrors.NewResourceExpired(problem)
	}
	floors, err := e.timeline.Log.Floors(ctx)
	if err != nil {
		return err
	}
	floor, known := floors.Known[collection]
	if !known || collection.Resource == kind.Definitions {
		return e.timeline.tooEarly(ctx, problem, e.latest)
	}
	reach, err := e.timeline.Log.Reach(ctx)
	if err != nil {
		return err
	}
	since, err := e.timeline.describeFloor(ctx, floor, reach)
	if err != nil {
		return err
	}
	return apierrors.NewResourceExpired(problem + "; their history reaches back to " + since)
}

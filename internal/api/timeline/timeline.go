// Package timeline finds the moments of a server's past, and gives the objects and the kinds as they were then.
// It authorizes nothing. A read either is exact or fails with 410, which says how far back history reaches.
package timeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/moment"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// clockSkew is how far a time may lie ahead of the server's clock, and still stand for the present.
const clockSkew = time.Minute

// Log is what a Timeline needs of a store.
type Log interface {
	Scan(ctx context.Context, stretch store.Stretch) ([]store.Header, error)
	Reach(ctx context.Context) (store.Reach, error)
	Floors(ctx context.Context) (store.Floors, error)
}

// Timeline is a server's past.
type Timeline struct {
	Log     Log
	Cache   *view.Cache
	Catalog *catalog.Catalog
}

// Past is the whole API at one revision, which is the end of a transaction.
type Past struct {
	// View fails with 410, and never with store.ErrCompacted, for a collection that history does not keep that far back.
	View  view.View
	Kinds *catalog.Snapshot
}

// At returns the past at a revision, a time or an age, as package moment reads them. present is a current view.
// It fails with 410 before the floor of history, and with 400 for the future.
func (t *Timeline) At(ctx context.Context, present view.View, text string) (*Past, error) {
	at, err := moment.Parse(text, time.UTC)
	switch {
	case err != nil:
		return nil, apierrors.NewBadRequest(err.Error())
	case at.IsZero():
		return nil, apierrors.NewBadRequest("name a revision, an age such as 10m or 2d, or a time")
	}
	revision, err := t.resolve(ctx, at, present.Revision())
	if err == nil {
		revision, err = store.TransactionEnd(ctx, t.Log.Scan, revision, present.Revision())
	}
	if err != nil {
		return nil, err
	}
	past := &Past{View: explained{View: t.Cache.InHistory(revision), timeline: t, latest: present.Revision()}}
	past.Kinds, err = t.Catalog.At(ctx, present, past.View)
	return past, err
}

func (t *Timeline) resolve(ctx context.Context, at moment.Moment, latest int64) (int64, error) {
	now := time.Now()
	when := at.TimeFrom(now)
	switch {
	case at.Revision > latest:
		return 0, apierrors.NewBadRequest(fmt.Sprintf("there is no revision %d yet; the latest is %d", at.Revision, latest))
	case when.After(now.Add(clockSkew)):
		return 0, apierrors.NewBadRequest(fmt.Sprintf("%s is in the future; it is now %s", timeText(when), timeText(now)))
	}
	reach, err := t.Log.Reach(ctx)
	if err != nil {
		return 0, err
	}
	if at.Revision != 0 {
		return at.Revision, t.checkRevision(ctx, at.Revision, reach, latest)
	}
	if when.Before(reach.Forgotten) {
		return 0, t.tooEarly(ctx, timeText(when)+" is too far back", latest)
	}
	revision, err := t.revisionAt(ctx, when, reach, latest)
	if err == nil && revision == store.FirstRevision {
		err = t.tooEarly(ctx, timeText(when)+" is before the server's first write", latest)
	}
	return revision, err
}

// revisionAt returns the revision of a time that is no earlier than reach.Forgotten.
func (t *Timeline) revisionAt(ctx context.Context, when time.Time, reach store.Reach, latest int64) (int64, error) {
	revision, err := store.RevisionAt(ctx, t.Log.Scan, latest, when)
	if err != nil {
		return 0, err
	}
	last, err := t.first(ctx, store.Stretch{Through: revision, Backward: true})
	if err != nil || (last != nil && last.Time.After(reach.Forgotten)) {
		return revision, err
	}
	// The last changes before that time may be deletes that history has forgotten, and that only the floors tell of.
	next, err := t.first(ctx, store.Stretch{After: revision, Through: latest})
	if err != nil {
		return 0, err
	}
	if next != nil {
		latest = next.Revision - 1
	}
	floors, err := t.Log.Floors(ctx)
	if floors.Others <= latest {
		revision = max(revision, floors.Others)
	}
	for collection, floor := range floors.Known {
		if floor <= latest && !kind.Ephemeral(collection.Resource) {
			revision = max(revision, floor)
		}
	}
	return revision, err
}

// first returns the first retained header of a stretch, or nil.
func (t *Timeline) first(ctx context.Context, stretch store.Stretch) (*store.Header, error) {
	stretch.Limit = 1
	headers, err := t.Log.Scan(ctx, stretch)
	if len(headers) == 0 {
		return nil, err
	}
	return &headers[0], err
}

// TimeOf returns the time of the last retained change up to a revision. It is zero if there is none.
func (t *Timeline) TimeOf(ctx context.Context, revision int64) (time.Time, error) {
	last, err := t.first(ctx, store.Stretch{Through: revision, Backward: true})
	if last == nil {
		return time.Time{}, err
	}
	return last.Time.UTC(), err
}

// Unavailable returns the resources that cannot be read at a revision, other than those which keep no history at all.
func (t *Timeline) Unavailable(ctx context.Context, past *Past) (resources []string, err error) {
	floors, err := t.Log.Floors(ctx)
	for collection, floor := range floors.Known {
		if floor > past.View.Revision() && !kind.Ephemeral(collection.Resource) && past.Kinds.ByCollection(collection) != nil {
			resources = append(resources, collection.Resource)
		}
	}
	slices.Sort(resources)
	return resources, err
}

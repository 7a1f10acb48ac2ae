package undo

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/moment"
	"github.com/coracle/coracle/internal/storage/store"
)

// point is a place between two changes of the log.
type point struct {
	// revision is that of the change before it.
	revision int64
	// next is a time that no change after it precedes. It is zero if none is known.
	next time.Time
	// pinned names the same point in a later request.
	pinned history.Moment
	// isTime is set if that is a time, and not a revision.
	isTime bool
}

// isWhole reports whether history has all changes after the point, and the states that they replaced.
func (p point) isWhole(reach store.Reach) bool {
	return reach.Forgotten.IsZero() || reach.Forgotten.Before(p.next)
}

// resolve finds a moment in a log that reaches to latest. The empty moment is its start. The name is for errors.
func (p *Past) resolve(ctx context.Context, name string, text history.Moment, latest int64) (point, error) {
	// A time in the future is mostly one in the wrong zone, and would pass for a span in which nothing happened.
	const clockSkew = time.Minute
	found, err := p.locate(ctx, name, text, latest)
	if now := time.Now(); err == nil && found.isTime && found.next.After(now.Add(clockSkew)) {
		return point{}, apierrors.NewBadRequest(
			fmt.Sprintf("%s is in the future; it is now %s", found.pinned, now.UTC().Format(time.RFC3339)))
	}
	return found, err
}

// resolveEnd is resolve for the end of a span, which is the present by default and at the latest.
func (p *Past) resolveEnd(ctx context.Context, text history.Moment, latest int64) (int64, error) {
	if text == "" {
		return latest, nil
	}
	end, err := p.locate(ctx, "until", text, latest)
	return end.revision, err
}

func (p *Past) locate(ctx context.Context, name string, text history.Moment, latest int64) (point, error) {
	at, err := moment.Parse(string(text), time.UTC)
	switch {
	case err != nil:
		return point{}, apierrors.NewBadRequest(name + ": " + err.Error())
	case at.IsZero():
		return point{revision: store.FirstRevision}, nil
	case at.Revision > latest:
		return point{}, apierrors.NewBadRequest(
			fmt.Sprintf("the server has no revision %d; its latest is %d", at.Revision, latest))
	case at.Revision != 0:
		return p.pointAfter(ctx, at.Revision)
	}
	when := at.TimeFrom(time.Now())
	if when.Unix() <= 0 {
		when = time.Unix(1, 0) // the log has no earlier times
	}
	revision, err := store.RevisionAt(ctx, p.Log.Scan, latest, when)
	return point{revision: revision, next: when.Add(time.Nanosecond), pinned: history.AtTime(when), isTime: true}, err
}

func (p *Past) pointAfter(ctx context.Context, revision int64) (point, error) {
	found := point{revision: revision, pinned: history.AtRevision(revision)}
	nearest, err := p.Log.Scan(ctx, store.Stretch{Through: revision + 1, Backward: true, Limit: 1})
	if err != nil || len(nearest) == 0 {
		return found, err
	}
	found.next = nearest[0].Time
	if nearest[0].Revision > revision {
		return found, nil
	}
	position, err := p.Log.Position(ctx)
	if position.Revision == revision {
		// Nothing has happened since, so nothing can have been lost. The log's clock may be ahead of this server's.
		found.next = found.next.Add(max(time.Since(found.next), time.Nanosecond))
	}
	return found, err
}

// requireWhole refuses a span that begins before what history holds.
func (p *Past) requireWhole(ctx context.Context, start point) error {
	reach, err := p.Log.Reach(ctx)
	if err != nil || start.isWhole(reach) {
		return err
	}
	return apierrors.NewResourceExpired("the changes to undo begin before what history holds; " + describeReach(reach))
}

func describeReach(reach store.Reach) string {
	if reach.Forgotten.IsZero() {
		return "history reaches back to the first write"
	}
	// Rounding up gives a time that is within history.
	return "history reaches back to " + reach.Forgotten.Truncate(time.Second).Add(time.Second).UTC().Format(time.RFC3339)
}

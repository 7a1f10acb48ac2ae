package httpapi

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/undo"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/storage/view"
)

const (
	// followPause is the least time between two pages of a feed that has caught up, so that a busy server sends bursts.
	followPause = 100 * time.Millisecond
	// followHeartbeat is the longest time between two. An empty page tells the client how far the feed has come.
	followHeartbeat = 15 * time.Second
)

func (x *exchange) feedOptions() (history.FeedOptions, error) {
	query := x.in.URL.Query()
	// A filter that is misspelt would select every change.
	known := []string{
		"resource", "namespace", "name", "by", "since", "until", "status", "newestFirst",
		"limit", "continue", "follow", "timeout", "pretty",
	}
	if err := checkNames(query, "the feed", known); err != nil {
		return history.FeedOptions{}, bounds.Shorten(apierrors.NewBadRequest(err.Error()))
	}
	limit, err := wholeNumber(query, "limit", 31)
	if err != nil {
		return history.FeedOptions{}, err
	}
	options := history.FeedOptions{
		Resource: query.Get("resource"), Namespace: query.Get("namespace"), Name: query.Get("name"), By: query.Get("by"),
		Since: history.Moment(query.Get("since")), Until: history.Moment(query.Get("until")),
		Status: isTrue(query, "status"), NewestFirst: isTrue(query, "newestFirst"),
		Limit: int(limit), Continue: query.Get("continue"),
	}
	if options.Resource == "" {
		return options, nil
	}
	return options, checkResourceName(options.Resource)
}

// callerNow returns the caller as of the latest view. It checks the credentials again, as a request that has waited
// may have outlived them, or the namespace of its service account.
func (x *exchange) callerNow(ctx context.Context) (undo.Request, error) {
	v, err := x.Resources.Cache.Fresh().View(ctx)
	if err != nil {
		return undo.Request{}, err
	}
	caller, err := x.authorize(ctx, view.Fixed(v))
	return undo.Request{User: caller.User, Impersonator: caller.Impersonator, Views: view.Fixed(v)}, err
}

func (x *exchange) sendFeed(ctx context.Context) error {
	options, err := x.feedOptions()
	if err != nil {
		return err
	}
	r, err := x.callerNow(ctx)
	if err != nil {
		return err
	}
	page, _, err := x.Past.Feed(ctx, r, options, false)
	if err != nil {
		return err
	}
	outline := *page
	outline.Changes = []history.Change{}
	return sendValues(x.in.Context(), x, outline, "changes", page.Changes)
}

// followFeed sends a line for each page. An error after the first page is a line too, and the last.
func (x *exchange) followFeed(ctx context.Context) error {
	options, err := x.feedOptions()
	if err != nil {
		return err
	}
	return x.follow(ctx, func(ctx context.Context, started func()) error {
		started() // each page takes seats of its own
		err := x.session.Explain(x.sendPages(ctx, options))
		if x.code == 0 {
			return err
		}
		if ctx.Err() == nil || apierrors.IsUnauthorized(err) {
			x.sendLastLine(struct {
				Error metav1.Status `json:"error"`
			}{statusOf(err)})
		}
		return nil
	})
}

func (x *exchange) sendPages(ctx context.Context, options history.FeedOptions) error {
	var sent time.Time
	for {
		page, behind, err := x.nextPage(ctx, options)
		if err != nil {
			return err
		}
		options.Continue = page.Continue
		if len(page.Changes) > 0 || page.Folded > 0 || page.Incomplete || time.Since(sent) >= followHeartbeat {
			if err := x.sendLines(page); err != nil {
				return err
			}
			sent = time.Now()
		}
		if !behind {
			if err := x.awaitChange(ctx, page.Revision); err != nil {
				return err
			}
		}
	}
}

// nextPage is authorized and seated as a request of its own, so a follower loses what its rights no longer cover.
func (x *exchange) nextPage(ctx context.Context, options history.FeedOptions) (*history.Feed, bool, error) {
	ctx, cancel := context.WithTimeout(ctx, x.timeout)
	defer cancel()
	ticket, err := x.takeSeats(ctx, x.seats, collectionWidth)
	if err != nil {
		return nil, false, err
	}
	defer ticket.Release()
	r, err := x.callerNow(ctx)
	if err != nil {
		return nil, false, err
	}
	return x.Past.Feed(ctx, r, options, true)
}

// awaitChange returns once the log has passed a revision, or a heartbeat is due.
func (x *exchange) awaitChange(ctx context.Context, revision int64) error {
	select {
	case <-time.After(followPause):
	case <-ctx.Done():
		return ctx.Err()
	}
	waiting, cancel := context.WithTimeout(ctx, followHeartbeat)
	defer cancel()
	if err := x.Resources.Feed.Await(waiting, revision+1); waiting.Err() == nil {
		return err
	}
	return ctx.Err()
}

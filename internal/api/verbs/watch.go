package verbs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
)

// Stream takes the events of a watch.
type Stream interface {
	Send(event watch.EventType, item Item) error
	// Flush is called before the watch waits.
	Flush() error
}

// Watch is a watch that has been accepted. It has no buffer: it reads the log at its client's pace.
type Watch struct {
	service  *Service
	request  Request
	options  internalversion.ListOptions
	selected *selector
	// position is the revision up to which the client has everything.
	position int64
	// caughtUp is set if position is known to be the end of a transaction, and so may be sent as a bookmark.
	caughtUp bool
	// nextSend is the earliest time at which the watch sends again.
	nextSend time.Time
	// announced has the revisions of the damaged objects that the client has been warned of.
	announced map[int64]bool
	// surveyed has the initial objects, if surveyState has kept them, until they are sent.
	surveyed *initialState
}

// Each send costs a frame and a system call, whatever its size. So a watch that shares its events with many others
// coalesces them: after a send it pauses, and then sends all that has come meanwhile. An event after a quiet spell
// goes at once.
const (
	pausePerPeer = 250 * time.Microsecond
	longestPause = 50 * time.Millisecond
)

func (w *Watch) pause(ctx context.Context) {
	if left := time.Until(w.nextSend); left > time.Millisecond {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
}

// Watch checks a request for a watch.
func (s *Service) Watch(ctx context.Context, r Request, options internalversion.ListOptions) (*Watch, error) {
	selected, err := newSelector(r, &options)
	if err != nil {
		return nil, err
	}
	r.Views = s.viewsOf(r)
	w := &Watch{service: s, request: r, options: options, selected: selected}
	if w.position, err = parseRevision(options.ResourceVersion); err != nil {
		return nil, err
	}
	if w.position == 0 && !w.startsWithState() {
		v, err := s.viewAtLeast(ctx, r, 0)
		if err != nil {
			return nil, err
		}
		w.position = v.Revision()
	}
	if w.startsWithState() {
		w.surveyState(ctx)
	}
	return w, nil
}

func (w *Watch) startsWithState() bool {
	return w.options.SendInitialEvents != nil && *w.options.SendInitialEvents
}

// Run sends events until ctx ends, the kind's CRD changes, or stop is closed. An error is for the client.
func (w *Watch) Run(ctx context.Context, stop <-chan struct{}, stream Stream) error {
	err := w.run(ctx, stop, stream)
	if errors.Is(err, store.ErrCompacted) {
		message := fmt.Sprintf("too old resource version: %d (%d)", w.position, w.service.Feed.Revision())
		return apierrors.NewResourceExpired(message)
	}
	return err
}

func (w *Watch) run(ctx context.Context, stop <-chan struct{}, stream Stream) error {
	if w.request.Frozen {
		if err := w.checkFrozen(ctx); err != nil {
			return err
		}
	}
	if w.startsWithState() {
		if err := w.sendState(ctx, stream); err != nil {
			return err
		}
	}
	if w.request.Frozen {
		return keepQuiet(ctx, stop, stream)
	}
	name, _ := w.selected.onlyName()
	var interest feed.Interest
	if !w.service.DisableFastPaths {
		interest = w.selected.interest()
	}
	follower := w.service.Feed.FollowOnly(w.request.Kind.Key(w.selected.namespace, name), interest)
	defer follower.Close()
	var retired <-chan struct{}
	if definition := w.request.Kind.Definition; definition != nil {
		retired = definition.Retired
	}
	bookmarks := time.NewTicker(w.service.BookmarkEvery)
	defer bookmarks.Stop()
	// Once the watch is to end, it still sends what has been committed by then.
	var last int64
	for bookmarkDue := false; ; {
		if err := w.sendChanges(ctx, follower, stream); err != nil {
			return err
		}
		ending := last > 0 && w.position >= last
		wantsBookmark := w.options.AllowWatchBookmarks && w.caughtUp && (bookmarkDue || ending)
		if wantsBookmark && w.position <= w.service.Cache.Latest().Revision() {
			if err := w.sendBookmark(stream, nil); err != nil {
				return err
			}
		}
		if err := stream.Flush(); err != nil || ending {
			return err
		}
		bookmarkDue = bookmarkDue && !w.caughtUp
		if last > 0 {
			continue
		}
		select {
		case <-follower.More():
			w.pause(ctx)
		case <-bookmarks.C:
			bookmarkDue = true
		case <-retired:
			last = w.service.Feed.Revision()
		case <-stop:
			last = w.service.Feed.Revision()
		case <-ctx.Done():
			return nil
		}
	}
}

func (w *Watch) sendChanges(ctx context.Context, follower *feed.Follower, stream Stream) error {
	changes, err := follower.Changes(ctx, w.position)
	if err != nil {
		return err
	}
	for _, event := range changes.Events {
		described, err := w.describe(ctx, event)
		if err != nil {
			return err
		}
		if err := w.sendEvent(ctx, stream, described); err != nil {
			return err
		}
	}
	w.position, w.caughtUp, w.nextSend = changes.Through, changes.CaughtUp, time.Time{}
	if len(changes.Events) > 0 {
		w.nextSend = time.Now().Add(min(time.Duration(changes.Peers)*pausePerPeer, longestPause))
	}
	return nil
}

// change is an event as a watch judges it.
type change struct {
	// Object is the new state, or for a delete the last one. Previous is nil for a create.
	Object, Previous *storage.Object
}

// describe finds the previous state of an event. It asks the store only if that could change what the client is sent.
func (w *Watch) describe(ctx context.Context, event *feed.Event) (described change, err error) {
	obj := event.Object
	previous, known := event.KnownPrevious()
	switch {
	case known:
	case w.names().isExact() || !w.names().mayMatch(obj):
		previous = obj // the selector judges by names, which do not change
	default:
		previous, err = w.service.Feed.Previous(ctx, event)
	}
	return change{Object: obj, Previous: previous}, err
}

// sendEvent tells of a change as the selector sees it: to enter it is to be added, to leave it to be deleted.
func (w *Watch) sendEvent(ctx context.Context, stream Stream, event change) (err error) {
	if event.Object.Lost() || (event.Previous != nil && event.Previous.Lost()) {
		return w.sendDamaged(ctx, stream, event)
	}
	var was, is bool
	if event.Previous != nil {
		if was, err = w.selected.matches(ctx, event.Previous); err != nil {
			return err
		}
	}
	if event.Object.Op != store.Deleted {
		if is, err = w.selected.matches(ctx, event.Object); err != nil {
			return err
		}
	}
	switch {
	case was && is:
		return w.sendObject(ctx, stream, watch.Modified, event.Object)
	case is:
		return w.sendObject(ctx, stream, watch.Added, event.Object)
	case !was:
		return nil
	case event.Object.Op == store.Deleted:
		return w.sendObject(ctx, stream, watch.Deleted, event.Object)
	default:
		return w.sendDeparture(ctx, stream, event)
	}
}

func (w *Watch) sendObject(ctx context.Context, stream Stream, eventType watch.EventType, obj *storage.Object) error {
	item, err := itemOf(ctx, w.request.Kind, obj)
	if err != nil {
		return err
	}
	return stream.Send(eventType, item)
}

// sendDeparture tells of an update that takes an object out of the selection. The event has the previous state at the
// new revision, which is memoized on the new state, so that all watchers share it.
func (w *Watch) sendDeparture(ctx context.Context, stream Stream, event change) error {
	item := Item{stored: event.Object, key: encodingKey(w.request.Kind)}
	item.key.Form = "previous state: "
	var err error
	item.JSON, err = event.Object.Encoded(item.key, func() ([]byte, error) {
		data, err := JSONOf(ctx, w.request.Kind, event.Previous)
		if err != nil {
			return nil, err
		}
		template, err := templateOf(data)
		return template.Fill(event.Object.Revision), err
	})
	if err != nil {
		return err
	}
	return stream.Send(watch.Deleted, item)
}

func (w *Watch) sendBookmark(stream Stream, annotations map[string]string) error {
	k := w.request.Kind
	typeMeta := metav1.TypeMeta{APIVersion: k.APIVersion(), Kind: k.Kind}
	var bookmark kind.Object = &metav1.PartialObjectMetadata{TypeMeta: typeMeta}
	if k.Definition == nil {
		rules, err := k.Rules.Get()
		if err != nil {
			return err
		}
		bookmark = rules.Endpoints[""].Codec.New()
	}
	bookmark.SetResourceVersion(formatRevision(w.position))
	bookmark.SetAnnotations(annotations)
	data, err := json.Marshal(bookmark)
	if err != nil {
		return err
	}
	return stream.Send(watch.Bookmark, Item{JSON: data})
}

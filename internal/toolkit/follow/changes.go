package follow

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// Source is a collection, as client-go's clients present one.
type Source[List runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (List, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// Event is a change to an object. One of type [Synced] has none.
type Event struct {
	Type   watch.EventType
	Object metav1.Object
}

// Synced follows the events that bring the reader up to a full list.
const Synced = watch.Bookmark

// Changes yields the selected objects as added, and then their changes. It resumes a watch that ends. If the
// resourceVersion has expired, it lists again and yields the difference, deletions included.
// It ends with an error: the context's, or a refusal that asking again would not change.
func Changes[List runtime.Object](
	ctx context.Context, source Source[List], selection metav1.ListOptions,
) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		f := &follower[List]{
			source: source, known: map[string]metav1.Object{},
			selection: metav1.ListOptions{LabelSelector: selection.LabelSelector, FieldSelector: selection.FieldSelector},
			yield:     func(event Event) bool { return yield(event, nil) },
		}
		if err := f.run(ctx); !errors.Is(err, errStopped) {
			yield(Event{}, err)
		}
	}
}

// Until watches one object until done says so. It passes nil while there is no such object.
func Until[List runtime.Object](
	ctx context.Context, source Source[List], name string, done func(metav1.Object) (bool, error),
) error {
	exists := false
	byName := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
	for event, err := range Changes(ctx, source, byName) {
		switch {
		case err != nil:
			return err
		case event.Type == Synced && exists:
			continue
		case event.Type == watch.Deleted:
			event.Object = nil
		}
		exists = event.Object != nil
		if finished, err := done(event.Object); finished || err != nil {
			return err
		}
	}
	return nil
}

var errStopped = errors.New("the reader has stopped")

type follower[List runtime.Object] struct {
	source    Source[List]
	selection metav1.ListOptions
	yield     func(Event) bool
	// known holds each object as the reader last saw it.
	known map[string]metav1.Object
	// version is the resourceVersion to watch from. It is empty if a list is due.
	version string
}

func (f *follower[List]) run(ctx context.Context) error {
	const shortest, longest = 10 * time.Millisecond, 5 * time.Second
	var trouble error
	for pause := shortest; ; pause = min(2*pause, longest) {
		began := time.Now()
		var err error
		if f.version == "" {
			err = f.list(ctx)
		}
		if err == nil {
			err = f.watch(ctx)
		}
		switch {
		case errors.Is(err, errStopped), final(err):
			return err
		case expired(err):
			f.version, trouble = "", nil
		case ctx.Err() == nil:
			trouble = err
		}
		if time.Since(began) > longest {
			pause = shortest
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if trouble != nil {
				return fmt.Errorf("%w, after: %w", ctx.Err(), trouble)
			}
			return ctx.Err()
		}
	}
}

func final(err error) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	return isStatus && slices.Contains([]int32{
		http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound,
		http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusUnprocessableEntity,
	}, status.ErrStatus.Code)
}

func (f *follower[List]) list(ctx context.Context) error {
	options := f.selection
	options.Limit = pageSize
	missing := maps.Clone(f.known)
	for {
		page, err := f.source.List(ctx, options)
		if err != nil {
			return err
		}
		if err := meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			object, err := meta.Accessor(item)
			if err != nil {
				return err
			}
			delete(missing, keyOf(object))
			return f.update(object)
		}); err != nil {
			return err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return err
		}
		options.Continue = position.GetContinue()
		if options.Continue == "" {
			f.version = position.GetResourceVersion()
			break
		}
	}
	for _, key := range slices.Sorted(maps.Keys(missing)) {
		if err := f.remove(missing[key]); err != nil {
			return err
		}
	}
	return f.emit(Synced, nil)
}

func (f *follower[List]) watch(ctx context.Context) error {
	options := f.selection
	options.ResourceVersion, options.AllowWatchBookmarks = f.version, true
	watcher, err := f.source.Watch(ctx, options)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		object, err := meta.Accessor(event.Object)
		if err != nil {
			return err
		}
		f.version = object.GetResourceVersion()
		switch event.Type {
		case watch.Deleted:
			err = f.remove(object)
		case watch.Added, watch.Modified:
			err = f.update(object)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *follower[List]) update(object metav1.Object) error {
	change := watch.Added
	switch before, known := f.known[keyOf(object)]; {
	case known && before.GetUID() != object.GetUID():
		if err := f.remove(before); err != nil {
			return err
		}
	case known && before.GetResourceVersion() == object.GetResourceVersion():
		return nil
	case known:
		change = watch.Modified
	}
	f.known[keyOf(object)] = object
	return f.emit(change, object)
}

func (f *follower[List]) remove(object metav1.Object) error {
	delete(f.known, keyOf(object))
	return f.emit(watch.Deleted, object)
}

func (f *follower[List]) emit(change watch.EventType, object metav1.Object) error {
	if !f.yield(Event{change, object}) {
		return errStopped
	}
	return nil
}

func keyOf(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }

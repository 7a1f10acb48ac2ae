package verbs

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

func (w *Watch) names() nameFilter { return nameFilter{w.request, &w.options} }

// warnOfDamage names the damaged objects that the initial events will lack, while the answer can still take a header.
func (w *Watch) warnOfDamage(ctx context.Context) {
	v, err := w.service.viewAtLeast(ctx, w.request, 0)
	if err != nil {
		return // sendState reports it, as an event
	}
	var damaged []*storage.Object
	w.announced = map[int64]bool{}
	for obj, err := range w.selected.candidates(ctx, v, "", 0) {
		if err != nil {
			return // as above
		}
		if obj.Lost() && w.names().mayMatch(obj) {
			damaged = append(damaged, obj)
			w.announced[obj.Revision] = true
		}
	}
	warnLeftOut(ctx, w.request.Kind, damaged)
}

// sendDamaged tells of a change that has lost its new state or its old one. If that leaves the event in doubt,
// it ends the watch with 410, so that the client lists again and misses nothing.
func (w *Watch) sendDamaged(ctx context.Context, stream Stream, event change) error {
	obj := event.Object
	switch {
	case !w.names().mayMatch(obj):
		return nil
	case obj.Op == store.Deleted:
		return w.sendDamagedDelete(ctx, stream, event)
	case obj.Lost() || !w.names().isExact():
		return apierrors.NewResourceExpired(fmt.Sprintf("the change at resource version %d is damaged in the store", obj.Revision))
	}
	data, err := JSONOf(ctx, w.request.Kind, obj)
	if err != nil {
		return err
	}
	return stream.Send(watch.Modified, data)
}

// sendDamagedDelete goes to every watcher that may have the object, as clients ignore the delete of one that they lack.
func (w *Watch) sendDamagedDelete(ctx context.Context, stream Stream, event change) error {
	if !event.Object.Lost() {
		return w.sendEvent(ctx, stream, change{Object: event.Object, Previous: event.Object})
	}
	if event.Previous != nil && !event.Previous.Lost() {
		if matched, err := w.selected.matches(ctx, event.Previous); err == nil && !matched {
			return nil
		}
	}
	last, err := standIn(w.request.Kind, event.Object)
	if err != nil {
		return err
	}
	data, err := kind.MarshalJSON(last)
	if err != nil {
		return err
	}
	return stream.Send(watch.Deleted, data)
}

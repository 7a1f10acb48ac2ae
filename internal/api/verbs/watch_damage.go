package verbs

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/store"
)

func (w *Watch) names() nameFilter { return nameFilter{w.request, &w.options} }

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
		message := fmt.Sprintf("the change at resource version %d is damaged in the store", obj.Revision)
		return apierrors.NewResourceExpired(message)
	}
	return w.sendObject(ctx, stream, watch.Modified, obj)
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
	return stream.Send(watch.Deleted, Item{JSON: data})
}

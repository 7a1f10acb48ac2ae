package verbs

import (
	"context"
	"iter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/storage"
)

// watchHoldBytes bounds the memory in which a watch keeps its initial objects, so as not to read them twice.
const watchHoldBytes = 4 << 20

// surveyBytes bounds how much of an uncached collection a watch reads before it sends its headers. Damage
// beyond that ends the watch with 410 when it is met, and the client's list then gets the warning.
const surveyBytes = 64 << 20

// initialState is the objects that may match a watch, as of one revision.
type initialState struct {
	revision int64
	objects  iter.Seq2[*storage.Object, error]
}

// surveyState names the damaged objects that the initial events will lack, while the answer can still take a header.
// Damage shows only when an object is read, so this has to read them. It keeps them for sendState if they fit.
// It ignores errors, which sendState meets again and reports as an event.
func (w *Watch) surveyState(ctx context.Context) {
	v, err := w.service.viewAtLeast(ctx, w.request, 0)
	if err != nil {
		return
	}
	var damaged leftOut
	var held []*storage.Object
	heldBytes := 0
	announced := map[int64]bool{}
	for obj, err := range w.selected.candidates(ctx, v, "", 0) {
		if err != nil {
			return
		}
		if obj.Lost() && w.names().mayMatch(obj) {
			damaged.add(obj)
			announced[obj.Revision] = true
		}
		heldBytes += costOfHolding(obj, nil)
		if heldBytes <= watchHoldBytes {
			held = append(held, obj)
		} else {
			held = nil
		}
		if heldBytes > surveyBytes {
			break
		}
	}
	damaged.warn(ctx, w.request.Kind)
	w.announced = announced
	if heldBytes <= watchHoldBytes && v.Revision() >= w.position {
		w.surveyed = &initialState{revision: v.Revision(), objects: Values(held)}
	}
}

// takeState returns the surveyed state, and lets go of it, or else reads the state anew.
func (w *Watch) takeState(ctx context.Context) (*initialState, error) {
	if state := w.surveyed; state != nil {
		w.surveyed = nil
		return state, nil
	}
	v, err := w.service.viewAtLeast(ctx, w.request, w.position)
	if err != nil {
		return nil, err
	}
	return &initialState{revision: v.Revision(), objects: w.selected.candidates(ctx, v, "", 0)}, nil
}

// sendState sends the initial events.
func (w *Watch) sendState(ctx context.Context, stream Stream) error {
	state, err := w.takeState(ctx)
	if err != nil {
		return err
	}
	meter := w.selected.where.startMeter(w.service.MaxQueryCost)
	defer w.selected.where.stopMeter()
	for obj, err := range state.objects {
		if err == nil {
			err = meter.chargeRead(obj)
		}
		if err != nil {
			return err
		}
		if w.announced[obj.Revision] {
			continue
		}
		if err := w.sendEvent(ctx, stream, change{Object: obj}); err != nil {
			return err
		}
	}
	w.position = state.revision
	if !w.options.AllowWatchBookmarks {
		return nil
	}
	return w.sendBookmark(stream, map[string]string{metav1.InitialEventsAnnotationKey: "true"})
}

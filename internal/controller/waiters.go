package controller

import (
	"context"
	"maps"
	"slices"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// event is a change that a task can wait for: any write to an object, or only its removal.
type event struct {
	key     store.Key
	removal bool
}

// waiters lists tasks by the events that they wait for.
type waiters[T comparable] map[event]map[T]struct{}

func (w *waiters[T]) add(waiter T, events []event) {
	if *w == nil {
		*w = waiters[T]{}
	}
	for _, e := range events {
		if (*w)[e] == nil {
			(*w)[e] = map[T]struct{}{}
		}
		(*w)[e][waiter] = struct{}{}
	}
}

func (w *waiters[T]) remove(waiter T, events []event) {
	for _, e := range events {
		delete((*w)[e], waiter)
		if len((*w)[e]) == 0 {
			delete(*w, e)
		}
	}
}

// woken returns the tasks that wait for a change.
func (w *waiters[T]) woken(change *storage.Object) (woken []T) {
	if len(*w) == 0 {
		return nil
	}
	woken = slices.Collect(maps.Keys((*w)[event{key: change.Key}]))
	if change.Op == store.Deleted {
		woken = slices.AppendSeq(woken, maps.Keys((*w)[event{key: change.Key, removal: true}]))
	}
	return woken
}

func (r result) events() (events []event) {
	for _, obj := range r.changeOf {
		events = append(events, event{key: obj.Key})
	}
	for _, obj := range r.removalOf {
		events = append(events, event{key: obj.Key, removal: true})
	}
	return events
}

// stillPending returns store.ErrConflict if a view already shows one of the events that the result waits for.
func (r result) stillPending(ctx context.Context, v view.View) error {
	for i, obj := range slices.Concat(r.changeOf, r.removalOf) {
		now, err := v.Get(ctx, obj.Key)
		if err != nil {
			return err
		}
		anyChangeCounts := i < len(r.changeOf)
		if now == nil || now.UID != obj.UID || (anyChangeCounts && now.Revision != obj.Revision) {
			return store.ErrConflict
		}
	}
	return nil
}

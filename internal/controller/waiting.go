package controller

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// event is something in the log that a task can wait for.
type event struct {
	kind eventKind
	// key names the object that is changed or removed, and group the API group of a CRD that is.
	key   store.Key
	group string
}

type eventKind int

const (
	// objectChanged is any write to an object, its removal too.
	objectChanged eventKind = iota
	objectRemoved
	groupChanged
)

// waitingList has the tasks that cannot go on until some event. The first of a task's events takes it off the list.
// Each task also waits for the object that it is about, so the list never outgrows the objects that exist.
type waitingList struct {
	mu     sync.Mutex
	tasks  map[event]map[task]struct{}
	events map[task][]event
}

// set makes a task wait for any of the events, in place of those that it waited for.
func (w *waitingList) set(waiter task, events []event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tasks == nil {
		w.tasks, w.events = map[event]map[task]struct{}{}, map[task][]event{}
	}
	w.remove(waiter)
	w.events[waiter] = events
	for _, e := range events {
		if w.tasks[e] == nil {
			w.tasks[e] = map[task]struct{}{}
		}
		w.tasks[e][waiter] = struct{}{}
	}
}

func (w *waitingList) remove(waiter task) {
	for _, e := range w.events[waiter] {
		delete(w.tasks[e], waiter)
		if len(w.tasks[e]) == 0 {
			delete(w.tasks, e)
		}
	}
	delete(w.events, waiter)
}

// fire removes and returns the tasks that wait for an event.
func (w *waitingList) fire(e event) (woken []task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for waiter := range w.tasks[e] {
		w.remove(waiter)
		woken = append(woken, waiter)
	}
	return woken
}

// drain removes and returns all the tasks.
func (w *waitingList) drain() []task {
	w.mu.Lock()
	defer w.mu.Unlock()
	woken := slices.Collect(maps.Keys(w.events))
	w.tasks, w.events = nil, nil
	return woken
}

// wake queues the tasks that wait for an event.
func (c *Controller) wake(e event) {
	for _, waiter := range c.waiting.fire(e) {
		c.queue.Add(waiter)
	}
}

// await queues a task once one of the objects has changed or been removed since the task read it, whichever is
// asked for, or at one of the further events. The objects must include the one that the task is about.
func (c *Controller) await(
	ctx context.Context, waiter task, until eventKind, objects []*storage.Object, further ...event,
) error {
	events := slices.Clone(further)
	for _, obj := range objects {
		events = append(events, event{kind: until, key: obj.Key})
	}
	c.waiting.set(waiter, events)
	// The event may have passed before the task was on the list.
	for _, obj := range objects {
		now, err := c.Cache.Latest().Get(ctx, obj.Key)
		if now == nil || now.UID != obj.UID || (until == objectChanged && now.Revision != obj.Revision) {
			c.wake(event{kind: until, key: obj.Key})
			return err
		}
	}
	return nil
}

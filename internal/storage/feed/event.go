package feed

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// Event is one change to an object.
type Event struct {
	// Object is the new state, or for a delete the last one.
	Object   *storage.Object
	previous atomic.Pointer[storage.Object]
	// size is what the event was counted as when it was kept.
	size int64
}

// SetPrevious tells the event the state that it replaced. The cache calls it from Apply.
func (e *Event) SetPrevious(previous *storage.Object) { e.previous.Store(previous) }

// KnownPrevious returns the state that the event replaced, which is nil for a create, if that is in memory.
func (e *Event) KnownPrevious() (previous *storage.Object, known bool) {
	previous = e.previous.Load()
	return previous, previous != nil || e.Object.Op == store.Created
}

// measure fixes the event's size. Its previous state is mostly the object of an earlier event too.
func (e *Event) measure() {
	size := len(e.Object.Value)
	if previous := e.previous.Load(); previous != nil {
		size = max(size, len(previous.Value))
	}
	e.size = int64(storage.ObjectOverhead + size)
}

// Previous returns the state that an event replaced, or nil for a create. Unless the event's collection
// is cached, the first caller reads it from the store, and can get store.ErrCompacted.
func (f *Feed) Previous(ctx context.Context, e *Event) (*storage.Object, error) {
	if previous, known := e.KnownPrevious(); known {
		return previous, nil
	}
	record, err := f.Log.Get(ctx, e.Object.Key, e.Object.Revision-1)
	switch {
	case err != nil:
		return nil, err
	case record == nil:
		return nil, errors.New("the log lacks the record that a change has replaced")
	}
	previous := storage.NewObject(*record)
	// One that is far larger than the event was counted as is not kept.
	if int64(len(previous.Value)) <= 2*e.size {
		e.previous.Store(previous)
	}
	return previous, nil
}

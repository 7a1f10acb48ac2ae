package feed

import (
	"context"
	"slices"
	"sort"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// The most recent changes kept in memory for one collection. Older ones come from the store.
const (
	streamEvents = 2048
	streamBytes  = 8 << 20
)

// stream is the recent changes of one collection that is watched or cached. Feed.mu guards it.
type stream struct {
	// events holds every change after the revision floor.
	events []*Event
	floor  int64
	size   int64
	// replaying is held by the reader that asks the store for older changes.
	replaying chan struct{}
}

func eventsAfter(events []*Event, revision int64) []*Event {
	return events[sort.Search(len(events), func(i int) bool { return events[i].Object.Revision > revision }):]
}

// streamOf starts to keep a collection's changes, unless it does already. The caller holds mu.
func (f *Feed) streamOf(name store.Collection) *stream {
	s := f.streams[name]
	if s == nil {
		s = &stream{floor: f.window.lastChange(name), replaying: make(chan struct{}, 1)}
		f.streams[name] = s
	}
	return s
}

// Keep starts to keep a collection's changes. It returns a revision at or after the last one so far.
func (f *Feed) Keep(name store.Collection) (lastChange int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.streamOf(name)
	return f.window.lastChange(name)
}

func (f *Feed) append(events []*Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, event := range events {
		obj := event.Object
		f.window.lastChanges[obj.Collection] = obj.Revision
		s := f.streams[obj.Collection]
		if s == nil {
			continue
		}
		event.measure()
		s.events = append(s.events, event)
		s.size += event.size
		f.kept += event.size
		for len(s.events) > streamEvents || s.size > streamBytes {
			f.dropOldest(s)
		}
		f.alert(event)
	}
	for f.kept > f.Bytes {
		f.halveLargest()
	}
	f.revision.Store(events[len(events)-1].Object.Revision)
}

func (f *Feed) dropOldest(s *stream) {
	oldest := s.events[0]
	s.events[0] = nil
	s.events, s.floor = s.events[1:], oldest.Object.Revision
	s.size -= oldest.size
	f.kept -= oldest.size
}

// halveLargest takes room from the collection that has most, and enough of it that the search is rare.
func (f *Feed) halveLargest() {
	var largest *stream
	for _, s := range f.streams {
		if largest == nil || s.size > largest.size {
			largest = s
		}
	}
	for half := largest.size / 2; largest.size > half; {
		f.dropOldest(largest)
	}
}

// Recent returns all the changes to a collection with after < revision <= through, if they are in memory.
func (f *Feed) Recent(ctx context.Context, name store.Collection, after, through int64) (events []*Event, kept bool, err error) {
	if err := f.Await(ctx, through); err != nil {
		return nil, false, err
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	s := f.streams[name]
	if s == nil || after < s.floor {
		return nil, false, nil
	}
	events = eventsAfter(s.events, after)
	return slices.Clone(events[:len(events)-len(eventsAfter(events, through))]), true, nil
}

// Published returns the object that readers share for a committed record, or nil if that is not in memory.
func (f *Feed) Published(record *store.Record) *storage.Object {
	f.mu.RLock()
	defer f.mu.RUnlock()
	s := f.streams[record.Collection]
	if s == nil {
		return nil
	}
	events := eventsAfter(s.events, record.Revision-1)
	if len(events) == 0 || events[0].Object.Revision != record.Revision {
		return nil
	}
	return events[0].Object
}

// Collections returns those whose changes are kept.
func (f *Feed) Collections() []store.Collection {
	f.mu.RLock()
	defer f.mu.RUnlock()
	names := make([]store.Collection, 0, len(f.streams))
	for name := range f.streams {
		names = append(names, name)
	}
	return names
}

// Drop frees the changes of a collection. Its followers go on from the store.
func (f *Feed) Drop(name store.Collection) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dropLocked(name)
}

func (f *Feed) dropLocked(name store.Collection) {
	if s := f.streams[name]; s != nil {
		f.kept -= s.size
	}
	delete(f.streams, name)
	for scope, followers := range f.audiences {
		if scope.Collection != name {
			continue
		}
		for follower := range followers.all() {
			follower.caughtUp = false
			follower.wake()
		}
	}
}

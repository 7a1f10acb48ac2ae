package cache

import (
	"context"
	"runtime"
	"slices"
	"sort"
	"sync"
	"weak"

	"github.com/coracle/coracle/internal/storage/store"
)

const (
	// A reader is handed at most eventsPerRead events at a time, and no further one once they reach
	// bytesPerRead. That is all that a watcher which has stalled keeps in memory.
	eventsPerRead = 256
	bytesPerRead  = 256 << 10
	// keptSegments is how many reads of the store are kept for other readers. Each is bounded by store.ReadBytes.
	keptSegments = 8
)

// firstEvents returns as many of the events after a revision as a reader is handed, and whether more follow.
func firstEvents(events []Event, after int64) (first []Event, more bool) {
	events = events[sort.Search(len(events), func(i int) bool { return events[i].Object.Revision > after }):]
	count := 0
	for size := 0; count < min(len(events), eventsPerRead) && size < bytesPerRead; count++ {
		size += events[count].size()
	}
	return slices.Clone(events[:count]), count < len(events)
}

// segment is all the changes to a collection with after < revision <= through.
type segment struct {
	collection     store.Collection
	after, through int64
	events         []Event
}

// replay reads the changes that are no longer in memory from the store, once for all their readers.
type replay struct {
	mu sync.Mutex
	// segments has the latest reads, oldest first.
	segments []*segment
	// objects has, by revision, those that some reader still holds. However many watchers
	// and snapshots are in the past, each record is therefore in memory only once.
	objects map[int64]weak.Pointer[Object]
}

// replayed returns the first changes after a revision. The collection has those after floor in memory.
func (c *Cache) replayed(ctx context.Context, name store.Collection, loaded *collection, after, floor int64) (Changes, error) {
	found := c.replay.find(name, after)
	if found == nil {
		var err error
		if found, err = c.readSegment(ctx, name, loaded, after, floor); err != nil {
			return Changes{}, err
		}
	}
	changes := Changes{Through: found.through, partial: true}
	var more bool
	if changes.Events, more = firstEvents(found.events, after); more {
		changes.Through = changes.Events[len(changes.Events)-1].Object.Revision
	}
	return changes, nil
}

// readSegment lets one reader of a collection ask the store at a time. Those behind it often want the same segment.
func (c *Cache) readSegment(ctx context.Context, name store.Collection, loaded *collection, after, floor int64) (*segment, error) {
	select {
	case loaded.replaying <- struct{}{}:
		defer func() { <-loaded.replaying }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if found := c.replay.find(name, after); found != nil {
		return found, nil
	}
	records, err := c.store.Changes(ctx, store.Span{After: after, Through: floor, Collection: &name, Limit: eventsPerRead})
	if err != nil {
		return nil, err
	}
	read := &segment{collection: name, after: after, through: floor}
	if len(records) > 0 {
		read.through = records[len(records)-1].Revision
	}
	c.replay.keep(read, records)
	return read, nil
}

func (r *replay) find(name store.Collection, after int64) *segment {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, kept := range r.segments {
		if kept.collection == name && kept.after <= after && after < kept.through {
			return kept
		}
	}
	return nil
}

// keep fills a segment with the events of its records, and offers it to other readers.
func (r *replay) keep(read *segment, records []store.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	read.events = make([]Event, len(records))
	for i, record := range records {
		read.events[i].Object = r.intern(record)
		if record.Previous != nil {
			read.events[i].Previous = r.intern(*record.Previous)
		}
	}
	if len(r.segments) == keptSegments {
		r.segments = slices.Delete(r.segments, 0, 1)
	}
	r.segments = append(r.segments, read)
}

func (r *replay) intern(record store.Record) *Object {
	if known := r.objects[record.Revision].Value(); known != nil {
		return known
	}
	if r.objects == nil {
		r.objects = map[int64]weak.Pointer[Object]{}
	}
	obj := NewObject(record)
	r.objects[record.Revision] = weak.Make(obj)
	runtime.AddCleanup(obj, weakly(r), record.Revision)
	return obj
}

// weakly returns the cleanup of an interned object. It must not keep the replay alive, as that holds the object.
func weakly(r *replay) func(revision int64) {
	owner := weak.Make(r)
	return func(revision int64) {
		r := owner.Value()
		if r == nil {
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.objects[revision].Value() == nil {
			delete(r.objects, revision)
		}
	}
}

// release drops the kept segments, so that an idle server holds none.
func (r *replay) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.segments = nil
}

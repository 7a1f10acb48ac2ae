package feed

import (
	"context"
	"slices"
	"sync"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// keptSegments is how many reads of the store are kept for other followers. Each is bounded by store.ReadBytes.
const keptSegments = 8

// segment is all the changes to a collection with after < revision <= through.
type segment struct {
	collection     store.Collection
	after, through int64
	events         []*Event
}

// replay holds the latest reads of changes that had left memory, so that followers in the past share them.
type replay struct {
	mu sync.Mutex
	// segments has the oldest first.
	segments []*segment
}

// replayed returns the first changes in a gap.
func (f *Feed) replayed(ctx context.Context, missing gap) (Changes, error) {
	if missing.expired {
		return Changes{}, store.ErrCompacted
	}
	found := f.replay.find(missing)
	if found == nil {
		var err error
		if found, err = f.readSegment(ctx, missing); err != nil {
			return Changes{}, err
		}
	}
	changes, _ := firstOf(eventsAfter(found.events, missing.after), found.through)
	return changes, nil
}

// readSegment lets one follower of a collection ask the store at a time. Those behind it often want the same segment.
func (f *Feed) readSegment(ctx context.Context, missing gap) (*segment, error) {
	select {
	case missing.stream.replaying <- struct{}{}:
		defer func() { <-missing.stream.replaying }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if found := f.replay.find(missing); found != nil {
		return found, nil
	}
	span := store.Span{After: missing.after, Through: missing.through, Collection: &missing.collection, Limit: eventsPerRead}
	records, err := f.Log.Changes(ctx, span)
	if err != nil {
		return nil, err
	}
	read := &segment{collection: missing.collection, after: missing.after, through: missing.through}
	for _, record := range records {
		event := &Event{Object: storage.NewObject(record)}
		if record.Previous != nil {
			event.SetPrevious(storage.NewObject(*record.Previous))
		}
		event.measure()
		read.events, read.through = append(read.events, event), record.Revision
	}
	f.replay.keep(read)
	return read, nil
}

func (r *replay) find(missing gap) *segment {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, kept := range r.segments {
		if kept.collection == missing.collection && kept.after <= missing.after && missing.after < kept.through {
			return kept
		}
	}
	return nil
}

func (r *replay) keep(read *segment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.segments) == keptSegments {
		r.segments = slices.Delete(r.segments, 0, 1)
	}
	r.segments = append(r.segments, read)
}

// release drops the segments, so that an idle server holds none.
func (r *replay) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.segments = nil
}

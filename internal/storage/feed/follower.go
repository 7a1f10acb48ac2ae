package feed

import (
	"context"
	"slices"

	"github.com/coracle/coracle/internal/storage/store"
)

// A follower is handed at most eventsPerRead events at a time, and no further one once they
// reach bytesPerRead. That is all that a watcher which has stalled keeps in memory.
const (
	eventsPerRead = 256
	bytesPerRead  = 512 << 10
)

// Follower reads a collection's changes at its own pace. Between reads it holds only its place.
type Follower struct {
	feed     *Feed
	scope    store.Key
	interest Interest
	more     chan struct{}
	// Once it has caughtUp, nothing concerns it before the revision next, or at all while that is 0.
	// Its reader uses these under the feed's read lock, and the feed under its write lock.
	caughtUp bool
	next     int64
}

// Follow returns a follower of the objects in a scope, whose namespace or name may be empty for any. It must be closed.
func (f *Feed) Follow(scope store.Key) *Follower { return f.FollowOnly(scope, Interest{}) }

// FollowOnly is Follow for the changes that meet an interest.
func (f *Feed) FollowOnly(scope store.Key, interest Interest) *Follower {
	follower := &Follower{feed: f, scope: scope, interest: interest, more: make(chan struct{}, 1)}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.audiences[scope] == nil {
		f.audiences[scope] = audience{}
	}
	f.audiences[scope].add(follower)
	return follower
}

// Close ends the following.
func (r *Follower) Close() {
	f := r.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	f.audiences[r.scope].remove(r)
	if len(f.audiences[r.scope]) == 0 {
		delete(f.audiences, r.scope)
	}
}

// More yields once it is worth calling Changes again.
func (r *Follower) More() <-chan struct{} { return r.more }

func (r *Follower) wake() {
	select {
	case r.more <- struct{}{}:
	default:
	}
}

// Changes is a stretch of a collection's log.
type Changes struct {
	Events []*Event
	// Through is the revision up to which Events is complete.
	Through int64
	// CaughtUp is set if Through is the feed's latest revision. Any other may lie within a transaction.
	CaughtUp bool
	// Peers counts the other followers that have the same scope and interest. It is 0 while the reader is behind.
	Peers int
}

// firstOf returns as many events as a follower is handed. They are all there are up to the revision through.
func firstOf(events []*Event, through int64) (changes Changes, all bool) {
	count := 0
	for size := int64(0); count < min(len(events), eventsPerRead) && size < bytesPerRead; count++ {
		size += events[count].size
	}
	if count < len(events) {
		through = events[count-1].Object.Revision
	}
	return Changes{Events: slices.Clone(events[:count]), Through: through}, count == len(events)
}

// Changes returns the next changes after a revision, or store.ErrCompacted. Those outside the
// scope or the interest may be left out. Each call must go on from the Through of the last.
func (r *Follower) Changes(ctx context.Context, after int64) (Changes, error) {
	for {
		changes, behind, kept := r.readStream(after)
		switch {
		case !kept:
			r.feed.Keep(r.scope.Collection)
		case behind == nil:
			return changes, nil
		default:
			r.wake()
			return r.feed.replayed(ctx, *behind)
		}
	}
}

// gap is the changes to a collection that a follower needs, and that are no longer in memory.
type gap struct {
	collection     store.Collection
	stream         *stream
	after, through int64
	expired        bool
}

// readStream returns changes from memory, or else the gap before them. It reports false if there is no stream yet.
func (r *Follower) readStream(after int64) (changes Changes, behind *gap, kept bool) {
	f := r.feed
	f.mu.RLock()
	defer f.mu.RUnlock()
	s := f.streams[r.scope.Collection]
	if s == nil {
		return Changes{}, nil, false
	}
	after = r.skip(after)
	r.caughtUp, r.next = false, 0
	if after < s.floor {
		return Changes{}, &gap{
			collection: r.scope.Collection,
			stream:     s,
			after:      after,
			through:    s.floor,
			expired:    after < f.window.start,
		}, true
	}
	changes, r.caughtUp = firstOf(eventsAfter(s.events, after), max(after, f.Revision()))
	changes.CaughtUp = r.caughtUp
	if r.caughtUp {
		changes.Peers = f.audiences[r.scope].peers(r)
	} else {
		r.wake()
	}
	return changes, nil, true
}

// skip moves a position past the changes that do not concern the follower.
func (r *Follower) skip(after int64) int64 {
	switch {
	case !r.caughtUp:
		return after
	case r.next == 0:
		return max(after, r.feed.Revision())
	}
	return max(after, r.next-1)
}

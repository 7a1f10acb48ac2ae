package feed

import (
	"maps"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// ticksPerWindow is how finely the start of the watch window moves.
const ticksPerWindow = 5

// window is how far back watches and pages reach. It goes by time alone, so that one collection's churn
// expires nothing of another. A collection whose own records the store has dropped early expires sooner.
type window struct {
	// start is the oldest revision in the window.
	start int64
	// marks has the feed's revision at each tick within the window, oldest first.
	marks []mark
	// lastChanges has the latest revision of each collection that has changed after followedFrom.
	lastChanges  map[store.Collection]int64
	followedFrom int64
}

type mark struct {
	time     time.Time
	revision int64
}

func (w *window) lastChange(name store.Collection) int64 {
	return max(w.followedFrom, w.lastChanges[name])
}

// advance notes the revision at a time, and moves the start up to the latest mark that is a whole length old.
func (w *window) advance(now time.Time, revision int64, length time.Duration) {
	w.marks = append(w.marks, mark{time: now, revision: revision})
	for len(w.marks) > 0 && now.Sub(w.marks[0].time) >= length {
		w.start, w.marks = max(w.start, w.marks[0].revision), w.marks[1:]
	}
	w.followedFrom = max(w.followedFrom, w.start)
	maps.DeleteFunc(w.lastChanges, func(_ store.Collection, revision int64) bool { return revision <= w.followedFrom })
}

// WindowStart returns the oldest revision that a watch can resume from, or a list can show.
func (f *Feed) WindowStart() int64 {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.window.start
}

// expire drops the changes that have left the window.
func (f *Feed) expire(now time.Time) {
	f.replay.release()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.window.advance(now, f.Revision(), f.Window)
	for _, s := range f.streams {
		for len(s.events) > 0 && s.events[0].Object.Revision <= f.window.start {
			f.dropOldest(s)
		}
	}
}

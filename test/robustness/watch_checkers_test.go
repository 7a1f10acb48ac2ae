package robustness

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/watch"
)

func eachStream(check func(*stream, changeLog) error) func(*history) error {
	return func(h *history) error {
		for _, s := range h.streams {
			if err := check(s, h.log); err != nil {
				return fmt.Errorf("the watch %s: %w", s.path(), err)
			}
		}
		return nil
	}
}

func checkOrdered(s *stream, _ changeLog) error {
	var latest int64
	for _, e := range s.changes() {
		if e.revision < latest {
			return fmt.Errorf("%+v came after revision %d", e, latest)
		}
		latest = e.revision
	}
	return nil
}

func checkUnique(s *stream, _ changeLog) error {
	seen := map[event]bool{}
	for _, e := range s.changes() {
		if seen[e] {
			return fmt.Errorf("%+v came twice", e)
		}
		seen[e] = true
	}
	return nil
}

// checkAtomic wants a revision in one event, so that a client that resumes after it has all of it.
func checkAtomic(s *stream, _ changeLog) error {
	seen := map[int64]event{}
	for _, e := range s.changes() {
		if other, shared := seen[e.revision]; shared && other != e {
			return fmt.Errorf("%+v and %+v share a revision", other, e)
		}
		seen[e.revision] = e
	}
	return nil
}

// checkReliable allows no gap before the last event or bookmark.
func checkReliable(s *stream, log changeLog) error {
	sent := map[int64]bool{}
	for _, e := range s.changes() {
		sent[e.revision] = true
	}
	for _, e := range log.owed(s.selector, s.after, s.position()) {
		if !sent[e.revision] {
			return fmt.Errorf("it reached revision %d without %+v", s.position(), e)
		}
	}
	return nil
}

func checkResumable(s *stream, log changeLog) error {
	changes := s.changes()
	if len(changes) == 0 {
		return nil
	}
	if owed := log.owed(s.selector, s.after, changes[0].revision); len(owed) == 0 || owed[0].revision != changes[0].revision {
		return fmt.Errorf("it began with %+v; up to there, the log has %+v", changes[0], owed)
	}
	return nil
}

func checkBookmarks(s *stream, _ changeLog) error {
	latest, marked := s.after, int64(0)
	for _, e := range s.events {
		isBookmark := e.kind == watch.Bookmark
		switch {
		case isBookmark && !s.bookmarks:
			return fmt.Errorf("it got a bookmark at %d without asking", e.revision)
		case isBookmark && e.revision < latest:
			return fmt.Errorf("a bookmark went back from %d to %d", latest, e.revision)
		case isBookmark:
			marked = e.revision
		case e.revision <= marked:
			return fmt.Errorf("%+v came after a bookmark at %d", e, marked)
		}
		latest = max(latest, e.revision)
	}
	return nil
}

// checkFiltered relies on a DELETED event showing the last state that was selected.
func checkFiltered(s *stream, _ changeLog) error {
	for _, e := range s.changes() {
		if !s.selector.selects(e.key, e.cell) {
			return fmt.Errorf("%+v is not selected", e)
		}
	}
	return nil
}

// checkFaithful compares each event's type and object with the log: to enter a selector is to be added, to leave it to be deleted.
func checkFaithful(s *stream, log changeLog) error {
	for _, e := range s.changes() {
		if owed := log.owed(s.selector, e.revision-1, e.revision); !slices.Contains(owed, e) {
			return fmt.Errorf("it sent %+v for %+v", e, owed)
		}
	}
	return nil
}

func checkInitialState(s *stream, log changeLog) error {
	want := log.at(s.after)
	for key := range want {
		if !s.selector.selects(key, want[key]) {
			want[key] = cell{}
		}
	}
	if s.initial != nil && *s.initial != want {
		return fmt.Errorf("it began with %+v, and the log has %+v", *s.initial, want)
	}
	return nil
}

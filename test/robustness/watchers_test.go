package robustness

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/watch"
)

// watch follows the cells as an informer does, but moves on to another replica every few events.
func (c *client) watch(ctx context.Context, kind stream, reached *atomic.Int64) {
	for position := c.latest.Load(); c.nextBeat(ctx); {
		s, length := kind, 1+c.random.IntN(30)
		s.after = position
		if position == 0 {
			s.bookmarks = true // one marks the end of the initial state
		}
		// A replica may be paused, or cut off from the database, and say nothing.
		limited, cancel := context.WithTimeout(ctx, 3*time.Second)
		expired := false
		if response, err := c.endpoint().open(limited, "GET", s.path(), ""); err == nil { //nolint:bodyclose // read closes it
			expired = s.read(response, func() bool {
				reached.Store(max(reached.Load(), s.position()))
				return len(s.events) < length
			})
		}
		cancel()
		position = s.position()
		if position != 0 {
			c.record(func(h *history) { h.streams = append(h.streams, &s) })
		}
		if expired || c.random.IntN(5) == 0 {
			position = 0
		}
	}
}

// path asks for the initial state if the stream has no revision to start after.
func (s *stream) path() string {
	path := fmt.Sprint(cells, "?watch=1&allowWatchBookmarks=", s.bookmarks, s.selector)
	if s.selector == markedByQuery {
		path = queries + path
	}
	if s.after == 0 {
		return path + "&sendInitialEvents=true&resourceVersionMatch=NotOlderThan"
	}
	return fmt.Sprint(path, "&resourceVersion=", s.after)
}

// read takes events for as long as more says so, and reports whether the watch has expired.
func (s *stream) read(response *http.Response, more func() bool) (expired bool) {
	defer func() { _ = response.Body.Close() }()
	var initial contents
	for lines := bufio.NewReader(response.Body); response.StatusCode == http.StatusOK; {
		line, err := lines.ReadString('\n')
		if err != nil {
			break
		}
		object := gjson.Get(line, "object")
		e := event{kind: watch.EventType(gjson.Get(line, "type").Str)}
		e.key, e.cell = cellOf(object)
		switch {
		case e.kind == watch.Error:
			return object.Get("code").Int() == http.StatusGone
		case s.after != 0:
			s.events = append(s.events, e)
		case e.kind == watch.Added:
			initial[e.key] = e.cell
		case object.Get(`metadata.annotations.k8s\.io/initial-events-end`).Bool():
			s.after, s.initial = e.revision, &initial
		}
		if !more() {
			break
		}
	}
	return response.StatusCode == http.StatusGone
}

// changes returns the events other than bookmarks.
func (s *stream) changes() []event {
	return slices.DeleteFunc(slices.Clone(s.events), func(e event) bool { return e.kind == watch.Bookmark })
}

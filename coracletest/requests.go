package coracletest

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/trace"
)

const (
	// keptBytes bounds a server's requests, and is enough for about 40,000.
	keptBytes    = 32 << 20
	refusedShown = 20
)

// Requests returns the requests that the server has answered, oldest first. A request is among them before its client
// has the answer. The server keeps about 40,000; if it has dropped earlier ones, Requests says so in the test's log.
func (s *Server) Requests() []trace.Request {
	s.t.Helper()
	l := s.requests
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dropped > 0 {
		s.t.Logf("coracletest: the first %d requests are no longer kept", l.dropped)
	}
	return slices.Clone(l.kept)
}

// requestLog keeps the latest requests of a server.
type requestLog struct {
	// next is the test's own Config.Trace, or nil.
	next func(trace.Request)

	mu      sync.Mutex
	kept    []trace.Request
	bytes   int
	dropped int
	// refused has the latest refusals, which outlast the requests around them.
	refused  []trace.Request
	refusals int
}

func (l *requestLog) add(r trace.Request) {
	if l.next != nil {
		l.next(r)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.kept, l.bytes = append(l.kept, r), l.bytes+audit.SizeOf(&r)
	for l.bytes > keptBytes {
		l.bytes -= audit.SizeOf(&l.kept[0])
		l.kept[0] = trace.Request{}
		l.kept = l.kept[1:]
		l.dropped++
	}
	// To look for an object that is not there is how controllers and tests usually work.
	if r.Code >= http.StatusBadRequest && (r.Code != http.StatusNotFound || r.Verb != "get") {
		// A controller's retries would push out every other refusal.
		l.refused = slices.DeleteFunc(l.refused, func(earlier trace.Request) bool {
			return earlier.User == r.User && earlier.Action == r.Action && earlier.Code == r.Code && earlier.Message == r.Message
		})
		l.refused = append(l.refused[max(0, len(l.refused)+1-refusedShown):], r)
		l.refusals++
	}
}

func (l *requestLog) printRefused(out io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refusals == 0 {
		return
	}
	// The test has failed already, so an error here would add nothing.
	_, _ = fmt.Fprintf(out, "coracletest: the last refused requests, without repeats (%d of %d):\n", len(l.refused), l.refusals)
	for _, r := range l.refused {
		_, _ = fmt.Fprintln(out, r)
	}
}

// Package audit records requests, for the audit log and for the trace.
//
// A request's Entry travels in its context, and the parts of the server add what they learn to it. While there is no
// log and nobody reads the trace, requests have no Entry, and every note costs one look into the context.
package audit

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"github.com/coracle/coracle/trace"
)

// Recorder is one server's. Its zero value has no log and no listeners.
type Recorder struct {
	// Log is nil if there is no audit log. It is set before first use.
	Log *Log

	// listeners is replaced whole under mu, so that requests read it without a lock.
	listeners atomic.Pointer[[]*listener]
	mu        sync.Mutex
	readers   atomic.Int64
	loops     loopDetector
}

type listener struct {
	filter  trace.Filter
	receive func(*trace.Request)
}

// Listen calls receive with each request that the filter selects, until stop is called.
// It does so on the request's goroutine, before the answer is sent. The request is shared, and must not be modified.
func (r *Recorder) Listen(filter trace.Filter, receive func(*trace.Request)) (stop func()) {
	added := &listener{filter: filter, receive: receive}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listeners.Store(new(append(slices.Clone(r.listening()), added)))
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.listeners.Store(new(slices.DeleteFunc(slices.Clone(r.listening()), func(l *listener) bool { return l == added })))
	}
}

func (r *Recorder) listening() []*listener {
	if listeners := r.listeners.Load(); listeners != nil {
		return *listeners
	}
	return nil
}

func (r *Recorder) tracesBackground() bool {
	return slices.ContainsFunc(r.listening(), func(l *listener) bool { return l.filter.Background })
}

func (r *Recorder) publish(request *trace.Request) {
	for _, l := range r.listening() {
		if l.filter.Matches(*request) {
			l.receive(request)
		}
	}
}

// Arrival is what is known of a request before its caller is.
type Arrival struct {
	HTTP   *http.Request
	Time   time.Time
	Agent  string
	Action authorizer.AttributesRecord
	// Compound is set for Coracle's own routes. Their bodies are not logged, and each of their changes is recorded as a step.
	Compound bool
	// AnyKind is set for those of them whose errors can quote objects of any kind.
	AnyKind bool
	// Streams is set for a watch. Lengthy is set if the work goes on after the answer has begun.
	Streams, Lengthy bool
}

// scope is what the context of a request carries.
type scope struct {
	id string
	// entry is nil if the request is not recorded.
	entry *Entry
}

type scopeKey struct{}

func scopeOf(ctx context.Context) scope {
	if found, has := ctx.Value(scopeKey{}).(*scope); has {
		return *found
	}
	return scope{}
}

// Begin gives a request its ID. It calls describe, and returns an entry, only if the request is to be recorded.
func (r *Recorder) Begin(in *http.Request, describe func() Arrival) (ctx context.Context, id string, entry *Entry) {
	id = requestID(in.Header)
	if traced := len(r.listening()) > 0; traced || r.Log != nil {
		entry = &Entry{recorder: r, id: id, arrival: describe(), traced: traced}
	}
	return context.WithValue(in.Context(), scopeKey{}, &scope{id: id, entry: entry}), id, entry
}

// IDHeader has the ID of a request in its answer. A client may also send it, to choose the ID.
const IDHeader = "Audit-Id"

// requestID takes the client's own ID only if that is short plain text, because it is stored with every change.
func requestID(header http.Header) string {
	const longest = 128
	chosen := header.Get(IDHeader)
	if chosen != "" && len(chosen) <= longest && !strings.ContainsFunc(chosen, func(r rune) bool { return r < ' ' || r > '~' }) {
		return strings.Clone(chosen)
	}
	if session := header.Get(SessionHeader); session != "" {
		return newSessionID(session)
	}
	return newID()
}

func newID() string { return string(uuid.NewUUID()) }

// From returns the entry of the context's request. That is nil if it is not recorded, and then its methods do nothing.
func From(ctx context.Context) *Entry { return scopeOf(ctx).entry }

// Aside returns a context for a question whose answer the request does not depend on, so that it is not recorded.
func Aside(ctx context.Context) context.Context {
	current := scopeOf(ctx)
	if current.entry == nil {
		return ctx
	}
	return context.WithValue(ctx, scopeKey{}, &scope{id: current.id})
}

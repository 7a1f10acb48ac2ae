package proxy

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (x *exchange) watch() {
	p, resource := x.proxy, x.request.resource()
	p.mu.Lock()
	inPast := p.pastHold() != nil
	// A restart replaces the map, so a watch that ends late is not taken from those of the next session.
	open := p.record.watches
	p.mu.Unlock()
	if inPast && x.in.URL.Query().Get("sendInitialEvents") == "true" {
		x.refuse(errNoWatchList())
		return
	}
	counted := false
	leave := func() {
		if counted {
			open[resource]--
		}
		counted = false
	}
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		leave()
	}()
	x.forward(func(response *http.Response) error {
		x.note(response.StatusCode)
		if response.StatusCode != http.StatusOK {
			return nil
		}
		events := &eventStream{exchange: x, Closer: response.Body, framing: jsonFraming{json.NewDecoder(response.Body)}}
		if strings.HasPrefix(response.Header.Get("Content-Type"), runtime.ContentTypeProtobuf) {
			events.framing = protobufFraming{bufio.NewReader(response.Body)}
		}
		response.Body = events
		p.mu.Lock()
		defer p.mu.Unlock()
		open[resource]++
		counted = true
		events.leave = leave
		return nil
	})
}

// errNoWatchList is the answer of a server whose WatchList gate is off, as by default in 1.33. A watch
// with initial events is never stale, so only there can a new client-go meet the past: it falls back to a list.
func errNoWatchList() *apierrors.StatusError {
	cause := field.Forbidden(field.NewPath("sendInitialEvents"), "the WatchList feature gate is off")
	return apierrors.NewInvalid(schema.GroupKind{Group: "meta.k8s.io", Kind: "ListOptions"}, "", field.ErrorList{cause})
}

// eventStream is the body of a watch. It reads one event at a time, and hands it on when no hold covers it.
type eventStream struct {
	io.Closer
	exchange *exchange
	framing  framing
	// leave takes the watch out of the count of open ones. Its caller has the mutex.
	leave  func()
	unread []byte
	ended  bool
}

func (s *eventStream) Read(buffer []byte) (int, error) {
	if len(s.unread) == 0 {
		if s.ended {
			return 0, io.EOF
		}
		if err := s.fill(); err != nil {
			return 0, err
		}
	}
	n := copy(buffer, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *eventStream) fill() error {
	event, err := s.framing.next()
	if err != nil {
		return err
	}
	p, resource, ctx := s.exchange.proxy, s.exchange.request.resource(), s.exchange.in.Context()
	p.mu.Lock()
	defer p.mu.Unlock()
	for h := p.holdOf(resource); h != nil; h = p.holdOf(resource) {
		if h.past == 0 {
			h.took.Store(true)
		}
		changed := h.changed
		h.stopped[s] = true
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		p.mu.Lock()
		delete(h.stopped, s)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if h.expired {
			s.ended = true
			s.unread, err = s.framing.failure(apierrors.NewResourceExpired("too old resource version"))
			return err
		}
	}
	p.record.delivered[resource] = true
	s.unread = event
	return nil
}

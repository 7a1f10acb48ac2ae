package httpapi

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/coracle/coracle/internal/api/auth/tenancy"
	"github.com/coracle/coracle/internal/api/verbs"
)

// A watch with no timeout of its own lasts between one and two of these, so that clients do not all return at once.
const watchLifetime = 30 * time.Minute

func (x *exchange) watch(ctx context.Context, r verbs.Request) error {
	var options internalversion.ListOptions
	if err := x.options(&options); err != nil {
		return err
	}
	options.Watch = true // the old /watch/ paths leave it out
	x.format.pretty = false
	p, err := x.presenter(r)
	if err != nil {
		return err
	}
	if p.as.Kind == metadataListKind {
		return notAcceptable("you requested PartialObjectMetadataList, but a watch sends single objects")
	}
	uncount, err := x.countWatch()
	if err != nil {
		return err
	}
	defer uncount()
	ticket, err := x.takeSeats(ctx, x.watchStarts, 1)
	if err != nil {
		return err
	}
	started := sync.OnceFunc(ticket.Release)
	defer started()
	tenure, err := x.Tenancy.Begin(ctx, x.views, x.action(), x.authorizeAgain)
	if err != nil {
		return err
	}
	if err := x.checkPast(ctx, options); err != nil {
		return err
	}
	accepted, err := x.Resources.Watch(ctx, r, options)
	if err != nil {
		return err
	}
	lifetime := watchLifetime + rand.N(watchLifetime)
	if seconds := options.TimeoutSeconds; seconds != nil && *seconds > 0 {
		const year = 365 * 24 * 60 * 60 // more would overflow sooner than it would matter
		lifetime = time.Duration(min(*seconds, year)) * time.Second
	}
	ending, end := context.WithTimeout(x.WatchesEnding, lifetime)
	defer end()

	x.metrics.watches.Inc()
	defer x.metrics.watches.Dec()
	contentType := jsonType
	if x.format.mediaType == protobufType {
		contentType = protobufType + ";stream=watch"
	}
	x.outlastTimeouts()
	x.begin(http.StatusOK, contentType)
	stream := &eventStream{ctx: ctx, exchange: x, presenter: p, tenure: tenure, started: started, unflushed: true}
	if err := accepted.Run(ctx, ending.Done(), stream); err != nil && !stream.broken && ctx.Err() == nil {
		stream.fail(err)
	}
	return nil
}

// flushAt is how many bytes of events are sent without waiting for more.
const flushAt = 64 << 10

// eventStream writes a watch's events. It implements verbs.Stream.
type eventStream struct {
	ctx       context.Context
	exchange  *exchange
	presenter *presenter
	tenure    *tenancy.Tenure
	// checked is set once the tenure has been checked for the events that the watch has in hand.
	checked bool
	// started frees the seats that the watch holds while it sends its initial events.
	started func()
	// pending holds the frames that are not yet written.
	pending   []byte
	unflushed bool
	broken    bool
}

func (s *eventStream) Send(event watch.EventType, object []byte) error {
	if !s.checked {
		if err := s.tenure.Check(s.ctx); err != nil {
			return err
		}
		s.checked = true
	}
	data, err := s.presenter.object(s.ctx, object)
	if err != nil {
		return err
	}
	return s.frame(event, data)
}

func (s *eventStream) frame(event watch.EventType, object []byte) error {
	if s.pending == nil {
		if spare, has := s.exchange.buffers.Get().(*[]byte); has {
			s.pending = *spare
		}
	}
	if s.presenter.mediaType == protobufType {
		message, err := (&metav1.WatchEvent{Type: string(event), Object: runtime.RawExtension{Raw: object}}).Marshal()
		if err != nil {
			return err
		}
		s.pending = append(binary.BigEndian.AppendUint32(s.pending, uint32(len(message))), message...)
	} else {
		s.pending = append(append(s.pending, `{"type":"`...), event...)
		s.pending = append(append(append(s.pending, `","object":`...), object...), "}\n"...)
	}
	s.unflushed = true
	if len(s.pending) < flushAt {
		return nil
	}
	return s.write()
}

// Flush implements verbs.Stream.
func (s *eventStream) Flush() error {
	s.started()
	s.checked = false
	return s.write()
}

// write sends the pending frames. It gives a client that does not read a while, and then ends its stream.
func (s *eventStream) write() error {
	if !s.unflushed {
		return nil
	}
	defer s.exchange.limitWrites(s.exchange.StallTimeout)()
	_, err := s.exchange.out.Write(s.pending)
	if err == nil {
		err = http.NewResponseController(s.exchange.out).Flush()
	}
	// Most watches are idle most of the time, and should hold no buffer then.
	if err == nil && cap(s.pending) <= 2*flushAt {
		s.exchange.buffers.Put(new(s.pending[:0]))
	}
	s.pending, s.unflushed, s.broken = nil, false, err != nil
	return err
}

// fail ends the stream with an ERROR event, if the client is still there to read it.
func (s *eventStream) fail(cause error) {
	status := statusOf(cause)
	status.APIVersion, status.Kind = "v1", "Status"
	if data, err := s.presenter.encode(&status); err == nil && s.frame(watch.Error, data) == nil {
		_ = s.write()
	}
}

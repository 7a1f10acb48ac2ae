package httpapi

import (
	"context"
	"encoding/binary"
	"net/http"
	"sync"

	"golang.org/x/net/websocket"
	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/coracle/coracle/internal/api/auth/tenancy"
	"github.com/coracle/coracle/internal/api/verbs"
)

const (
	// flushAt is how many bytes of events are sent without waiting for more.
	flushAt = 64 << 10
	// largeEvent is the size from which an object is written from the bytes that all its watchers share.
	// A smaller one is copied into the watch's buffer, so that many go in one write.
	largeEvent = 32 << 10
)

// encoderLocks make the watchers of a large event wait for the first one's encoding, as each would otherwise make and
// hold its own. An event's size picks its lock.
type encoderLocks [16]sync.Mutex

// eventStream writes a watch's events. It implements verbs.Stream.
type eventStream struct {
	ctx       context.Context
	exchange  *exchange
	presenter *presenter
	tenure    *tenancy.Tenure
	// socket is set if the events go over a WebSocket, and not into the answer's body.
	socket *websocket.Conn
	// checked is set once the session and the tenure have been checked for the events that the watch has in hand.
	checked bool
	// started frees the seats that the watch holds while it sends its initial events.
	started func()
	// pending holds the frames that are not yet written.
	pending []byte
	// unflushed is set if the client still lacks something, be it only the headers.
	unflushed bool
	// broken is set once a write has failed.
	broken bool
}

// Send implements verbs.Stream.
func (s *eventStream) Send(event watch.EventType, item verbs.Item) error {
	if !s.checked {
		if err := s.exchange.session.Check(s.ctx); err != nil {
			return err
		}
		if err := s.tenure.Check(s.ctx); err != nil {
			return err
		}
		s.checked = true
	}
	if s.presenter.mediaType == jsonType && s.presenter.as.Empty() {
		return s.frame(event, item.JSON)
	}
	object, err := s.encode(item)
	if err != nil {
		return err
	}
	return s.frame(event, object...)
}

// encode returns the pieces of an event's object in a format other than its own JSON.
func (s *eventStream) encode(item verbs.Item) ([][]byte, error) {
	if size := len(item.JSON); size >= largeEvent {
		lock := &s.exchange.encoders[size%len(s.exchange.encoders)]
		lock.Lock()
		defer lock.Unlock()
	}
	return s.presenter.pieces(s.ctx, item)
}

// frame adds an event whose object is given in pieces.
func (s *eventStream) frame(event watch.EventType, object ...[]byte) error {
	if s.pending == nil {
		if spare, has := s.exchange.buffers.Get().(*[]byte); has {
			s.pending = *spare
		}
	}
	s.unflushed = true
	closing := ""
	if s.presenter.mediaType == protobufType {
		s.pending = appendProtobufEventHead(s.pending, event, sizeOf(object))
	} else {
		s.pending = append(s.pending, `{"type":"`...)
		s.pending = append(s.pending, event...)
		s.pending = append(s.pending, `","object":`...)
		closing = "}\n"
	}
	for _, piece := range object {
		if len(piece) < largeEvent || s.socket != nil {
			s.pending = append(s.pending, piece...)
		} else if err := s.writeShared(piece); err != nil {
			return err
		}
	}
	s.pending = append(s.pending, closing...)
	if s.socket != nil {
		return s.sendMessage(s.pending)
	}
	if len(s.pending) < flushAt {
		return nil
	}
	return s.flush()
}

// appendProtobufEventHead appends the length of a frame, and its metav1.WatchEvent up to the bytes of the object.
func appendProtobufEventHead(frames []byte, event watch.EventType, objectSize int) []byte {
	const typeField, objectField, rawField = 1, 2, 1
	extensionSize := protowire.SizeTag(rawField) + protowire.SizeBytes(objectSize)
	size := protowire.SizeTag(typeField) + protowire.SizeBytes(len(event)) +
		protowire.SizeTag(objectField) + protowire.SizeBytes(extensionSize)
	frames = binary.BigEndian.AppendUint32(frames, uint32(size))
	frames = append(appendFieldHead(frames, typeField, int64(len(event))), event...)
	frames = appendFieldHead(frames, objectField, int64(extensionSize))
	return appendFieldHead(frames, rawField, int64(objectSize))
}

// writeShared writes what is pending, and then bytes that it does not copy.
func (s *eventStream) writeShared(shared []byte) error {
	defer s.exchange.limitWrites(s.exchange.StallTimeout)()
	_, err := s.exchange.out.Write(s.pending)
	if err == nil {
		s.pending = s.pending[:0]
		_, err = s.exchange.out.Write(shared)
	}
	s.broken = err != nil
	return err
}

// Flush implements verbs.Stream.
func (s *eventStream) Flush() error {
	s.started()
	s.checked = false
	return s.flush()
}

// flush sends the pending frames. It fails if the client does not read them within StallTimeout.
func (s *eventStream) flush() error {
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
	data, err := s.presenter.encode(&status)
	if err == nil {
		err = s.frame(watch.Error, data)
	}
	if err == nil {
		_ = s.flush() // there is nobody left to tell of a failure
	}
}

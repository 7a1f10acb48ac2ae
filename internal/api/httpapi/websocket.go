package httpapi

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/websocket"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/api/auth"
)

// upgrade answers with a WebSocket, on which it calls serve. That gets a context which ends if the client closes it.
func (x *exchange) upgrade(ctx context.Context, serve func(context.Context, *websocket.Conn)) {
	x.code = http.StatusBadRequest // unless the handshake succeeds
	server := websocket.Server{Config: websocket.Config{Header: http.Header{}}}
	server.Header.Set(audit.IDHeader, x.out.Header().Get(audit.IDHeader))
	x.warnings.addTo(server.Header)
	server.Handshake = func(config *websocket.Config, _ *http.Request) error {
		// A browser wants one of the protocols that it has offered back, and that must not be its token.
		offered := slices.DeleteFunc(config.Protocol, auth.IsTokenProtocol)
		config.Protocol = offered[:min(len(offered), 1)]
		return nil
	}
	server.Handler = func(socket *websocket.Conn) {
		x.code = http.StatusSwitchingProtocols
		x.record.Answering(x.code)
		ctx, cancel := context.WithCancel(ctx)
		var reading sync.WaitGroup
		reading.Go(func() {
			defer cancel()
			_, _ = io.Copy(io.Discard, socket) // which answers pings, and ends with the connection
		})
		// The HTTP server no longer owns the connection, so its shutdown would not free a write that has stalled.
		defer context.AfterFunc(x.WatchesEnding, func() { _ = socket.SetWriteDeadline(time.Now().Add(closeTimeout)) })()
		defer func() {
			_ = socket.SetWriteDeadline(time.Now().Add(closeTimeout))
			_ = socket.Close() // the client may have gone
			_ = socket.SetReadDeadline(time.Now())
			reading.Wait()
		}()
		serve(ctx, socket)
	}
	server.ServeHTTP(x.out, x.in)
}

// closeTimeout is how long a client has to take the last bytes of a WebSocket.
const closeTimeout = 250 * time.Millisecond

// sendMessage sends one event as one message: text for JSON, binary for protobuf.
func (s *eventStream) sendMessage(frame []byte) error {
	const lengthPrefix = 4 // which a message has no need of
	if s.presenter.mediaType == protobufType {
		s.socket.PayloadType, frame = websocket.BinaryFrame, frame[lengthPrefix:]
	}
	timeout := s.exchange.StallTimeout
	if s.exchange.WatchesEnding.Err() != nil {
		timeout = closeTimeout
	}
	err := s.socket.SetWriteDeadline(time.Now().Add(timeout))
	if err == nil {
		_, err = s.socket.Write(frame)
	}
	if err == nil {
		err = s.socket.SetWriteDeadline(time.Time{}) // or the answer to a later ping would fail
	}
	s.pending, s.unflushed, s.broken = nil, false, err != nil
	return err
}

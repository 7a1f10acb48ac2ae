package coracle

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/coracle/coracle/internal/auth"
	"github.com/coracle/coracle/internal/httpapi"
)

const (
	// stallTimeout is how long a client may leave the server waiting to send or to receive.
	stallTimeout = 30 * time.Second
	// At shutdown, requests have drainTimeout to finish. The last bytes of answers and watches then have flushTimeout.
	drainTimeout = 5 * time.Second
	flushTimeout = 250 * time.Millisecond
)

func (s *Server) listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot listen on %s: the address is already in use; stop what holds it, or choose another port (0 picks a free one)", address)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w", address, err)
	}
	s.closers = append(s.closers, func() error {
		_ = listener.Close() // a server that came to run has closed it already
		return nil
	})
	return listener, nil
}

// serve answers on the listener until Close.
func (s *Server) serve(config Config, listener net.Listener) {
	stopping, stop := context.WithCancel(context.Background())
	handler := httpapi.New(httpapi.Config{
		Catalog: s.api.catalog, Resources: s.api.resources, Past: s.api.past, Guard: s.api.guard, Log: config.Logger, Stopping: stopping,
		MaxBodyBytes: config.MaxRequestBytes, MaxInFlight: config.MaxInFlight, StallTimeout: min(stallTimeout, config.WatchWindow),
	})
	// Handlers hold it for reading, so that Close can wait for them all.
	var handling sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
			handling.RLock()
			defer handling.RUnlock()
			handler.ServeHTTP(out, in)
		}),
		// The guard checks client certificates, so that a wrong one gets a 401 and not a broken handshake.
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{s.identity.certificate}, ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS12},
		// As in Kubernetes. A client with more watches opens further connections, so its requests do not queue behind them all.
		HTTP2:       &http.HTTP2Config{MaxConcurrentStreams: 100},
		ConnContext: auth.ConnContext, ReadHeaderTimeout: stallTimeout, IdleTimeout: 3 * stallTimeout,
		ErrorLog: slog.NewLogLogger(config.Logger.Handler(), slog.LevelDebug),
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			config.Logger.Error("the server has stopped taking connections", "error", err)
		}
	})
	s.closers = append(s.closers, func() error {
		stop()
		draining, cancel := context.WithTimeout(context.Background(), drainTimeout)
		defer cancel()
		if handler.Drain(draining) != nil {
			config.Logger.Warn("cutting off the requests that did not finish", "after", drainTimeout)
		}
		flushing, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		_ = server.Shutdown(flushing) // whoever is left is cut off next
		_ = server.Close()            // it can only say that the listener is closed
		serving.Wait()
		handling.Lock()
		defer handling.Unlock()
		return nil
	})
}

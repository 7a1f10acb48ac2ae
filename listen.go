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

	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/coalesce"
	"github.com/coracle/coracle/internal/api/httpapi"
	"github.com/coracle/coracle/internal/controller/simulate/kubelet"
)

const (
	// stallTimeout is how long a client may leave the server waiting to send or to receive.
	stallTimeout = 30 * time.Second
	// At shutdown, requests have drainTimeout to finish. The last bytes of answers and watches then have flushTimeout.
	drainTimeout = 5 * time.Second
	flushTimeout = 250 * time.Millisecond
	// As in Kubernetes. A client with more watches opens further connections, so its requests do not queue behind them all.
	streamsPerConnection = 100
	// streamWindow is how much of a body a client can send before the server reads it.
	streamWindow = 128 << 10
)

func (s *Server) listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf(
			"cannot listen on %s: the address is already in use; stop what holds it, or choose another port (0 picks a free one)",
			address,
		)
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
	watchesEnding, endWatches := context.WithCancel(stopping)
	handler := httpapi.New(httpapi.Config{
		Catalog: s.api.catalog, Resources: s.api.resources, Past: s.api.past, Tenancy: s.api.tenancy, Guard: s.api.guard,
		Timeline: s.api.timeline, Users: s.api.users,
		TokenKeysURL: config.TokenKeysURL, DisableFastPaths: config.DisableFastPaths,
		Log: config.Logger, Stopping: stopping, WatchesEnding: watchesEnding, Broken: s.api.broken,
		Recorder: s.recorder, Replica: replicaName(config, listener.Addr()), Collectors: s.api.collectors,
		MaxBodyBytes: config.MaxRequestBytes, MaxInFlight: config.MaxInFlight, MaxWatchesPerUser: config.MaxWatchesPerUser,
		StallTimeout: min(stallTimeout, config.WatchWindow), Warnings: config.Warnings, PodLog: kubelet.Log,
	})
	// Handlers hold it for reading, so that Close can wait for them all.
	var handling sync.RWMutex
	open := &connections{active: map[net.Conn]bool{}}
	coalescing := &coalesce.Listener{Listener: listener, StallTimeout: stallTimeout, FlushTimeout: flushTimeout}
	server := &http.Server{
		Handler: http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
			handling.RLock()
			defer handling.RUnlock()
			handler.ServeHTTP(out, in)
		}),
		// The guard checks client certificates, so that a wrong one gets a 401 and not a broken handshake.
		TLSConfig: &tls.Config{
			GetCertificate: s.certificateFor,
			ClientAuth:     tls.RequestClientCert,
			MinVersion:     tls.VersionTLS12,
		},
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: streamsPerConnection,
			// Queued requests leave their bodies unread. The connection's flow-control window
			// covers them all, or they would hold up the bodies of the requests that have seats.
			MaxReceiveBufferPerStream: streamWindow, MaxReceiveBufferPerConnection: streamsPerConnection * streamWindow,
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateActive && !config.DisableFastPaths {
				coalesce.Start(conn)
			}
			open.track(conn, state)
		},
		ConnContext:       auth.ConnContext,
		ReadHeaderTimeout: stallTimeout,
		IdleTimeout:       3 * stallTimeout,
		// The handler has shorter deadlines. These also cover what net/http does after it: it discards
		// the rest of a body, and flushes the end of an answer.
		ReadTimeout:  httpapi.RequestTimeout + time.Second,
		WriteTimeout: 2 * httpapi.RequestTimeout,
		ErrorLog:     slog.NewLogLogger(config.Logger.Handler(), slog.LevelDebug),
	}
	if config.DisableFastPaths {
		server.HTTP2.WriteByteTimeout = stallTimeout // which is otherwise the coalescer's job
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		defer endWatches()
		select {
		case <-s.api.broken:
		case <-stopping.Done():
		}
	})
	serving.Go(func() {
		if err := server.ServeTLS(coalescing, "", ""); !errors.Is(err, http.ErrServerClosed) {
			config.Logger.Error("the server has stopped taking connections", "error", err)
		}
	})
	s.closers = append(s.closers, func() error {
		stop()
		busy := handler.Busy()
		draining, cancel := context.WithTimeout(context.Background(), drainTimeout)
		defer cancel()
		if handler.Drain(draining) != nil {
			config.Logger.Warn("cutting off the requests that did not finish", "after", drainTimeout)
		}
		flushing, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		// An answer to a write is worth the full wait.
		if !busy {
			serving.Go(func() {
				open.awaitIdle(flushing)
				cancel()
			})
		}
		_ = server.Shutdown(flushing) // whoever is left is cut off next
		cancel()
		_ = server.Close() // it can only say that the listener is closed
		serving.Wait()
		coalescing.Wait()
		handling.Lock()
		defer handling.Unlock()
		return nil
	})
}

// Package httpapi is the Kubernetes API over HTTP: routes, content negotiation and watch streams.
package httpapi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/auth"
	"github.com/coracle/coracle/internal/cache"
	"github.com/coracle/coracle/internal/catalog"
	"github.com/coracle/coracle/internal/resource"
	"github.com/coracle/coracle/internal/rewind"
)

// requestTimeout bounds every request but a watch.
const requestTimeout = time.Minute

// Config is what a Handler serves.
type Config struct {
	Catalog   *catalog.Catalog
	Resources *resource.Service
	Past      *rewind.Past
	Guard     *auth.Guard
	Log       *slog.Logger
	// Stopping ends when the server begins to shut down.
	Stopping context.Context
	// MaxBodyBytes bounds a request's body.
	MaxBodyBytes int64
	// MaxInFlight bounds the requests being served, other than watches and health checks.
	MaxInFlight int
	// StallTimeout is how long a watch waits for a client that does not read.
	StallTimeout time.Duration
}

// Handler serves the API.
type Handler struct {
	Config
	inFlight chan struct{}
	metrics  *metrics
	// buffers has the spare ones of the watches.
	buffers sync.Pool
}

// New returns a handler.
func New(config Config) *Handler {
	h := &Handler{Config: config, inFlight: make(chan struct{}, config.MaxInFlight)}
	h.metrics = newMetrics(h)
	return h
}

// Drain waits until the requests in flight, other than watches, are answered. It takes no more afterwards.
func (h *Handler) Drain(ctx context.Context) error {
	for range cap(h.inFlight) {
		select {
		case h.inFlight <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// exchange is one request and its answer.
type exchange struct {
	*Handler
	out    http.ResponseWriter
	in     *http.Request
	target target
	user   user.Info
	// format is that of the answer. Until it is negotiated, it is JSON.
	format   format
	warnings warnings
	// code is the status sent, or 0.
	code int
	// routed is set once the URL is known to name a served resource.
	routed bool
}

func (h *Handler) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	if in.Method != http.MethodGet {
		growStack(0)
	}
	x := &exchange{Handler: h, out: out, in: in, target: parseTarget(in), format: plainFormat(in)}
	defer h.metrics.observe(x, time.Now())
	defer x.contain()
	out.Header().Set("Cache-Control", "no-cache, private")
	if err := x.serve(cache.ForRequest(in.Context())); err != nil {
		x.fail(err)
	}
}

// growStack gives a new goroutine the stack that a write needs in one step, while there is little
// to copy. Growing it bit by bit, deep in the calls, took a tenth of the time of a create.
//
//go:noinline
func growStack(i int) byte {
	var frame [20 << 10]byte
	return frame[i]
}

// contain keeps a panic from costing more than its own request.
func (x *exchange) contain() {
	if cause := recover(); cause != nil {
		x.Log.Error("panic while serving a request", "method", x.in.Method, "path", x.in.URL.Path, "cause", cause, "stack", string(debug.Stack()))
		x.fail(apierrors.NewInternalError(errors.New("the request could not be served; the server's log has the cause")))
	}
}

func (x *exchange) serve(ctx context.Context) (err error) {
	if x.user, err = x.Guard.Check(ctx, x.in, x.target.attributes()); err != nil {
		return err
	}
	if isHealthCheck(x.target) {
		return x.serveHealth(ctx)
	}
	if x.Stopping.Err() != nil {
		return unavailable("the server is shutting down")
	}
	if x.target.verb != "watch" {
		select {
		case x.inFlight <- struct{}{}:
			defer func() { <-x.inFlight }()
		default:
			return apierrors.NewTooManyRequests("Too many requests, please try again later.", 1)
		}
		if x.target.family == historyFamily {
			return x.servePast(ctx) // an undo takes as long as it takes
		}
		timeout, err := x.timeout()
		if err != nil {
			return err
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if x.target.family == resourceFamily {
		return x.serveResource(ctx)
	}
	return x.servePath(ctx)
}

func (x *exchange) timeout() (time.Duration, error) {
	if !strings.Contains(x.in.URL.RawQuery, "timeout=") {
		return requestTimeout, nil
	}
	text := x.in.URL.Query().Get("timeout")
	asked, err := time.ParseDuration(text)
	if text != "" && err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid timeout specified in the request URL - %v", err))
	}
	if asked <= 0 {
		return requestTimeout, nil
	}
	return min(asked, requestTimeout), nil
}

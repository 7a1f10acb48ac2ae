// Package httpapi is the Kubernetes API over HTTP: routes, content negotiation and watch streams.
package httpapi

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/authentication/user"

	corev1 "k8s.io/api/core/v1"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/api/auth"
	"github.com/coracle/coracle/internal/api/auth/tenancy"
	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/fairness"
	"github.com/coracle/coracle/internal/api/timeline"
	"github.com/coracle/coracle/internal/api/undo"
	"github.com/coracle/coracle/internal/api/users"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/panics"
	"github.com/coracle/coracle/internal/storage/view"
)

// RequestTimeout bounds the reading and the work of every request but a watch or an undo, and then its answer.
const RequestTimeout = time.Minute

const shuttingDown = "the server is shutting down"

// Config is what a Handler serves.
type Config struct {
	Catalog   *catalog.Catalog
	Resources *verbs.Service
	Past      *undo.Past
	Timeline  *timeline.Timeline
	Tenancy   *tenancy.Tenancy
	Guard     *auth.Guard
	Users     *users.Registry
	Log       *slog.Logger
	Recorder  *audit.Recorder
	// Replica names this server, if others can share its store.
	Replica string
	// Collectors returns the metrics of the server's other parts.
	Collectors func() []prometheus.Collector
	// Stopping ends when the server begins to shut down.
	Stopping context.Context
	// WatchesEnding ends with Stopping, and also when the store breaks, so that watchers move to another replica.
	WatchesEnding context.Context
	// Broken is closed if the store refuses all work until the server is restarted.
	Broken <-chan struct{}
	// MaxBodyBytes bounds a request's body.
	MaxBodyBytes int64
	// MaxInFlight bounds the requests being served, other than watches and health checks.
	MaxInFlight int
	// MaxWatchesPerUser bounds the open watches of each user outside system:masters.
	MaxWatchesPerUser int
	// StallTimeout is how long a watch waits for a client that does not read.
	StallTimeout time.Duration
	// DisableFastPaths leaves to the libraries what the handler otherwise does with faster code of its own.
	DisableFastPaths bool
	// Warnings go with the answer to every request that is authorized.
	Warnings []string
	// TokenKeysURL, if set, is where discovery says that the keys of service-account tokens are.
	TokenKeysURL string
	// PodLog returns a container's log, where Pods have that subresource.
	PodLog func(pod *corev1.Pod, options *corev1.PodLogOptions) (string, error)
}

// Handler serves the API.
type Handler struct {
	Config
	seats, watchStarts, yamlSeats *fairness.Seats
	openWatches                   *fairness.Quota
	metrics                       *metrics
	// outages logs why requests get 503 or 504, at a rate that a person can read.
	outages rate.Sometimes
	// buffers has the spare ones of the watches, batches those of long answers, and compressors the spare gzip writers.
	buffers, batches, compressors sync.Pool
	encoders                      encoderLocks
	metadataCodec                 kind.Codec
}

// New returns a handler.
func New(config Config) *Handler {
	h := &Handler{
		Config:      config,
		seats:       fairness.New(config.MaxInFlight),
		watchStarts: fairness.New(watchStartSeats),
		yamlSeats:   fairness.New(yamlSeats),
		openWatches: fairness.NewQuota(config.MaxWatchesPerUser),
		outages:     rate.Sometimes{Interval: 10 * time.Second},
	}
	h.metrics, h.metadataCodec = newMetrics(h), newMetadataCodec(config.DisableFastPaths)
	return h
}

// Busy reports whether any request other than a watch is in flight.
func (h *Handler) Busy() bool {
	seated, waiting := h.seats.Load()
	return seated+waiting > 0
}

// Drain waits until the requests in flight, other than watches, are answered. It takes no more afterwards.
func (h *Handler) Drain(ctx context.Context) error { return h.seats.Drain(ctx) }

// exchange is one request and its answer.
type exchange struct {
	*Handler
	out    http.ResponseWriter
	in     *http.Request
	target target
	caller auth.Caller
	// record is nil unless the request is logged or traced.
	record *audit.Entry
	// session ends with the caller's credential.
	session *auth.Session
	// views shows the request every write that was acknowledged before it began.
	views *view.Fresh
	// past is what a request under pastPrefix reads.
	past *timeline.Past
	// timeout is the one that the request asks for, up to RequestTimeout.
	timeout time.Duration
	// authorizedAt is a revision no later than that of the view which authorized the request.
	authorizedAt int64
	yamlTicket   *fairness.Ticket
	// format is that of the answer. Until it is negotiated, it is JSON.
	format   format
	warnings warnings
	// code is the status sent, or 0.
	code int
	// unfinished is set while a streamed body has begun and not ended.
	unfinished bool
	// routed is set once the URL is known to name a served resource.
	routed bool
}

func (h *Handler) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	if in.Method == http.MethodGet {
		growStackToRead(0)
	} else {
		growStackToWrite(0)
	}
	x := &exchange{Handler: h, out: out, in: in, target: parseTarget(in), format: plainFormat(in), timeout: RequestTimeout}
	x.views = h.Resources.Cache.Fresh()
	defer h.metrics.requests.observe(x, time.Now())
	defer x.abortUnfinished()
	ctx := x.beginRecord()
	defer func() { x.record.End(x.code) }()
	out.Header().Set("Cache-Control", "no-cache, private")
	err := panics.Catch(func() error { return x.serve(ctx) })
	if caught, is := errors.AsType[*panics.Error](err); is {
		x.record.Panicked()
		x.Log.Error("panic while serving a request", "method", in.Method, "path", in.URL.Path, "panic", caught)
		err = apierrors.NewInternalError(errors.New("the request could not be served; the server's log has the cause"))
	}
	if err != nil {
		x.recordConflict(ctx, err)
		x.fail(err)
	}
}

// growStackToWrite gives a new goroutine the stack that a write needs in one step, while there is little
// to copy. Growing it bit by bit, deep in the calls, takes a tenth of the time of a request.
//
//go:noinline
func growStackToWrite(i int) byte {
	var frame [20 << 10]byte
	return frame[i]
}

//go:noinline
func growStackToRead(i int) byte {
	var frame [9 << 10]byte
	return frame[i]
}

func (x *exchange) serve(ctx context.Context) (err error) {
	x.authorizedAt = x.Resources.Feed.Revision()
	x.caller, err = x.authorize(ctx, x.viewsOfRights())
	if err := x.recordCaller(ctx, err); err != nil {
		return err
	}
	ctx, x.session = x.Guard.Sessions.Begin(ctx, x.caller)
	defer x.session.Close()
	defer func() { err = x.session.Explain(err) }()
	if x.caller.User.GetName() != user.Anonymous {
		for _, text := range x.Warnings {
			x.warnings.AddWarning("", text)
		}
	}
	switch {
	case isHealthCheck(x.target):
		return x.serveHealth(ctx)
	case x.Stopping.Err() != nil:
		return unavailable(shuttingDown)
	case x.target.span() == streaming:
		return x.dispatch(ctx) // a stream has limits of its own
	}
	if err := x.readTimeout(); err != nil {
		return err
	}
	if x.target.span() == timed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, x.timeout)
		defer cancel()
	}
	ticket, err := x.takeSeats(ctx, x.seats, x.width())
	if err != nil {
		return err
	}
	defer func() {
		ticket.Release()
		if x.yamlTicket != nil {
			x.yamlTicket.Release()
		}
	}()
	return x.dispatch(ctx)
}

// authorize returns who the request is from, or the answer that refuses it.
func (x *exchange) authorize(ctx context.Context, views view.Source) (auth.Caller, error) {
	if x.target.authorizesItself() {
		caller, err := x.Guard.Identify(ctx, views, x.in)
		if err != nil || caller.User.GetName() != user.Anonymous {
			return caller, err
		}
	}
	return x.Guard.Check(ctx, views, x.in, x.target.attributes())
}

func (x *exchange) dispatch(ctx context.Context) error {
	if x.target.at != "" {
		if err := x.enterPast(ctx); err != nil {
			return err
		}
	}
	switch x.target.family {
	case resourceFamily:
		return x.serveResource(ctx)
	case ownFamily:
		return x.serveOwn(ctx)
	default:
		return x.servePath(ctx)
	}
}

// serveOwn serves a row of ownRoutes, in JSON. Its context ends when the server begins to shut down.
func (x *exchange) serveOwn(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(x.Stopping, cancel)()
	x.format.mediaType = jsonType
	return x.target.own.serve(x, ctx)
}

// readTimeout shortens the exchange's timeout to the one in the URL.
func (x *exchange) readTimeout() error {
	if !strings.Contains(x.in.URL.RawQuery, "timeout=") {
		return nil
	}
	text := x.in.URL.Query().Get("timeout")
	asked, err := time.ParseDuration(text)
	if text != "" && err != nil {
		return apierrors.NewBadRequest(fmt.Sprintf("invalid timeout specified in the request URL - %v", err))
	}
	if asked > 0 {
		x.timeout = min(asked, RequestTimeout)
	}
	return nil
}

package httpapi

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	"golang.org/x/net/websocket"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"

	"github.com/coracle/coracle/internal/api/auth"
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
	started, leave, err := x.admitStream(ctx)
	if err != nil {
		return err
	}
	defer leave()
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
	run := func(ctx context.Context, socket *websocket.Conn) {
		stream := &eventStream{
			ctx: ctx, exchange: x, presenter: p, tenure: tenure, started: started, socket: socket, unflushed: socket == nil,
		}
		err := accepted.Run(ctx, ending.Done(), stream)
		if err != nil && !stream.broken && ctx.Err() == nil {
			stream.fail(err)
		}
	}
	if auth.WantsWebSocket(x.in) {
		x.upgrade(ctx, run)
		return nil
	}
	contentType := jsonType
	if x.format.mediaType == protobufType {
		contentType = protobufType + ";stream=watch"
	}
	x.outlastTimeouts()
	x.begin(http.StatusOK, contentType)
	run(ctx, nil)
	return nil
}

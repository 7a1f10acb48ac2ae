package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/toolkit/connection"
)

const (
	// agent is the console's User-Agent, and so the field manager of its edits.
	agent = "coracle-console"
	// maxAnswerBytes bounds an answer of the server, and one event of a stream.
	maxAnswerBytes = 64 << 20

	jsonType = "application/json"
)

// link holds the one connection to the server.
type link struct {
	connect func() (*rest.Config, error)

	mu     sync.Mutex
	shared *rest.Config
}

// config returns a copy of the configuration, which the caller may change.
func (l *link) config() (*rest.Config, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shared == nil {
		given, err := l.connect()
		if err != nil {
			return nil, err
		}
		own := *given
		own.UserAgent = agent
		// A timeout would end the streams. Each request ends when the page no longer wants it.
		own.Timeout = 0
		if l.shared, err = connection.Share(&own); err != nil {
			return nil, err
		}
	}
	return rest.CopyConfig(l.shared), nil
}

func (l *link) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shared != nil {
		utilnet.CloseIdleConnectionsFor(l.shared.Transport)
		l.shared = nil
	}
}

// upstream is one call's way to the server.
type upstream struct {
	// present reaches the server as it is. config and api reach it as of the call's moment, if it has one.
	present, config *rest.Config
	api             rest.Interface
	// point is nil for the present.
	point    *history.Point
	warnings warnings
}

func (x *call) connect(ctx context.Context) (err error) {
	if x.present, err = x.console.link.config(); err != nil {
		return err
	}
	x.present.WarningHandlerWithContext = &x.warnings
	x.config = x.present
	if at := x.query.Get("at"); at != "" {
		if x.in.Method == http.MethodPost {
			return &failure{Kind: invalid, Message: "the past is read-only"}
		}
		if x.config, x.point, err = history.ConfigAt(ctx, x.present, history.Moment(at)); err != nil {
			return err
		}
	}
	x.api, err = rest.UnversionedRESTClientFor(dynamic.ConfigFor(x.config))
	return err
}

// fetch returns the body of an answer. It makes one attempt, as the page shows an outage and tries again.
func fetch(ctx context.Context, request *rest.Request) ([]byte, error) {
	body, err := request.MaxRetries(0).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }() // all that is wanted has been read
	return io.ReadAll(&boundedReader{source: body, left: maxAnswerBytes})
}

// fetchAs decodes an answer. It keeps whole numbers exact.
func fetchAs[T any](ctx context.Context, request *rest.Request) (*T, error) {
	data, err := fetch(ctx, request)
	if err != nil {
		return nil, err
	}
	value := new(T)
	return value, utiljson.Unmarshal(data, value)
}

// fetchEach decodes a stream of values, until take fails or the server ends it, which is no error.
func fetchEach[T any](ctx context.Context, request *rest.Request, take func(*T) error) error {
	body, err := request.MaxRetries(0).Stream(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }() // nothing more is wanted from it
	bounded := &boundedReader{source: body}
	for values := json.NewDecoder(bounded); ; {
		bounded.left = maxAnswerBytes
		value := new(T)
		switch err := values.Decode(value); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return cutOff(err)
		}
		if err := take(value); err != nil {
			return err
		}
	}
}

// boundedReader fails where an io.LimitedReader would pass a part off as the whole.
type boundedReader struct {
	source io.Reader
	left   int
}

func (r *boundedReader) Read(into []byte) (int, error) {
	if r.left <= 0 {
		return 0, fmt.Errorf("the server's answer is over the console's limit of %d MiB", maxAnswerBytes>>20)
	}
	n, err := r.source.Read(into)
	r.left -= n
	return n, err
}

// warnings collects those of the server, for the page to show.
type warnings struct {
	mu    sync.Mutex
	texts []string
	// muted is set before the first request of a call that reads every kind, and so would hear of each deprecated one.
	muted bool
}

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	const most, longest = 20, 2 << 10
	text = text[:min(len(text), longest)]
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.muted && len(w.texts) < most && !slices.Contains(w.texts, text) {
		w.texts = append(w.texts, text)
	}
}

func (w *warnings) take() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	texts := w.texts
	w.texts = nil
	return texts
}

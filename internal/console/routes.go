package console

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/history"
)

// maxBodyBytes is room for the three copies of an object that an edit sends.
const maxBodyBytes = 32 << 20

func (c *Console) routes() *http.ServeMux {
	routes := http.NewServeMux()
	for pattern, serve := range map[string]func(*call, context.Context) error{
		"GET /api/server":         answer((*call).describeServer),
		"GET /api/namespaces":     answer((*call).listNamespaces),
		"GET /api/moment":         answer((*call).findMoment),
		"GET /api/kinds":          answer((*call).listKinds),
		"GET /api/counts":         (*call).streamCounts,
		"GET /api/count":          answer((*call).countMatches),
		"GET /api/table":          answer((*call).readTable),
		"GET /api/object":         answer((*call).readObject),
		"GET /api/schema":         answer((*call).describeField),
		"GET /api/events":         answer((*call).listEvents),
		"GET /api/revisions":      answer((*call).listRevisions),
		"GET /api/changes":        answer((*call).listChanges),
		"GET /api/changes/follow": (*call).streamChanges,
		"GET /api/graph":          (*call).streamGraph,
		"GET /api/requests":       (*call).streamRequests,
		"POST /api/edit":          answer((*call).edit),
		"POST /api/undo/plan":     answer((*call).planUndo),
		"POST /api/undo":          (*call).streamUndo,
	} {
		routes.HandleFunc(pattern, func(out http.ResponseWriter, in *http.Request) {
			out.Header().Set("Content-Type", "application/json")
			x := &call{console: c, in: in, query: in.URL.Query(), out: out}
			err := x.connect(in.Context())
			if err == nil {
				err = serve(x, in.Context())
			}
			if err != nil && in.Context().Err() == nil {
				x.fail(err)
			}
		})
	}
	return routes
}

// call is one request of the page. Its answer is lines of JSON, each an envelope.
type call struct {
	console *Console
	in      *http.Request
	query   url.Values
	upstream

	// writing lets several goroutines send.
	writing sync.Mutex
	out     http.ResponseWriter
}

// envelope has a value, or else a failure, which is the last line of an answer.
type envelope struct {
	Value    any      `json:"value,omitempty"`
	Failure  *failure `json:"failure,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// answer makes a route of a function that has one result.
func answer[T any](find func(*call, context.Context) (T, error)) func(*call, context.Context) error {
	return func(x *call, ctx context.Context) error {
		value, err := find(x, ctx)
		if err != nil {
			return err
		}
		return x.send(value)
	}
}

func (x *call) send(value any) error {
	return x.write(envelope{Value: value, Warnings: x.warnings.take()})
}

// fail answers 200 like any other line, as a stream has long sent its code when it fails.
func (x *call) fail(err error) {
	failed := failureOf(err)
	if failed.Kind == unauthorized || failed.Kind == unreachable {
		x.console.link.reset()
	}
	_ = x.write(envelope{Failure: failed}) // the browser may have gone
}

func (x *call) write(line envelope) error {
	x.writing.Lock()
	defer x.writing.Unlock()
	if err := json.NewEncoder(x.out).Encode(line); err != nil {
		return err
	}
	return http.NewResponseController(x.out).Flush()
}

func (x *call) flag(name string) bool { return x.query.Get(name) == "true" }

func (x *call) readBody(into any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(x.out, x.in.Body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return apierrors.NewBadRequest("the request cannot be read: " + err.Error())
	}
	return nil
}

// ref returns the object that the call's parameters name.
func (x *call) ref() history.Ref {
	return history.Ref{Resource: x.query.Get("resource"), Namespace: x.query.Get("namespace"), Name: x.query.Get("name")}
}

package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/undo"
)

// servePast serves history and undo. docs/history.md has the routes.
func (x *exchange) servePast(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(x.Stopping, cancel)()
	query := x.in.URL.Query()
	r := undo.Request{
		Ref: x.target.ref(), User: x.caller.User, Impersonator: x.caller.Impersonator, Views: x.guardedViews(),
		ShowSecrets: query.Get("showSecrets") == "true",
	}
	if len(validation.IsDNS1123Subdomain(r.Resource)) > 0 {
		return apierrors.NewBadRequest(fmt.Sprintf("%q is not the name of a resource", r.Resource))
	}
	var before, limit, latest, to int64
	for name, target := range map[string]*int64{"before": &before, "limit": &limit, "latest": &latest, "to": &to} {
		number, err := strconv.ParseUint(query.Get(name), 10, 62)
		if err != nil && query.Get(name) != "" {
			return apierrors.NewBadRequest(fmt.Sprintf("%s must be a whole number, not %q", name, query.Get(name)))
		}
		*target = int64(number)
	}
	x.format.mediaType = jsonType
	switch x.in.Method + " " + x.target.action {
	case "GET history":
		return x.sendHistory(ctx, r, before, int(limit))
	case "GET undo":
		return x.sendPlan(ctx, r, to)
	case "POST undo":
		return x.streamUndo(ctx, r, latest, to)
	default:
		return genericFailure(http.StatusMethodNotAllowed)
	}
}

func (x *exchange) sendHistory(ctx context.Context, r undo.Request, before int64, limit int) error {
	page, err := x.Past.History(ctx, r, before, limit)
	if err != nil {
		return err
	}
	outline := *page
	outline.Revisions = []history.Revision{}
	return sendValues(x.in.Context(), x, outline, "revisions", page.Revisions)
}

func (x *exchange) sendPlan(ctx context.Context, r undo.Request, to int64) error {
	plan, err := x.Past.Plan(ctx, r, to)
	if err != nil {
		return err
	}
	outline := *plan
	outline.Steps = []history.Step{}
	return sendValues(x.in.Context(), x, outline, "steps", plan.Steps)
}

// streamUndo sends a line for each step, and a last one that says that there are no more.
func (x *exchange) streamUndo(ctx context.Context, r undo.Request, latest, to int64) error {
	x.outlastTimeouts()
	lines := json.NewEncoder(x.out)
	send := func(line any) {
		if x.code == 0 {
			x.begin(http.StatusOK, "application/x-ndjson")
		}
		defer x.limitWrites(x.StallTimeout)()
		if lines.Encode(line) == nil {
			_ = http.NewResponseController(x.out).Flush() // if the client has gone, ctx ends
		}
	}
	err := x.Past.Undo(ctx, r, latest, to, func(step history.Step) { send(step) })
	if x.code == 0 && err != nil {
		return err
	}
	last := struct {
		Done  bool   `json:"done"`
		Error string `json:"error,omitempty"`
	}{Done: true}
	if err != nil {
		last.Error = statusOf(err).Message
	}
	send(last)
	return nil
}

package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/undo"
	"github.com/coracle/coracle/internal/bounds"
)

// pastRequest is a request for the history of one object, or for its undo. docs/history.md has the parameters.
type pastRequest struct {
	undo.Request
	before, limit, latest int64
	options               history.PlanOptions
}

func (x *exchange) readPastRequest() (pastRequest, error) {
	query := x.in.URL.Query()
	r := pastRequest{Request: undo.Request{
		Ref: x.target.ref(), User: x.caller.User, Impersonator: x.caller.Impersonator, Views: x.guardedViews(),
		ShowSecrets: query.Get("showSecrets") == "true",
	}}
	r.options = history.PlanOptions{
		AsOf: history.Moment(query.Get("asOf")), SkipStatus: isTrue(query, "skipStatus"), Resume: isTrue(query, "resume"),
	}
	if err := checkResourceName(r.Resource); err != nil {
		return r, err
	}
	numbers := map[string]*int64{"before": &r.before, "limit": &r.limit, "latest": &r.latest, "to": &r.options.To}
	for name, target := range numbers {
		var err error
		if *target, err = wholeNumber(query, name, 62); err != nil {
			return r, err
		}
	}
	return r, nil
}

// wholeNumber reads a parameter that fits in some bits. It is 0 if it is absent or empty.
func wholeNumber(query url.Values, name string, bits int) (int64, error) {
	text := query.Get(name)
	number, err := strconv.ParseUint(text, 10, bits)
	if err != nil && text != "" {
		message := fmt.Sprintf("%s must be a whole number from 0 to %d, not %q", name, int64(1)<<bits-1, text)
		return 0, bounds.Shorten(apierrors.NewBadRequest(message))
	}
	return int64(number), nil
}

func checkResourceName(resource string) error {
	if len(validation.IsDNS1123Subdomain(resource)) > 0 {
		return apierrors.NewBadRequest(fmt.Sprintf("%.300q is not the name of a resource", resource))
	}
	return nil
}

// refuseAction answers a method or an action that no route of an object has.
func (x *exchange) refuseAction(context.Context) error {
	if _, err := x.readPastRequest(); err != nil {
		return err
	}
	return genericFailure(http.StatusMethodNotAllowed)
}

func (x *exchange) sendHistory(ctx context.Context) error {
	r, err := x.readPastRequest()
	if err != nil {
		return err
	}
	page, err := x.Past.History(ctx, r.Request, r.before, int(r.limit))
	if err != nil {
		return err
	}
	outline := *page
	outline.Revisions = []history.Revision{}
	return sendValues(x.in.Context(), x, outline, "revisions", page.Revisions)
}

func (x *exchange) sendPlan(ctx context.Context) error {
	r, err := x.readPastRequest()
	if err != nil {
		return err
	}
	plan, err := x.Past.Plan(ctx, r.Request, r.options)
	if err != nil {
		return err
	}
	outline := *plan
	outline.Steps = []history.Step{}
	return sendValues(x.in.Context(), x, outline, "steps", plan.Steps)
}

func (x *exchange) streamUndo(ctx context.Context) error {
	r, err := x.readPastRequest()
	if err != nil {
		return err
	}
	return x.streamSteps(func(report func(history.Step)) error {
		return x.Past.Undo(ctx, r.Request, r.latest, r.options, report)
	})
}

// streamSteps sends a line for each step of an undo, and a last one that says that there are no more.
func (x *exchange) streamSteps(run func(report func(history.Step)) error) error {
	x.outlastTimeouts()
	send := func(line any) { _ = x.sendLines(line) } // if the client has gone, the undo's context ends
	err := run(func(step history.Step) {
		if step.Error != "" {
			x.record.Incomplete()
		}
		send(step)
	})
	if x.code == 0 && err != nil {
		return err
	}
	last := struct {
		Done  bool   `json:"done"`
		Error string `json:"error,omitempty"`
	}{Done: true}
	if err != nil {
		x.record.Incomplete()
		last.Error = statusOf(err).Message
	}
	send(last)
	return nil
}

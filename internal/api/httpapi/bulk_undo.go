package httpapi

import (
	"bytes"
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/api/undo"
)

// readBulkRequest refuses a field that it does not know, as a misspelt one would widen the selection.
func (x *exchange) readBulkRequest(ctx context.Context) (r undo.Request, asked history.BulkRequest, err error) {
	body, err := x.body(ctx, []string{jsonType})
	if err != nil {
		return r, asked, err
	}
	decoder := json.NewDecoder(bytes.NewReader(body.Data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&asked); err != nil {
		return r, asked, apierrors.NewBadRequest("the body is not a request for an undo: " + err.Error())
	}
	for _, object := range asked.Selection.Objects {
		if err := checkResourceName(object.Resource); err != nil {
			return r, asked, err
		}
	}
	r, err = x.callerNow(ctx)
	r.ShowSecrets = asked.ShowSecrets
	return r, asked, err
}

func (x *exchange) sendBulkPlan(ctx context.Context) error {
	r, asked, err := x.readBulkRequest(ctx)
	if err != nil {
		return err
	}
	plan, err := x.Past.PlanBulk(ctx, r, asked)
	if err != nil {
		return err
	}
	outline := *plan
	outline.Steps = []history.PlannedStep{}
	return sendValues(x.in.Context(), x, outline, "steps", plan.Steps)
}

func (x *exchange) streamBulkUndo(ctx context.Context) error {
	r, asked, err := x.readBulkRequest(ctx)
	if err != nil {
		return err
	}
	return x.streamSteps(func(report func(history.Step)) error {
		return x.Past.UndoBulk(ctx, r, x.views, asked, report)
	})
}

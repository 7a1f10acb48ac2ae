package httpapi

import (
	"context"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/transaction"
)

// traceIdleSteps traces the steps of a transaction that have succeeded and stored nothing.
func (x *exchange) traceIdleSteps(
	ctx context.Context, request *transaction.Request, results []transaction.StepResult, first int64,
) {
	if !x.record.Traced() {
		return
	}
	for i, result := range results {
		// The delete of an object that was terminating already returns it at an earlier revision.
		repeatsDelete := result.Outcome == transaction.Terminating &&
			gjson.GetBytes(result.Object, "metadata.resourceVersion").Int() < first
		if first == 0 || result.Outcome == transaction.Unchanged || repeatsDelete {
			x.traceAttempt(ctx, request, &request.Steps[i], nil)
		}
	}
}

// traceAttempt traces a step that has stored nothing, unless its kind is not served.
func (x *exchange) traceAttempt(ctx context.Context, request *transaction.Request, step *transaction.Step, failure error) {
	if !x.record.Traced() {
		return
	}
	k := x.Catalog.Latest().ByType(schema.FromAPIVersionAndKind(step.APIVersion, step.Kind))
	if k == nil {
		return
	}
	t := targetOf(step, k, request.Namespace)
	attempt := audit.Attempt{Action: t.attributes(), DryRun: request.DryRun}
	attempt.Action.Namespace, attempt.Action.Name = t.namespace, step.Name
	if failure != nil {
		attempt.Failure = new(statusOf(bounds.Shorten(failure)))
		attempt.MentionsSecret = namesSecretKind(step.Object) || namesSecretKind(step.Patch)
		attempt.Conflict = x.firstWriter(ctx, k.Key(t.namespace, step.Name), t.verb, failure)
	}
	x.record.Attempted(attempt)
}

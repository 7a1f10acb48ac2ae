package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	kjson "sigs.k8s.io/json"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/transaction"
)

// readTransaction reads the body, and checks all that needs no state, so that a malformed step calls no webhook.
func (x *exchange) readTransaction(ctx context.Context) (*transaction.Request, error) {
	body, err := x.body(ctx, []string{jsonType})
	if err != nil {
		return nil, err
	}
	// The steps are counted before they are decoded, as each takes far more memory than its shortest JSON.
	var outline struct {
		transaction.Request
		Steps json.RawMessage `json:"steps"`
	}
	if err := decodeStrictly(body.Data, &outline); err != nil {
		return nil, err
	}
	steps := gjson.ParseBytes(outline.Steps)
	switch count := steps.Get("#").Int(); {
	case !steps.IsArray() || count == 0:
		return nil, apierrors.NewBadRequest("a transaction needs a list of steps")
	case count > transaction.MaxSteps:
		return nil, apierrors.NewRequestEntityTooLargeError(
			fmt.Sprintf("a transaction may have at most %d steps, and this has %d", transaction.MaxSteps, count))
	}
	request := outline.Request
	// A client that asks for a dry run as it does for a single write must not get a real one.
	request.DryRun = request.DryRun || x.in.URL.Query().Has("dryRun")
	for i, text := range steps.Array() {
		var step transaction.Step
		err := decodeStrictly([]byte(text.Raw), &step)
		completeRef(&step)
		if err == nil {
			err = checkStep(&step, x.MaxBodyBytes)
		}
		if err != nil {
			return nil, (&stepError{index: i, step: &step, cause: err}).answer()
		}
		request.Steps = append(request.Steps, step)
	}
	return &request, nil
}

// decodeStrictly refuses unknown and repeated fields. A misspelled precondition must not pass for none.
func decodeStrictly(data []byte, into any) error {
	complaints, err := kjson.UnmarshalStrict(data, into)
	if err = cmp.Or(err, errors.Join(complaints...)); err != nil {
		return bounds.Shorten(apierrors.NewBadRequest("cannot read the transaction: " + err.Error()))
	}
	return nil
}

// completeRef takes what a step does not say of its object from the object's JSON.
// The verbs refuse an object that differs from the result, as they do one that differs from its URL.
func completeRef(step *transaction.Step) {
	stated := gjson.GetManyBytes(step.Object, "apiVersion", "kind", "metadata.namespace", "metadata.name")
	step.APIVersion, step.Kind = cmp.Or(step.APIVersion, stated[0].Str), cmp.Or(step.Kind, stated[1].Str)
	step.Namespace, step.Name = cmp.Or(step.Namespace, stated[2].Str), cmp.Or(step.Name, stated[3].Str)
}

// checkStep refuses a step that lacks what its verb needs, or has a field that the verb would ignore.
func checkStep(step *transaction.Step, maxObjectBytes int64) error {
	is := func(verbs ...transaction.Verb) bool { return slices.Contains(verbs, step.Verb) }
	takesObject := is(transaction.Create, transaction.Update, transaction.Apply)
	hasPrecondition := step.ResourceVersion != "" || step.UID != ""
	var problem string
	switch {
	case !takesObject && !is(transaction.Patch, transaction.Delete, transaction.Require):
		problem = "the verb must be create, update, patch, apply, delete or require"
	case takesObject && !gjson.ParseBytes(step.Object).IsObject():
		problem = "the step needs an object"
	case !takesObject && (step.Object != nil || step.LinkOwners):
		problem = "only a create, an update or an apply takes an object and linkOwners"
	case is(transaction.Patch) && step.Patch == nil:
		problem = "the step needs a patch"
	case !is(transaction.Patch) && (step.Patch != nil || step.PatchType != ""):
		problem = "only a patch takes patch and patchType"
	case step.PatchType == types.ApplyYAMLPatchType:
		problem = "server-side apply is the verb apply, with an object"
	case !is(transaction.Apply) && step.Force:
		problem = "only an apply takes force"
	case !is(transaction.Delete) && (step.PropagationPolicy != nil || step.GracePeriodSeconds != nil):
		problem = "only a delete takes propagationPolicy and gracePeriodSeconds"
	case step.Subresource != "" && !is(transaction.Update, transaction.Patch, transaction.Apply):
		problem = "only an update, a patch or an apply takes a subresource; a binding, an eviction or a token cannot be a step"
	case step.APIVersion == "" || step.Kind == "":
		problem = "the step needs an apiVersion and a kind"
	case is(transaction.Create) && hasPrecondition:
		problem = "a create takes no resourceVersion and no uid"
	case step.Name == "" && (!is(transaction.Create) || step.Absent):
		problem = "the step needs a name"
	case is(transaction.Create) && step.Name != gjson.GetBytes(step.Object, "metadata.name").Str:
		problem = "the name of the step differs from that of its object"
	case step.Absent && hasPrecondition:
		problem = "an object that is absent has no resourceVersion and no uid"
	case int64(len(step.Object)+len(step.Patch)) > maxObjectBytes:
		return apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d for one step", maxObjectBytes))
	default:
		return nil
	}
	return apierrors.NewBadRequest(problem)
}

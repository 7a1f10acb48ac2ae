// Package apply applies manifests server-side: one after the other on any server, or as one transaction on Coracle.
// It links none of client-go's typed clients, which is why the command does not use package client.
package apply

import (
	"context"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/transaction"
)

// Options adjust an apply.
type Options struct {
	// Namespace is for the namespaced objects that name none.
	Namespace      string
	FieldManager   string
	ForceConflicts bool
	DryRun         bool
}

// Failed is the outcome of an object that was not written.
const Failed transaction.Outcome = "failed"

// Result is what became of one object.
type Result struct {
	transaction.Ref
	Outcome transaction.Outcome `json:"outcome"`
	// Note tells why a dry run could not try the object.
	Note     string   `json:"note,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Error    string   `json:"error,omitempty"`
}

// Check refuses the documents that no server could apply as their author means them.
func Check(documents []manifest.Document) error {
	var refusals []error
	for _, document := range documents {
		if document.Object.GetName() == "" {
			refusals = append(refusals, document.Refused(
				errors.New("metadata.name: is missing; with generateName, every apply would add an object")))
		}
		refusals = append(refusals, document.CheckDecrypted())
	}
	return errors.Join(refusals...)
}

// Atomically applies the documents as one transaction. It returns a result for each, or else an error.
// It returns both if a CRD has been stored and is not served.
func Atomically(
	ctx context.Context, config *rest.Config, documents []manifest.Document, options Options,
) ([]Result, error) {
	if len(documents) > transaction.MaxSteps {
		return nil, fmt.Errorf("there are %d objects, and one transaction takes at most %d; nothing was applied",
			len(documents), transaction.MaxSteps)
	}
	request := transaction.Request{
		Namespace: options.Namespace, DryRun: options.DryRun,
		FieldManager: options.FieldManager, FieldValidation: metav1.FieldValidationStrict,
	}
	for _, document := range documents {
		data, err := document.Object.MarshalJSON()
		if err != nil {
			return nil, document.Refused(err)
		}
		step := transaction.Step{Verb: transaction.Apply, Object: data, Force: options.ForceConflicts, LinkOwners: true}
		request.Steps = append(request.Steps, step)
	}
	client, err := transaction.New(config)
	if err != nil {
		return nil, err
	}
	committed, err := client.Commit(ctx, request)
	refused, inStep := errors.AsType[*transaction.StepError](err)
	switch {
	case inStep && refused.Index >= 0 && refused.Index < len(documents):
		return nil, fmt.Errorf("%w\nnothing was applied", documents[refused.Index].Refused(refused.Err))
	case apierrors.IsRequestEntityTooLargeError(err):
		return nil, fmt.Errorf("the objects have too many bytes for one transaction (%w); nothing was applied", err)
	case errors.Is(err, transaction.ErrUnknownOutcome):
		return nil, fmt.Errorf("%w; it is safe to apply again", err)
	case err != nil:
		return nil, fmt.Errorf("%w; nothing was applied", err)
	}
	results := make([]Result, len(committed.Steps))
	var unserved []error
	for i, step := range committed.Steps {
		results[i] = Result{Ref: step.Ref, Outcome: step.Outcome, Warnings: step.Warnings}
		accepted := gjson.GetBytes(step.Object, `status.conditions.#(type=="NamesAccepted")`)
		if documents[i].IsDefinition() && accepted.Get("status").Str == "False" {
			results[i].Error = "spec.names: " + accepted.Get("message").Str + "; the CRD is applied, and not served under these names"
			unserved = append(unserved, documents[i].Refused(errors.New(results[i].Error)))
		}
	}
	return results, errors.Join(unserved...)
}

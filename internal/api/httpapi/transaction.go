package httpapi

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
	"github.com/coracle/coracle/transaction"
)

const (
	// transactionBodyBytes bounds the request, and transactionAnswerBytes the objects and warnings of its answer.
	transactionBodyBytes   = 16 << 20
	transactionAnswerBytes = 2 * verbs.MaxTransactionBytes
	// transactionWidth is the seats that a transaction takes besides those for its body, as small patches can write much.
	transactionWidth = 16
)

// transact serves a transaction. docs/transactions.md describes the route.
func (x *exchange) transact(ctx context.Context) error {
	request, err := x.readTransaction(ctx)
	if err != nil {
		return err
	}
	var results []transaction.StepResult
	committed, err := x.Resources.Transact(ctx, x.views, request.DryRun, func(t *verbs.Transaction) (err error) {
		results, err = x.takeSteps(ctx, t, request)
		return err
	})
	if failed, inStep := errors.AsType[*stepError](err); inStep {
		if isOutage(failed.cause) {
			x.logOutage(failed.cause)
		}
		return failed.answer()
	}
	if err != nil {
		return err
	}
	for i := range results {
		settled, err := committed.Settle(verbs.Result{JSON: results[i].Object})
		if err != nil {
			return err
		}
		results[i].Object = settled.JSON
	}
	outline := transaction.Result{
		FirstRevision: committed.First, LastRevision: committed.Last, Steps: []transaction.StepResult{},
	}
	// The commit stands, so its answer is sent even if the request's time has run out.
	return sendValues(x.in.Context(), x, outline, "steps", results)
}

// takeSteps stages all steps of one try.
func (x *exchange) takeSteps(
	ctx context.Context, t *verbs.Transaction, request *transaction.Request,
) ([]transaction.StepResult, error) {
	base, err := t.View(ctx)
	if err != nil {
		return nil, err
	}
	// The request may have waited until its namespace, and so the name of its service account, passed to another tenant.
	if err := x.authorizeAgain(ctx, view.Fixed(base)); err != nil {
		return nil, err
	}
	taker := &stepTaker{exchange: x, transaction: t, request: request, uids: map[ownerName]string{}}
	results := make([]transaction.StepResult, len(request.Steps))
	size := 0
	for i := range request.Steps {
		if results[i], err = taker.take(ctx, &request.Steps[i]); err != nil {
			return nil, &stepError{index: i, step: &request.Steps[i], cause: err}
		}
		size += len(results[i].Object)
		for _, text := range results[i].Warnings {
			size += len(text)
		}
		if limit := max(transactionAnswerBytes, 2*int(x.MaxBodyBytes)); size > limit {
			tooLarge := apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("the answer would pass %d bytes", limit))
			return nil, &stepError{index: i, step: &request.Steps[i], cause: tooLarge}
		}
	}
	return results, nil
}

// stepError is the failure of one step.
type stepError struct {
	index int
	step  *transaction.Step
	cause error
}

func (e *stepError) Error() string { return e.answer().Error() }

func (e *stepError) Unwrap() error { return e.cause }

// answer returns the Status that the step would get alone, with the step in its message and as its first cause.
func (e *stepError) answer() error {
	status, step := statusOf(bounds.Shorten(e.cause)), e.step
	field := fmt.Sprintf("steps[%d]", e.index)
	var details metav1.StatusDetails
	if status.Details != nil {
		details = *status.Details
	}
	cause := metav1.StatusCause{Type: transaction.StepCause, Field: field, Message: status.Message}
	details.Causes = slices.Insert(slices.Clone(details.Causes), 0, cause)
	status.Details = &details
	status.Message = fmt.Sprintf("%s (%.20s %.100s %.400q): %s; nothing was written",
		field, step.Verb, step.Kind, store.Path(step.Namespace, step.Name), status.Message)
	return &apierrors.StatusError{ErrStatus: status}
}

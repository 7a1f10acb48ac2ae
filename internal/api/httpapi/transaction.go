package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/api/audit"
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
	var records *audit.Steps
	committed, err := x.Resources.Transact(ctx, x.views, request.DryRun, func(t *verbs.Transaction) (err error) {
		records = x.record.Steps(request.DryRun)
		taker := &stepTaker{exchange: x, transaction: t, request: request, records: records, uids: map[ownerName]string{}}
		results, err = taker.takeAll(ctx)
		return err
	})
	if err == nil {
		err = settle(results, committed)
	}
	records.End(func(i int) audit.StepEnd { return endOfStep(i, results, err) })
	if failed, inStep := errors.AsType[*stepError](err); inStep {
		if isOutage(failed.cause) {
			x.logOutage(failed.cause)
		}
		x.traceAttempt(ctx, request, failed.step, failed.cause)
		return failed.answer()
	}
	if err != nil {
		return err
	}
	x.traceIdleSteps(ctx, request, results, committed.First)
	outline := transaction.Result{
		FirstRevision: committed.First, LastRevision: committed.Last, Steps: []transaction.StepResult{},
	}
	// The commit stands, so its answer is sent even if the request's time has run out.
	return sendValues(x.in.Context(), x, outline, "steps", results)
}

// settle gives the objects in the results the resourceVersions of the commit.
func settle(results []transaction.StepResult, committed verbs.Committed) error {
	for i := range results {
		settled, err := committed.Settle(verbs.Result{JSON: results[i].Object})
		if err != nil {
			return err
		}
		results[i].Object = settled.JSON
	}
	return nil
}

// endOfStep describes a step for the audit log. If the transaction has failed, every step has the code of that failure.
func endOfStep(index int, results []transaction.StepResult, failure error) audit.StepEnd {
	if failure == nil {
		result := &results[index]
		end := audit.StepEnd{Outcome: string(result.Outcome), Status: metav1.Status{Code: http.StatusOK}, Object: result.Object}
		if result.Outcome == transaction.Created {
			end.Status.Code = http.StatusCreated
		}
		return end
	}
	failed, inStep := errors.AsType[*stepError](failure)
	if inStep {
		failure = bounds.Shorten(failed.cause)
	}
	status := statusOf(failure)
	switch {
	case inStep && failed.index == index:
		return audit.StepEnd{Outcome: "refused", Status: status}
	case inStep, status.Code < http.StatusInternalServerError, status.Code == http.StatusServiceUnavailable:
		return audit.StepEnd{Outcome: "aborted", Status: metav1.Status{Code: status.Code}}
	}
	return audit.StepEnd{Outcome: "unknown", Status: metav1.Status{Code: status.Code}}
}

// takeAll stages all steps.
func (s *stepTaker) takeAll(ctx context.Context) ([]transaction.StepResult, error) {
	x, request := s.exchange, s.request
	base, err := s.transaction.View(ctx)
	if err != nil {
		return nil, err
	}
	// The request may have waited until its namespace, and so the name of its service account, passed to another tenant.
	if err := x.authorizeAgain(ctx, view.Fixed(base)); err != nil {
		return nil, err
	}
	results := make([]transaction.StepResult, len(request.Steps))
	size := 0
	for i := range request.Steps {
		if results[i], err = s.take(ctx, &request.Steps[i]); err != nil {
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

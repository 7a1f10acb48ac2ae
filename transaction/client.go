package transaction

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/restclient"
)

const route = "/coracle/v1/transactions"

var (
	// ErrUnsupported means that the server is not Coracle, or is too old. Nothing was written.
	ErrUnsupported = errors.New("this server cannot write atomically; only Coracle has transactions")
	// ErrUnknownOutcome means that the answer was lost, or that the server cannot tell whether its store has committed.
	// Either all steps were stored or none, so a read of one object that the transaction changes tells which.
	ErrUnknownOutcome = errors.New("the transaction was stored either whole or not at all, and it is not known which")
)

// StepError is the refusal of a step. Nothing was written.
type StepError struct {
	// Index is the step's place in Request.Steps.
	Index int
	// Err is the answer that the step would get alone. The functions of k8s.io/apimachinery/pkg/api/errors see through to it.
	Err *apierrors.StatusError
}

func (e *StepError) Error() string { return fmt.Sprintf("steps[%d]: %v", e.Index, e.Err) }

// Unwrap returns Err.
func (e *StepError) Unwrap() error { return e.Err }

// Client sends transactions to one server.
type Client struct{ rest *rest.RESTClient }

// New returns a client. It makes no request.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	client, err := restclient.New(config)
	if err != nil {
		return nil, err
	}
	return &Client{rest: client}, nil
}

// Commit carries out a transaction. After any error but [ErrUnknownOutcome], nothing was written.
// The refusal of a step is a [*StepError], and a precondition that fails is one for which IsConflict is true.
func (c *Client) Commit(ctx context.Context, request Request) (*Result, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
	answer := c.rest.Post().AbsPath(route).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx)
	data, err := answer.Raw()
	if err != nil {
		return nil, explain(answer.Error(), sent.Load() && !request.DryRun)
	}
	result := &Result{}
	if err := json.Unmarshal(data, result); err != nil || len(result.Steps) != len(request.Steps) {
		return nil, fmt.Errorf("%w: the answer is not the result of a transaction", ErrUnknownOutcome)
	}
	return result, nil
}

// explain turns the failure of the request into this package's errors.
func explain(err error, mayHaveWritten bool) error {
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	if answered {
		if step := stepErrorOf(refusal.ErrStatus); step != nil {
			return step
		}
		if restclient.IsMissingRoute(err) {
			return ErrUnsupported
		}
		code := refusal.ErrStatus.Code
		// Coracle's 503 means that nothing was done, which that of a proxy need not.
		unavailable := code == http.StatusServiceUnavailable && !apierrors.IsUnexpectedServerError(err)
		mayHaveWritten = mayHaveWritten && code >= http.StatusInternalServerError && !unavailable
	}
	if mayHaveWritten {
		return fmt.Errorf("%w: %w", ErrUnknownOutcome, err)
	}
	return err
}

// stepErrorOf takes the step out of a Status, or returns nil if that names none.
func stepErrorOf(status metav1.Status) *StepError {
	if status.Details == nil || len(status.Details.Causes) == 0 || status.Details.Causes[0].Type != StepCause {
		return nil
	}
	cause, step := status.Details.Causes[0], &StepError{}
	if _, err := fmt.Sscanf(cause.Field, "steps[%d]", &step.Index); err != nil {
		return nil //nolint:nilerr // the field is not that of a step
	}
	status.Message, status.Details.Causes = cause.Message, status.Details.Causes[1:]
	step.Err = &apierrors.StatusError{ErrStatus: status}
	return step
}

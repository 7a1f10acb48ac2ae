package httpapi

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/storage/commit"
	"github.com/coracle/coracle/internal/storage/store"
)

func (x *exchange) fail(err error) {
	if x.code != 0 {
		return // the answer has begun
	}
	if isOutage(err) {
		x.logOutage(err)
	}
	status := statusOf(err)
	if status.Details != nil && status.Details.RetryAfterSeconds > 0 {
		x.out.Header().Set("Retry-After", strconv.Itoa(int(status.Details.RetryAfterSeconds)))
	}
	x.out.Header().Del("ETag")
	if err := x.sendStatus(int(status.Code), status); err != nil {
		x.sendText(http.StatusInternalServerError, err.Error())
	}
}

// statusOf returns the answer to an error. Of an outage it tells only the kind, as the cause names hosts and users.
func statusOf(err error) metav1.Status {
	// An error that only wraps a Status, such as that of a failed conversion, is not that Status.
	known, isStatus := err.(apierrors.APIStatus)
	switch {
	case isStatus:
		return known.Status()
	case errors.Is(err, store.ErrUnknownOutcome):
		// With no Retry-After: a client that repeated a create would be told that the object exists.
		return apierrors.NewTimeoutError(store.ErrUnknownOutcome.Error(), 0).Status()
	case errors.Is(err, commit.ErrStopped):
		return unavailable(shuttingDown).Status()
	case errors.Is(err, store.ErrUnavailable):
		return unavailable(store.ErrUnavailable.Error() + "; the server's log has the cause").Status()
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return apierrors.NewTimeoutError("request did not complete within requested timeout - "+err.Error(), 0).Status()
	default:
		return metav1.Status{Status: metav1.StatusFailure, Code: http.StatusInternalServerError, Message: err.Error()}
	}
}

// unavailable is the answer that clients retry.
func unavailable(message string) *apierrors.StatusError {
	refusal := apierrors.NewServiceUnavailable(message)
	refusal.ErrStatus.Details = &metav1.StatusDetails{RetryAfterSeconds: 1}
	return refusal
}

// isOutage reports whether the store has failed in a way that has an answer of its own.
func isOutage(err error) bool {
	return errors.Is(err, store.ErrUnknownOutcome) || errors.Is(err, store.ErrUnavailable) || errors.Is(err, commit.ErrStopped)
}

func (x *exchange) logOutage(err error) {
	x.outages.Do(func() { x.Log.Warn("cannot serve requests", "error", err) })
}

// withhold keeps the cause of a failure from a caller who has not been authorized, and may be anybody.
func (x *exchange) withhold(err error) error {
	_, isStatus := err.(apierrors.APIStatus)
	if isStatus || isOutage(err) || x.in.Context().Err() != nil {
		return err
	}
	x.logOutage(err)
	return apierrors.NewInternalError(errors.New("the request could not be authorized; the server's log has the cause"))
}

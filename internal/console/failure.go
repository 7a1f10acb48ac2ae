package console

import (
	"errors"
	"io"
	"net"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// failure is an error as the page gets it. Its kind chooses the state that the page shows.
type failure struct {
	Kind    failureKind `json:"kind"`
	Message string      `json:"message"`
}

func (f *failure) Error() string { return f.Message }

type failureKind string

const (
	denied       failureKind = "denied"
	unauthorized failureKind = "unauthorized"
	// unreachable is the one kind that the page tries again by itself.
	unreachable failureKind = "unreachable"
	unsupported failureKind = "unsupported"
	missing     failureKind = "missing"
	expired     failureKind = "expired"
	conflict    failureKind = "conflict"
	invalid     failureKind = "invalid"
	other       failureKind = "other"
)

func failureOf(err error) *failure {
	if known, is := errors.AsType[*failure](err); is {
		return known
	}
	return &failure{Kind: kindOfError(err), Message: err.Error()}
}

func kindOfError(err error) failureKind {
	if status, is := errors.AsType[*apierrors.StatusError](err); is {
		return kindOfCode(status.ErrStatus.Code)
	}
	_, isNetwork := errors.AsType[net.Error](err)
	if isNetwork || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) {
		return unreachable
	}
	return other
}

func kindOfCode(code int32) failureKind {
	switch code {
	case http.StatusUnauthorized:
		return unauthorized
	case http.StatusForbidden:
		return denied
	case http.StatusNotFound:
		return missing
	case http.StatusGone:
		return expired
	case http.StatusConflict:
		return conflict
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge:
		return invalid
	case http.StatusBadGateway, http.StatusServiceUnavailable:
		return unreachable
	}
	return other
}

// cutOff is the failure of a stream that should have gone on. The page opens it again.
func cutOff(err error) error {
	if errors.Is(err, io.EOF) {
		return &failure{Kind: unreachable, Message: "the server has closed the connection"}
	}
	return &failure{Kind: unreachable, Message: err.Error()}
}

package httpapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/coracle/coracle/internal/cache"
	"github.com/coracle/coracle/internal/store"
)

// begin sends the status and the headers.
func (x *exchange) begin(code int, contentType string) {
	header := x.out.Header()
	header.Set("Content-Type", contentType)
	x.warnings.addTo(header)
	x.code = code
	x.out.WriteHeader(code)
}

// buffered is how much fits in a connection's buffers. Only a larger answer can be left waiting.
const buffered = 64 << 10

// send writes a whole answer. If that fails the client is gone, and there is nobody to tell.
func (x *exchange) send(code int, contentType string, chunks ...[]byte) {
	if len(chunks) > 2 {
		x.sendPieces(code, contentType, slices.Values(chunks))
		return
	}
	size := 0
	for _, chunk := range chunks {
		size += len(chunk)
	}
	defer x.beginSized(code, contentType, size)()
	for _, chunk := range chunks {
		_, _ = x.out.Write(chunk)
	}
}

// sendPieces joins small pieces as it goes, as each write is a frame, or a system call, of its own.
func (x *exchange) sendPieces(code int, contentType string, body pieces) {
	size := 0
	for piece := range body {
		size += len(piece)
	}
	defer x.beginSized(code, contentType, size)()
	batch := make([]byte, 0, min(size, 4*buffered))
	for piece := range body {
		if len(batch)+len(piece) > cap(batch) {
			if _, err := x.out.Write(batch); err != nil {
				return
			}
			batch = batch[:0]
		}
		batch = append(batch, piece...)
	}
	_, _ = x.out.Write(batch)
}

// beginSized begins an answer whose size is known. end must follow its last write.
func (x *exchange) beginSized(code int, contentType string, size int) (end func()) {
	x.out.Header().Set("Content-Length", strconv.Itoa(size))
	if end = func() {}; size > buffered {
		end = x.limitWrites(requestTimeout)
	}
	x.begin(code, contentType)
	return end
}

// limitWrites makes writes fail after a time, until the returned function is called.
func (x *exchange) limitWrites(limit time.Duration) (lift func()) {
	// To set a deadline and lift it again would cost two messages to an HTTP/2 connection's goroutine.
	expired := make(chan struct{})
	timer := time.AfterFunc(limit, func() {
		defer close(expired)
		_ = http.NewResponseController(x.out).SetWriteDeadline(time.Now()) // it fails only on a closed connection
	})
	return func() {
		if !timer.Stop() {
			<-expired // the writer may not be touched once the handler returns
		}
	}
}

// sendEncoded sends a body that is in the negotiated format.
func (x *exchange) sendEncoded(code int, body []byte) {
	if x.format.mediaType == jsonType {
		x.send(code, jsonType, body, []byte{'\n'})
	} else {
		x.send(code, x.format.mediaType, body)
	}
}

func (x *exchange) sendObject(code int, obj runtime.Object) error {
	data, err := x.format.encode(obj)
	if err == nil {
		x.sendEncoded(code, data)
	}
	return err
}

func (x *exchange) sendStatus(code int, status metav1.Status) error {
	status.APIVersion, status.Kind = "v1", "Status"
	return x.sendObject(code, &status)
}

func (x *exchange) sendText(code int, text string) {
	x.out.Header().Set("X-Content-Type-Options", "nosniff")
	x.send(code, "text/plain; charset=utf-8", []byte(text))
}

func (x *exchange) fail(err error) {
	if x.code != 0 {
		return // the answer has begun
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

func statusOf(err error) metav1.Status {
	// An error that only wraps a Status, such as that of a failed conversion, is not that Status.
	known, isStatus := err.(apierrors.APIStatus)
	switch {
	case isStatus:
		return known.Status()
	case errors.Is(err, store.ErrUnknownOutcome):
		// With no Retry-After: a client that repeated a create would be told that the object exists.
		return apierrors.NewTimeoutError(err.Error(), 0).Status()
	case errors.Is(err, cache.ErrStopped), errors.Is(err, store.ErrUnavailable):
		return unavailable(err.Error()).Status()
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

// readBody reads the request's body, up to the limit and until ctx ends.
func (x *exchange) readBody(ctx context.Context) ([]byte, error) {
	tooLarge := apierrors.NewRequestEntityTooLargeError("limit is " + strconv.FormatInt(x.MaxBodyBytes, 10))
	if x.in.ContentLength == 0 {
		return nil, nil
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = http.NewResponseController(x.out).SetReadDeadline(time.Now()) // it fails only on a closed connection
	})
	data, err := io.ReadAll(io.LimitReader(x.in.Body, x.MaxBodyBytes+1))
	if !stop() {
		<-interrupted // the writer may not be touched once the handler returns
		return nil, ctx.Err()
	}
	switch {
	case err != nil:
		return nil, apierrors.NewBadRequest("cannot read the request's body: " + err.Error())
	case int64(len(data)) > x.MaxBodyBytes:
		return nil, tooLarge
	}
	return data, nil
}

// warnings collects the warnings of one request. It implements warning.Recorder.
type warnings struct {
	mu    sync.Mutex
	texts []string
	seen  map[string]bool
}

// AddWarning implements warning.Recorder.
func (w *warnings) AddWarning(_, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if text == "" || w.seen[text] {
		return
	}
	if w.seen == nil {
		w.seen = map[string]bool{}
	}
	w.seen[text], w.texts = true, append(w.texts, text)
}

// addTo keeps the headers within what clients and proxies take: past a total, each is cut and the rest dropped.
func (w *warnings) addTo(header http.Header) {
	const totalRunes, cutRunes, code = 4 << 10, 256, 299
	w.mu.Lock()
	defer w.mu.Unlock()
	total := 0
	for _, text := range w.texts {
		total += len([]rune(text))
	}
	sent := 0
	for _, text := range w.texts {
		runes := []rune(strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return ' '
			}
			return r
		}, text))
		if total > totalRunes {
			runes = runes[:min(len(runes), cutRunes)]
		}
		if value, err := utilnet.NewWarningHeader(code, "", string(runes)); err == nil && sent < totalRunes {
			header.Add("Warning", value)
		}
		sent += len(runes)
	}
}

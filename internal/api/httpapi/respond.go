package httpapi

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// begin sends the status and the headers.
func (x *exchange) begin(code int, contentType string) {
	header := x.out.Header()
	header.Set("Content-Type", contentType)
	x.warnings.addTo(header)
	x.code = code
	x.record.Answering(code)
	x.out.WriteHeader(code)
}

// send writes a whole answer. If that fails the client is gone, and there is nobody to tell.
func (x *exchange) send(code int, contentType string, chunks ...[]byte) {
	size := sizeOf(chunks)
	if len(chunks) > 2 || x.compresses(int64(size)) {
		_ = x.stream(code, contentType, int64(size), func(body *bodyWriter) error { return body.write(chunks...) })
		return
	}
	x.out.Header().Set("Content-Length", strconv.Itoa(size))
	defer x.limitWrites(x.timeout)()
	x.begin(code, contentType)
	for _, chunk := range chunks {
		_, _ = x.out.Write(chunk)
	}
}

func sizeOf(pieces [][]byte) (size int) {
	for _, piece := range pieces {
		size += len(piece)
	}
	return size
}

// outlastTimeouts lifts the deadlines that the HTTP server sets for every request, for an answer that is a stream.
func (x *exchange) outlastTimeouts() {
	_ = http.NewResponseController(x.out).SetWriteDeadline(time.Time{}) // it fails only on a closed connection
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
	x.record.ReturnedStatus(status)
	return x.sendObject(code, &status)
}

func (x *exchange) sendText(code int, text string) {
	x.out.Header().Set("X-Content-Type-Options", "nosniff")
	x.send(code, "text/plain; charset=utf-8", []byte(text))
}

// readBody reads the request's body, up to the limit and until ctx ends.
func (x *exchange) readBody(ctx context.Context) ([]byte, error) {
	if x.in.ContentLength == 0 {
		return nil, nil
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = http.NewResponseController(x.out).SetReadDeadline(time.Now()) // it fails only on a closed connection
	})
	data, err := readAll(io.LimitReader(x.in.Body, x.bodyLimit()+1), x.in.ContentLength)
	if !stop() {
		<-interrupted // the writer may not be touched once the handler returns
		return nil, ctx.Err()
	}
	switch {
	case err != nil:
		return nil, apierrors.NewBadRequest("cannot read the request's body: " + err.Error())
	case int64(len(data)) > x.bodyLimit():
		return nil, apierrors.NewRequestEntityTooLargeError("limit is " + strconv.FormatInt(x.bodyLimit(), 10))
	}
	return data, nil
}

// readAll reads a small body of a stated size into one allocation. A larger one takes memory only as it arrives.
func readAll(body io.Reader, size int64) ([]byte, error) {
	if size < 0 || size > bytesPerSeat {
		return io.ReadAll(body)
	}
	buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err := buffer.ReadFrom(body)
	return buffer.Bytes(), err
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
	w.seen[text] = true
	w.texts = append(w.texts, text)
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
		value, err := utilnet.NewWarningHeader(code, "", string(runes))
		if err == nil && sent < totalRunes {
			header.Add("Warning", value)
		}
		sent += len(runes)
	}
}

package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/kind"
)

// These limits are those of client-go, through which kube-apiserver calls a webhook.
const (
	maxRetries      = 10
	maxRedirects    = 10
	maxFailureBytes = 2048
)

// reply is the HTTP answer to one post.
type reply struct {
	code   int
	header http.Header
	body   []byte
}

// post returns the body of a successful answer. It repeats a review only if the webhook asks for that with Retry-After.
// After a dropped connection it does not, as the webhook may have acted on the review.
func (c *Caller) post(ctx context.Context, transport *http.Transport, address string, body []byte) ([]byte, error) {
	client := &http.Client{Transport: transport, CheckRedirect: stayOnHost}
	for retries := 0; ; retries++ {
		got, err := c.postOnce(ctx, client, address, body)
		if err != nil {
			return nil, err
		}
		delay, asked := got.retryAfter()
		if !asked || retries == maxRetries {
			return got.body, got.failure()
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w, in the wait that Retry-After asked for", ctx.Err())
		}
	}
}

// stayOnHost keeps a redirect from sending objects to a server that the configuration does not name.
func stayOnHost(next *http.Request, earlier []*http.Request) error {
	switch first := earlier[0].URL; {
	case next.URL.Scheme != first.Scheme || next.URL.Host != first.Host:
		return errors.New("a redirect to another server is not followed")
	case len(earlier) >= maxRedirects:
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	return nil
}

func (c *Caller) postOnce(ctx context.Context, client *http.Client, address string, body []byte) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, */*"}, "User-Agent": {"coracle"},
	}
	response, err := client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(response.Body, c.MaxAnswerBytes+1))
	switch {
	case err != nil:
		return reply{}, fmt.Errorf("read the answer: %w", err)
	case int64(len(data)) > c.MaxAnswerBytes:
		return reply{}, fmt.Errorf("the answer is over %d bytes", c.MaxAnswerBytes)
	}
	return reply{code: response.StatusCode, header: response.Header, body: data}, nil
}

// retryAfter returns the delay that an overloaded or failing webhook asks for, if it does so in seconds.
func (r reply) retryAfter() (delay time.Duration, asked bool) {
	seconds, err := strconv.ParseInt(r.header.Get("Retry-After"), 10, 32)
	retriable := r.code == http.StatusTooManyRequests || r.code >= http.StatusInternalServerError
	return time.Duration(seconds) * time.Second, retriable && err == nil
}

// failure describes an answer that has no review, in the words of the Kubernetes libraries, or returns nil.
// The error is never a Status, as the webhook's code must not become that of the request.
func (r reply) failure() error {
	contentType := r.header.Get("Content-Type")
	mediaType, _, err := mime.ParseMediaType(contentType)
	switch {
	case err != nil && contentType != "":
		return fmt.Errorf("its Content-Type %.200q is malformed: %w", contentType, err)
	case r.code < http.StatusOK || r.code > http.StatusPartialContent:
		return errors.New(r.message(contentType == "" || strings.HasPrefix(mediaType, "text/")))
	case len(r.body) == 0:
		return fmt.Errorf("0-length response with status code: %d and content type: %.200s", r.code, contentType)
	}
	return nil
}

func (r reply) message(isText bool) string {
	start := r.body[:min(len(r.body), maxFailureBytes)]
	var status metav1.Status
	if _, err := kind.UnmarshalJSON(start, &status, false); err == nil && status.Kind == "Status" && status.Message != "" {
		return status.Message
	}
	text := "unknown"
	if isText {
		text = string(bytes.TrimSpace(start))
	}
	return apierrors.NewGenericServerResponse(r.code, http.MethodPost, schema.GroupResource{}, "", text, 0, true).Error()
}

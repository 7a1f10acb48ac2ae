package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
)

const (
	crdsPath     = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	protobufType = "application/vnd.kubernetes.protobuf"
)

var errNotServed = errors.New("not served yet")

var errTimedOut = errors.New("504 Gateway Timeout")

// client sends ready-made JSON and reads answers without parsing them, as it shares the cores with the server.
type client struct {
	host string
	http *http.Client
	// buffers take answers in large pieces, as HTTP/2 acknowledges each read to the server.
	buffers *sync.Pool
	// accept, if set, is the Accept header, and contentType that of every body.
	accept, contentType string
	// agent, if set, is the User-Agent header, which names the field manager of a write that is no apply.
	agent string
}

func newClient(config *rest.Config) (client, error) {
	config = rest.CopyConfig(config)
	// On loopback, compression would only slow kube-apiserver down.
	config.DisableCompression = true
	httpClient, err := rest.HTTPClientFor(config)
	buffers := &sync.Pool{New: func() any { return new(make([]byte, 128<<10)) }}
	return client{host: strings.TrimSuffix(config.Host, "/"), http: httpClient, buffers: buffers}, err
}

// do sends a body in the client's content type. Without one it sends JSON or, for a PATCH, as an apply if the path names a field manager and else as a merge patch.
func (c client) do(ctx context.Context, method, path, body string) error {
	return c.read(ctx, method, path, body, func(answer io.Reader) error {
		buffer := c.buffers.Get().(*[]byte)
		defer c.buffers.Put(buffer)
		for {
			if _, err := answer.Read(*buffer); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
	})
}

func (c client) read(ctx context.Context, method, path, body string, use func(answer io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, c.host+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	switch {
	case c.contentType != "":
		request.Header.Set("Content-Type", c.contentType)
	case method != http.MethodPatch:
		request.Header.Set("Content-Type", "application/json")
	case strings.Contains(path, "fieldManager="):
		request.Header.Set("Content-Type", "application/apply-patch+yaml")
	default:
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if c.accept != "" {
		request.Header.Set("Accept", c.accept)
	}
	if c.agent != "" {
		request.Header.Set("User-Agent", c.agent)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode < http.StatusMultipleChoices {
		return use(response.Body)
	}
	text, _ := io.ReadAll(io.LimitReader(response.Body, 500))
	switch response.StatusCode {
	case http.StatusNotFound, http.StatusTooManyRequests: // kube-apiserver answers 429 while it sets up a kind's storage
		err = errNotServed
	case http.StatusGatewayTimeout:
		err = errTimedOut
	default:
		err = errors.New(response.Status)
	}
	return fmt.Errorf("%s %s: %w: %s", method, path, err, text)
}

func (c client) inProtobuf() client {
	c.accept, c.contentType = protobufType, protobufType
	return c
}

// field returns one field of the answer to a GET.
func (c client) field(ctx context.Context, path, field string) (value string, err error) {
	err = c.read(ctx, http.MethodGet, path, "", func(answer io.Reader) error {
		data, err := io.ReadAll(answer)
		value = gjson.GetBytes(data, field).String()
		return err
	})
	return value, err
}

// untilGone repeats a GET while its object exists.
func (c client) untilGone(ctx context.Context, path string) error {
	for {
		if err := c.do(ctx, http.MethodGet, path, ""); errors.Is(err, errNotServed) {
			return nil
		} else if err != nil {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// untilServed repeats a request while the server does not know its path yet.
func (c client) untilServed(ctx context.Context, method, path, body string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for {
		if err := c.do(ctx, method, path, body); !errors.Is(err, errNotServed) {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// timed shares count calls among some clients, and returns how long all took.
func timed(ctx context.Context, clients, count int, call func(ctx context.Context, i int) error) (time.Duration, error) {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	began := time.Now()
	for range clients {
		group.Go(func() error {
			for i := int(next.Add(1)); i <= count; i = int(next.Add(1)) {
				if err := call(ctx, i-1); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return time.Since(began), err
}

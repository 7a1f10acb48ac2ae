package parity

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
)

// request is one that can be sent to either server, with its variables.
type request struct {
	// What says which object it has, and which mistake.
	What               string
	Method, Path, Body string
	Table              bool
}

// isDry reports whether a request leaves the server as it is.
func (r request) isDry() bool { return r.Method == http.MethodGet || strings.HasSuffix(r.Path, dryRun) }

const dryRun = "?dryRun=All"

// aborted stands for the code of a dry run that made its server panic, as a few mistakes do to kube-apiserver.
const aborted = 599

// client sends requests to one server.
type client struct {
	http    *http.Client
	host    string
	webhook string
	// last is the last object that was written.
	last object
}

func newClient(t *testing.T, config *rest.Config) *client {
	config.UserAgent, config.WarningHandler = "parity", rest.NoWarnings{}
	return &client{http: must(rest.HTTPClientFor(config))(t), host: strings.TrimSuffix(config.Host, "/"), webhook: webhookURL()}
}

func (c *client) roundTrip(ctx context.Context, r request) (*http.Response, []byte, error) {
	variables := strings.NewReplacer("$WEBHOOK", c.webhook,
		"$UID", textAt(c.last, "metadata", "uid"), "$RV", textAt(c.last, "metadata", "resourceVersion"))
	out, err := http.NewRequestWithContext(ctx, r.Method, c.host+r.Path, strings.NewReader(variables.Replace(r.Body)))
	if err != nil {
		return nil, nil, err
	}
	out.Header.Set("Content-Type", "application/json")
	if r.Table {
		out.Header.Set("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io")
	}
	response, err := c.http.Do(out)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return response, []byte(strings.ReplaceAll(string(body), c.webhook, "$WEBHOOK")), err
}

func (c *client) get(t *testing.T, path string, into any) {
	t.Helper()
	response, body, err := c.roundTrip(t.Context(), request{Method: http.MethodGet, Path: path}) //nolint:bodyclose // it is closed
	check(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("GET %s: %s", path, body)
	}
	check(t, json.Unmarshal(body, into))
}

// send returns the answers to requests. Dry runs go several at a time, and the others in their order.
func (c *client) send(t *testing.T, requests ...request) []answer {
	t.Helper()
	answers := make([]answer, len(requests))
	var sending errgroup.Group
	sending.SetLimit(3)
	for i, r := range requests {
		ask := func() error {
			response, body, err := c.roundTrip(t.Context(), r) //nolint:bodyclose // it is closed
			// net/http does not export the type of an HTTP/2 stream error.
			if err != nil && r.isDry() && strings.Contains(err.Error(), "INTERNAL_ERROR; received from peer") {
				answers[i] = answer{Code: aborted}
				return nil
			}
			if err != nil {
				return err
			}
			answers[i] = answerOf(r, response, body)
			if !r.isDry() && response.StatusCode < 300 {
				c.last = decode(body)
			}
			return nil
		}
		if r.isDry() {
			sending.Go(ask)
			continue
		}
		check(t, sending.Wait())
		check(t, ask())
	}
	check(t, sending.Wait())
	return answers
}

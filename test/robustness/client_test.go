package robustness

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	group    = "robustness.coracle.dev"
	crdsPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	// cells are the objects of the recorded traffic.
	cells = "/apis/" + group + "/v1/cells"
	// queries and past go before the path of a collection; past is followed by a revision.
	queries, past = "/coracle/v1/query", "/coracle/v1/at/"
	cellsByValue  = queries + cells + "?sortBy=.value"
)

// definition returns a CRD that declares an index on a field.
func definition(kind, indexed string) string {
	return fmt.Sprintf(`{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition",
		"metadata":{"name":"%[1]s.%[3]s","annotations":{"coracle.dev/index":%[4]q}},
		"spec":{"group":%[3]q,"scope":"Cluster","names":{"plural":%[1]q,"kind":%[2]q},"versions":[{"name":"v1","served":true,"storage":true,
		"schema":{"openAPIV3Schema":{"type":"object","x-kubernetes-preserve-unknown-fields":true}}}]}}`, strings.ToLower(kind)+"s", kind, group, indexed)
}

// endpoint is a way to one replica. It sends each request once.
type endpoint struct {
	host      string
	transport http.RoundTripper
}

// answer has the code 0 if there was none, and then the error as its body.
type answer struct {
	code   int
	header http.Header
	body   string
}

func (a answer) String() string               { return fmt.Sprint(a.code, " ", a.body) }
func (a answer) get(path string) gjson.Result { return gjson.Get(a.body, path) }
func (a answer) revision() int64              { return a.get("metadata.resourceVersion").Int() }

func (e endpoint) open(ctx context.Context, method, path, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.host+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	return e.transport.RoundTrip(request)
}

func (e endpoint) do(ctx context.Context, limit time.Duration, method, path, body string) answer {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	response, err := e.open(ctx, method, path, body)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{body: err.Error()}
	}
	return answer{response.StatusCode, response.Header, string(data)}
}

func cellName(key int) string { return "k" + strconv.Itoa(key) }

// cellOf reads an object as the server shows it.
func cellOf(object gjson.Result) (key int, c cell) {
	key, _ = strconv.Atoi(strings.TrimPrefix(object.Get("metadata.name").Str, "k"))
	return key, cell{revision: object.Get("metadata.resourceVersion").Int(), value: object.Get("value").Int(), marked: object.Get("metadata.labels.marked").Str == "true"}
}

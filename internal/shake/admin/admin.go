// Package admin is the client with which a shake looks at a server and changes it, past the operator's proxy.
package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
)

// maxAnswerBytes bounds one answer, such as the list of a kind.
const maxAnswerBytes = 64 << 20

// Ref names an object, or without a name a collection.
type Ref struct {
	schema.GroupVersionResource
	Namespace, Name string
}

func (r Ref) path() string {
	root := path.Join("/apis", r.Group, r.Version)
	if r.Group == "" {
		root = path.Join("/api", r.Version)
	}
	if r.Namespace != "" {
		root = path.Join(root, "namespaces", r.Namespace)
	}
	return path.Join(root, r.Resource, r.Name)
}

// Client makes an administrator's requests.
type Client struct {
	host      string
	transport *http.Transport
}

// NewTransport returns a transport with the certificates of a configuration. Those of client-go are
// cached for the whole process, which would keep one for each of a shake's servers.
func NewTransport(config *rest.Config) (*http.Transport, error) {
	settings, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	return &http.Transport{TLSClientConfig: settings, ForceAttemptHTTP2: true, DisableCompression: true}, nil
}

// New returns a client for a configuration that has a client certificate.
func New(config *rest.Config) (*Client, error) {
	transport, err := NewTransport(config)
	if err != nil {
		return nil, err
	}
	return &Client{host: config.Host, transport: transport}, nil
}

// Close releases the client's connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// do sends a request whose body, if it has one, is a merge patch.
func (c *Client) do(ctx context.Context, method, target, accept string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.host+target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", accept)
	request.Header.Set("User-Agent", "coracle-shake")
	if body != nil {
		request.Header.Set("Content-Type", string(types.MergePatchType))
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(answer) > maxAnswerBytes:
		return nil, fmt.Errorf("%s %s: the answer has more than %d bytes", method, target, maxAnswerBytes)
	case response.StatusCode < http.StatusMultipleChoices:
		return answer, nil
	}
	refusal := &apierrors.StatusError{}
	if json.Unmarshal(answer, &refusal.ErrStatus) != nil {
		refusal.ErrStatus = metav1.Status{Code: int32(response.StatusCode), Message: response.Status}
	}
	return nil, refusal
}

const plainJSON = "application/json"

// Revision returns the server's latest revision, which every change raises by one.
func (c *Client) Revision(ctx context.Context) (int64, error) {
	list, err := c.do(ctx, http.MethodGet, "/api/v1/namespaces?fieldSelector=metadata.name%3D-", plainJSON, nil)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(gjson.GetBytes(list, "metadata.resourceVersion").Str, 10, 64)
}

// Get returns an object or a list as JSON, or nil if there is none.
func (c *Client) Get(ctx context.Context, ref Ref) ([]byte, error) {
	answer, err := c.do(ctx, http.MethodGet, ref.path(), plainJSON, nil)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return answer, err
}

// Delete deletes an object as kubectl does, with its dependents in the background.
// If a finalizer holds the object, it returns the revision at which that was marked as deleted, and else 0.
func (c *Client) Delete(ctx context.Context, ref Ref) (markedAt int64, _ error) {
	answer, err := c.do(ctx, http.MethodDelete, ref.path()+"?propagationPolicy=Background", plainJSON, nil)
	if err != nil || !gjson.GetBytes(answer, "metadata.finalizers.0").Exists() {
		return 0, err
	}
	return strconv.ParseInt(gjson.GetBytes(answer, "metadata.resourceVersion").Str, 10, 64)
}

// Touch gives an object a new resourceVersion, as another client's write would. It only adds an
// entry to managedFields, so that no generation rises and no controller has anything to copy.
func (c *Client) Touch(ctx context.Context, ref Ref) error {
	data, err := c.do(ctx, http.MethodGet, ref.path(), plainJSON, nil)
	if err != nil {
		return err
	}
	var obj metav1.PartialObjectMetadata
	if err := json.Unmarshal(data, &obj); err != nil {
		return err
	}
	entry := fmt.Sprintf(`{"manager": "coracle-shake-%s", "operation": "Update", "apiVersion": %q,
		"fieldsType": "FieldsV1", "fieldsV1": {"f:metadata": {"f:annotations": {"f:coracle.dev/shaken": {}}}}}`,
		rand.String(5), obj.APIVersion)
	entries := []any{json.RawMessage(entry)}
	for _, existing := range obj.ManagedFields {
		entries = append(entries, existing)
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"managedFields": entries}})
	if err != nil {
		return err
	}
	_, err = c.do(ctx, http.MethodPatch, ref.path(), plainJSON, patch)
	return err
}

package client

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// observer learns from the bundle's own traffic that the discovery cache is out of date.
type observer struct {
	next  http.RoundTripper
	cache *discoveryCache
}

func (o *observer) WrappedRoundTripper() http.RoundTripper { return o.next }

func (o *observer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := o.next.RoundTrip(request)
	if err != nil || request.Method == http.MethodGet && response.StatusCode != http.StatusNotFound {
		return response, err
	}
	switch resource := resourceIn(request.URL.Path); {
	case response.StatusCode == http.StatusNotFound:
		s := o.cache.fresh()
		if s != nil && s.has(resource) && o.cache.refreshLimiter.allows(resource.String()) && namesNoObject(response) {
			o.cache.refreshLimiter.charge(resource.String())
			o.cache.invalidate()
		}
	case response.StatusCode < http.StatusMultipleChoices && !request.URL.Query().Has("dryRun") &&
		(resource.Group == "apiextensions.k8s.io" || resource.Group == "apiregistration.k8s.io"):
		o.cache.refreshLimiter.reset()
		o.cache.invalidate()
	}
	return response, nil
}

// resourceIn returns the resource of a path in a named group. The core group's kinds do not come and go.
func resourceIn(path string) schema.GroupVersionResource {
	_, rest, _ := strings.Cut(path, "/apis/")
	switch parts := strings.Split(rest, "/"); {
	case len(parts) >= 5 && parts[2] == "namespaces":
		return schema.GroupVersionResource{Group: parts[0], Version: parts[1], Resource: parts[4]}
	case len(parts) >= 3:
		return schema.GroupVersionResource{Group: parts[0], Version: parts[1], Resource: parts[2]}
	}
	return schema.GroupVersionResource{}
}

func (s *snapshot) has(resource schema.GroupVersionResource) bool {
	list := s.listOf(resource.GroupVersion().String())
	return list != nil && slices.ContainsFunc(list.APIResources, func(listed metav1.APIResource) bool {
		return listed.Name == resource.Resource
	})
}

// namesNoObject tells a 404 for an unknown path from one for a missing object. The body can still be read in full.
func namesNoObject(response *http.Response) bool {
	switch contentType := response.Header.Get("Content-Type"); {
	case strings.HasPrefix(contentType, "text/"):
		return true
	case !strings.HasPrefix(contentType, runtime.ContentTypeJSON):
		return false
	}
	start, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10)) // the next reader gets the error again
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), response.Body), response.Body}
	var status metav1.Status
	return json.Unmarshal(start, &status) == nil && (status.Details == nil || status.Details.Name == "")
}

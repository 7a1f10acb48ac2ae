package client

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/spec3"
)

// openAPICache holds the latest document of each version.
type openAPICache struct {
	mu        sync.Mutex
	documents map[schema.GroupVersion]parsedOpenAPI
}

type parsedOpenAPI struct {
	// url has a hash of the content.
	url      string
	document *spec3.OpenAPI
}

// OpenAPI returns the OpenAPI v3 document of one API version. It asks the server whether that has
// changed, and fetches and parses it only if so. Callers share the result, and must not change it.
func (c *Client) OpenAPI(ctx context.Context, version schema.GroupVersion) (*spec3.OpenAPI, error) {
	index, err := c.cache.server.OpenAPIV3WithContext(ctx).PathsWithContext(ctx)
	if err != nil {
		return nil, err
	}
	root := "apis"
	if version.Group == "" {
		root = "api"
	}
	source, published := index[path.Join(root, version.Group, version.Version)]
	if !published {
		return nil, fmt.Errorf("the server publishes no OpenAPI for %s", version)
	}
	url := source.ServerRelativeURL()
	c.openAPI.mu.Lock()
	known := c.openAPI.documents[version]
	c.openAPI.mu.Unlock()
	if known.url == url && strings.Contains(url, "hash=") {
		return known.document, nil
	}
	data, err := source.SchemaWithContext(ctx, runtime.ContentTypeJSON)
	if err != nil {
		return nil, err
	}
	document := &spec3.OpenAPI{}
	if err := json.Unmarshal(data, document); err != nil {
		return nil, fmt.Errorf("the OpenAPI of %s: %w", version, err)
	}
	c.openAPI.mu.Lock()
	defer c.openAPI.mu.Unlock()
	if c.openAPI.documents == nil {
		c.openAPI.documents = map[schema.GroupVersion]parsedOpenAPI{}
	}
	c.openAPI.documents[version] = parsedOpenAPI{url, document}
	return document, nil
}

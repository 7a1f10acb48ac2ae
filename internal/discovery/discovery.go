// Package discovery reads a server's aggregated discovery. The package of that name in client-go would link the
// scheme of every built-in kind.
package discovery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Accept is the header that asks for aggregated discovery. An older server answers it with its plain list.
const Accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"

// ErrNotAggregated means that the server has answered with that plain list.
var ErrNotAggregated = errors.New("the server lacks the aggregated discovery of Kubernetes 1.30 and later")

// Resource is a resource in one version.
type Resource struct {
	schema.GroupVersionResource
	// Kind is empty for an entry that only has subresources.
	Kind       string
	Singular   string
	ShortNames []string
	Verbs      []string
	Namespaced bool
}

// Fetch returns the body of a GET of a path with the header [Accept].
type Fetch func(ctx context.Context, path string) ([]byte, error)

// Parse returns the resources in the document at /api or /apis. Those of a group's preferred version come first.
func Parse(document []byte) ([]Resource, error) {
	var list discoveryv2.APIGroupDiscoveryList
	if err := json.Unmarshal(document, &list); err != nil {
		return nil, fmt.Errorf("read the server's discovery: %w", err)
	}
	if list.Kind != "APIGroupDiscoveryList" {
		return nil, ErrNotAggregated
	}
	var resources []Resource
	for _, group := range list.Items {
		for _, version := range group.Versions {
			for _, listed := range version.Resources {
				resources = append(resources, resourceOf(schema.GroupVersion{Group: group.Name, Version: version.Version}, listed))
			}
		}
	}
	return resources, nil
}

func resourceOf(version schema.GroupVersion, listed discoveryv2.APIResourceDiscovery) Resource {
	resource := Resource{
		GroupVersionResource: version.WithResource(listed.Resource),
		Singular:             listed.SingularResource,
		ShortNames:           listed.ShortNames,
		Verbs:                listed.Verbs,
		Namespaced:           listed.Scope == discoveryv2.ScopeNamespace,
	}
	if listed.ResponseKind != nil {
		resource.Kind = listed.ResponseKind.Kind
	}
	return resource
}

// all yields the resources of the core group, and only then fetches the others. It ends after an error.
func all(ctx context.Context, fetch Fetch) iter.Seq2[Resource, error] {
	return func(yield func(Resource, error) bool) {
		for _, root := range []string{"/api", "/apis"} {
			var resources []Resource
			document, err := fetch(ctx, root)
			if err == nil {
				resources, err = Parse(document)
			}
			if err != nil {
				yield(Resource{}, err)
				return
			}
			for _, resource := range resources {
				if !yield(resource, nil) {
					return
				}
			}
		}
	}
}

// Preferred returns each kind that has a verb once, in the first version that has it.
func Preferred(ctx context.Context, fetch Fetch, verb string) ([]Resource, error) {
	var preferred []Resource
	seen := map[schema.GroupResource]bool{}
	for resource, err := range all(ctx, fetch) {
		if err != nil {
			return nil, err
		}
		if resource.Kind != "" && slices.Contains(resource.Verbs, verb) && !seen[resource.GroupResource()] {
			seen[resource.GroupResource()] = true
			preferred = append(preferred, resource)
		}
	}
	return preferred, nil
}

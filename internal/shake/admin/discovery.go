package admin

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	discovery "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is a stored kind, in its preferred version.
type Kind struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
}

// Kinds holds them by resource, such as "pods" or "deployments.apps".
type Kinds map[string]Kind

// Find returns the kind with a group and a name such as Deployment.
func (all Kinds) Find(wanted schema.GroupKind) (Kind, bool) {
	for _, kind := range all {
		if kind.Group == wanted.Group && kind.Kind == wanted.Kind {
			return kind, true
		}
	}
	return Kind{}, false
}

// Kinds returns those that the server stores.
func (c *Client) Kinds(ctx context.Context) (Kinds, error) {
	const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
	kinds := Kinds{}
	for _, root := range []string{"/api", "/apis"} {
		data, err := c.do(ctx, http.MethodGet, root, aggregated, nil)
		if err != nil {
			return nil, err
		}
		var groups discovery.APIGroupDiscoveryList
		if err := json.Unmarshal(data, &groups); err != nil {
			return nil, err
		}
		for _, group := range groups.Items {
			kinds.add(group)
		}
	}
	return kinds, nil
}

func (all Kinds) add(group discovery.APIGroupDiscovery) {
	// The preferred version is first, and so is added last.
	for _, version := range slices.Backward(group.Versions) {
		for _, resource := range version.Resources {
			if resource.ResponseKind == nil || !slices.Contains(resource.Verbs, "watch") {
				continue
			}
			served := schema.GroupVersionResource{Group: group.Name, Version: version.Version, Resource: resource.Resource}
			all[served.GroupResource().String()] = Kind{
				GroupVersionResource: served,
				Kind:                 resource.ResponseKind.Kind,
				Namespaced:           resource.Scope == discovery.ScopeNamespace,
			}
		}
	}
}

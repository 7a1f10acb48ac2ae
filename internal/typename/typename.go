// Package typename finds the resource that a person means by the name of a type.
package typename

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Type is a resource in one version.
type Type struct {
	Resource   schema.GroupVersionResource
	Namespaced bool
}

// Find takes a plural, singular, kind or short name, alone or followed by .GROUP or .VERSION.GROUP. It returns
// the first match in the order of discovery, and so the preferred version, or nil.
func Find(ctx context.Context, client rest.Interface, name string) (*Type, error) {
	wanted, within, qualified := strings.Cut(strings.ToLower(name), ".")
	for _, root := range []string{"/api", "/apis"} {
		groups, err := discover(ctx, client, root)
		if err != nil {
			return nil, err
		}
		for _, group := range groups {
			for _, version := range group.Versions {
				i := slices.IndexFunc(version.Resources, func(r discoveryv2.APIResourceDiscovery) bool {
					return isCalled(r, wanted)
				})
				if i < 0 || (qualified && within != group.Name && within != version.Version+"."+group.Name) {
					continue
				}
				found, of := version.Resources[i], schema.GroupVersion{Group: group.Name, Version: version.Version}
				return &Type{Resource: of.WithResource(found.Resource), Namespaced: found.Scope == discoveryv2.ScopeNamespace}, nil
			}
		}
	}
	return nil, nil
}

func discover(ctx context.Context, client rest.Interface, root string) ([]discoveryv2.APIGroupDiscovery, error) {
	const aggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
	result := client.Get().AbsPath(root).SetHeader("Accept", aggregated).Do(ctx)
	data, err := result.Raw()
	if err != nil {
		return nil, result.Error()
	}
	var list discoveryv2.APIGroupDiscoveryList
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, fmt.Errorf("read the discovery at %s: %w", root, err)
	}
	return list.Items, nil
}

func isCalled(r discoveryv2.APIResourceDiscovery, name string) bool {
	return r.Resource == name || r.SingularResource == name || slices.Contains(r.ShortNames, name) ||
		(r.ResponseKind != nil && strings.EqualFold(r.ResponseKind.Kind, name))
}

package history

import (
	"context"
	"fmt"
	"slices"
	"strings"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Find returns the Ref for a type as kubectl takes it: a plural, singular, kind or short name, with or without
// its group. A kind whose CRD has gone needs its full name. The namespace counts only for a namespaced kind.
// The name may be empty, for the options of a feed.
func (c *Client) Find(ctx context.Context, typeName, namespace, name string) (Ref, error) {
	typeName = strings.ToLower(typeName)
	wanted, within, qualified := strings.Cut(typeName, ".")
	for _, root := range []string{"/api", "/apis"} {
		list, err := decode[discoveryv2.APIGroupDiscoveryList](c.rest.Get().AbsPath(root).
			SetHeader("Accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList").Do(ctx))
		if err != nil {
			return Ref{}, err
		}
		for _, group := range list.Items {
			for _, version := range group.Versions {
				i := slices.IndexFunc(version.Resources, func(r discoveryv2.APIResourceDiscovery) bool {
					return isCalled(r, wanted)
				})
				if i < 0 || (qualified && within != group.Name && within != version.Version+"."+group.Name) {
					continue
				}
				if version.Resources[i].Scope != discoveryv2.ScopeNamespace {
					namespace = ""
				}
				return Ref{
					schema.GroupResource{Group: group.Name, Resource: version.Resources[i].Resource}.String(),
					namespace, name,
				}, nil
			}
		}
	}
	if !qualified {
		return Ref{}, fmt.Errorf("the server has no type %q; for a kind whose CRD has gone, give the CRD's full name",
			typeName)
	}
	ref := Ref{Resource: typeName, Namespace: namespace, Name: name}
	if name == "" {
		return ref, nil
	}
	// Only the history can still tell whether the kind was namespaced.
	_, err := c.Get(ctx, ref, Options{Limit: 1})
	if apierrors.IsNotFound(err) {
		if _, err := c.Get(ctx, Ref{Resource: typeName, Name: name}, Options{Limit: 1}); err == nil {
			return Ref{Resource: typeName, Name: name}, nil
		}
	}
	return ref, err
}

func isCalled(r discoveryv2.APIResourceDiscovery, name string) bool {
	return r.Resource == name || r.SingularResource == name || slices.Contains(r.ShortNames, name) ||
		(r.ResponseKind != nil && strings.EqualFold(r.ResponseKind.Kind, name))
}

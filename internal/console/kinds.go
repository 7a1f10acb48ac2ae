package console

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	discoveryv2 "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/history"
)

const (
	metadataType     = jsonType + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
	metadataListType = jsonType + ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	// kindsLast is how long the kinds are used before discovery is read again.
	kindsLast = 10 * time.Second
)

// kind is one that can be listed, in its preferred version.
type kind struct {
	// Resource is the plural name with its group, as history has it.
	Resource   string `json:"resource"`
	Kind       string `json:"kind"`
	Group      string `json:"group"`
	Version    string `json:"version"`
	Namespaced bool   `json:"namespaced"`

	plural    string
	watchable bool
}

func (k kind) address() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: k.Group, Version: k.Version, Resource: k.plural}
}

func (k kind) root() string {
	if k.Group == "" {
		return "/api/" + k.Version
	}
	return "/apis/" + k.Group + "/" + k.Version
}

// scope returns the namespace that a request for the kind has, when the page shows the given one.
func (k kind) scope(namespace string) string {
	if k.Namespaced {
		return namespace
	}
	return ""
}

// collection points a request at the kind's objects. An empty namespace is all of them.
func (k kind) collection(request *rest.Request, namespace string) *rest.Request {
	namespace = k.scope(namespace)
	return request.AbsPath(k.root()).NamespaceIfScoped(namespace, namespace != "").Resource(k.plural)
}

// kindCache has the kinds of the moment that was last asked for.
type kindCache struct {
	mu    sync.Mutex
	at    string
	read  time.Time
	kinds []kind
}

func (c *kindCache) get(at string) []kind {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.at != at || time.Since(c.read) > kindsLast {
		return nil
	}
	return c.kinds
}

func (c *kindCache) set(at string, kinds []kind) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.at, c.read, c.kinds = at, time.Now(), kinds
}

func (x *call) listKinds(ctx context.Context) ([]kind, error) {
	const aggregated = jsonType + ";g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
	kinds := []kind{}
	for _, root := range []string{"/api", "/apis"} {
		request := x.api.Get().AbsPath(root).SetHeader("Accept", aggregated+","+jsonType)
		groups, err := fetchAs[discoveryv2.APIGroupDiscoveryList](ctx, request)
		if err != nil {
			return nil, err
		}
		if groups.Kind != "APIGroupDiscoveryList" {
			return nil, &failure{Kind: unsupported, Message: "the console needs the discovery of Kubernetes 1.30 or later"}
		}
		for _, group := range groups.Items {
			kinds = append(kinds, kindsOf(group)...)
		}
	}
	x.console.kinds.set(x.query.Get("at"), kinds)
	return kinds, nil
}

// kindsOf takes each kind from the first version that has it, as discovery puts the preferred one first.
func kindsOf(group discoveryv2.APIGroupDiscovery) (kinds []kind) {
	for _, version := range group.Versions {
		for _, resource := range version.Resources {
			known := slices.ContainsFunc(kinds, func(k kind) bool { return k.plural == resource.Resource })
			if known || resource.ResponseKind == nil || !slices.Contains(resource.Verbs, "list") {
				continue
			}
			kinds = append(kinds, kind{
				Resource:   schema.GroupResource{Group: group.Name, Resource: resource.Resource}.String(),
				Kind:       resource.ResponseKind.Kind,
				Group:      group.Name,
				Version:    version.Version,
				Namespaced: resource.Scope == discoveryv2.ScopeNamespace,
				plural:     resource.Resource,
				watchable:  slices.Contains(resource.Verbs, "watch"),
			})
		}
	}
	return kinds
}

func (x *call) findKind(ctx context.Context, resource string) (kind, error) {
	isWanted := func(k kind) bool { return k.Resource == resource }
	kinds := x.console.kinds.get(x.query.Get("at"))
	if !slices.ContainsFunc(kinds, isWanted) {
		var err error
		if kinds, err = x.listKinds(ctx); err != nil {
			return kind{}, err
		}
	}
	if i := slices.IndexFunc(kinds, isWanted); i >= 0 {
		return kinds[i], nil
	}
	return kind{}, &failure{Kind: missing, Message: fmt.Sprintf("the server has no resource %q", resource)}
}

// ref returns the object that the call's parameters name.
func (x *call) ref() history.Ref {
	return history.Ref{Resource: x.query.Get("resource"), Namespace: x.query.Get("namespace"), Name: x.query.Get("name")}
}

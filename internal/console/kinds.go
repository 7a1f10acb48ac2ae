package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/discovery"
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
	fetchDocument := func(ctx context.Context, path string) ([]byte, error) {
		return fetch(ctx, x.api.Get().AbsPath(path).SetHeader("Accept", discovery.Accept))
	}
	listable, err := discovery.Preferred(ctx, fetchDocument, "list")
	if errors.Is(err, discovery.ErrNotAggregated) {
		return nil, &failure{Kind: unsupported, Message: "the console needs the discovery of Kubernetes 1.30 or later"}
	}
	if err != nil {
		return nil, err
	}
	kinds := make([]kind, len(listable))
	for i, resource := range listable {
		kinds[i] = kind{
			Resource:   resource.GroupResource().String(),
			Kind:       resource.Kind,
			Group:      resource.Group,
			Version:    resource.Version,
			Namespaced: resource.Namespaced,
			plural:     resource.Resource,
			watchable:  slices.Contains(resource.Verbs, "watch"),
		}
	}
	x.console.kinds.set(x.query.Get("at"), kinds)
	return kinds, nil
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

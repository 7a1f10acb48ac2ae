package admin

import (
	"context"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/discovery"
)

// Kinds holds the stored kinds, each in its preferred version, by resource, such as "pods" or "deployments.apps".
type Kinds map[string]discovery.Resource

// Find returns the kind with a group and a name such as Deployment.
func (all Kinds) Find(wanted schema.GroupKind) (discovery.Resource, bool) {
	for _, kind := range all {
		if kind.Group == wanted.Group && kind.Kind == wanted.Kind {
			return kind, true
		}
	}
	return discovery.Resource{}, false
}

// Kinds returns those that the server stores.
func (c *Client) Kinds(ctx context.Context) (Kinds, error) {
	fetch := func(ctx context.Context, path string) ([]byte, error) {
		return c.do(ctx, http.MethodGet, path, discovery.Accept, nil)
	}
	stored, err := discovery.Preferred(ctx, fetch, "watch")
	if err != nil {
		return nil, err
	}
	kinds := Kinds{}
	for _, kind := range stored {
		kinds[kind.GroupResource().String()] = kind
	}
	return kinds, nil
}

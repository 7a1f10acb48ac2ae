package history

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/discovery"
)

// Find returns the Ref for a type as kubectl takes it: a plural, singular, kind or short name, with or without
// its group. A kind whose CRD has gone needs its full name. The namespace counts only for a namespaced kind.
// The name may be empty, for the options of a feed.
func (c *Client) Find(ctx context.Context, typeName, namespace, name string) (Ref, error) {
	typeName = strings.ToLower(typeName)
	found, err := discovery.Find(ctx, c.rest, typeName)
	if err != nil {
		return Ref{}, explainMissingRoute(err)
	}
	if found != nil {
		if !found.Namespaced {
			namespace = ""
		}
		return Ref{Resource: found.GroupResource().String(), Namespace: namespace, Name: name}, nil
	}
	if !strings.Contains(typeName, ".") {
		return Ref{}, fmt.Errorf("the server has no type %q; for a kind whose CRD has gone, give the CRD's full name",
			typeName)
	}
	ref := Ref{Resource: typeName, Namespace: namespace, Name: name}
	if name == "" {
		return ref, nil
	}
	// Only the history can still tell whether the kind was namespaced.
	_, err = c.Get(ctx, ref, Options{Limit: 1})
	if apierrors.IsNotFound(err) {
		if _, err := c.Get(ctx, Ref{Resource: typeName, Name: name}, Options{Limit: 1}); err == nil {
			return Ref{Resource: typeName, Name: name}, nil
		}
	}
	return ref, err
}

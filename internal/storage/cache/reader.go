package cache

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/coracle/coracle/internal/storage/store"
)

// Reader gives the server's own parts the objects of a built-in resource as Go values.
// Each revision is parsed once, so the values are shared, and must not be modified.
type Reader[T any] struct {
	cache      *Cache
	collection store.Collection
}

// parsed holds a *T of some Reader.
type parsed struct{ value any }

// NewReader returns a reader for a resource, named with its group.
func NewReader[T any](c *Cache, resource string) Reader[T] {
	return Reader[T]{cache: c, collection: store.Collection{Resource: resource}}
}

// Get returns an object as of the cache's revision, or nil.
func (r Reader[T]) Get(ctx context.Context, namespace, name string) (*T, error) {
	stored, err := r.cache.Get(ctx, store.Key{Collection: r.collection, Namespace: namespace, Name: name})
	if err != nil || stored == nil {
		return nil, err
	}
	value, err := r.parse(stored)
	if err != nil && r.onlyGrants() {
		return nil, nil
	}
	return value, err
}

// onlyGrants reports whether the resource's objects can only allow something. To pass over a damaged
// one is then safe. Any other may stand for a refusal, as a webhook does, so the read fails in its place.
func (r Reader[T]) onlyGrants() bool {
	return strings.HasSuffix(r.collection.Resource, ".rbac.authorization.k8s.io")
}

// List returns the objects of one namespace, or of all if it is empty, in order of Path.
func (r Reader[T]) List(ctx context.Context, namespace string) ([]*T, error) {
	var stored []*Object
	err := r.cache.read(ctx, r.collection, func(loaded *collection) {
		for obj := range (Snapshot{objects: loaded.objects}).Objects(namespace, "") {
			stored = append(stored, obj)
		}
	})
	if err != nil {
		return nil, err
	}
	values := make([]*T, 0, len(stored))
	for _, obj := range stored {
		value, err := r.parse(obj)
		switch {
		case err == nil:
			values = append(values, value)
		case !r.onlyGrants():
			return nil, err
		}
	}
	return values, nil
}

func (r Reader[T]) parse(stored *Object) (*T, error) {
	if known := stored.parsed.Load(); known != nil {
		if value, same := known.value.(*T); same {
			return value, nil
		}
	}
	if stored.Lost() {
		return nil, fmt.Errorf("%s %q is damaged in the store, and this request depends on it", stored.Resource, stored.path)
	}
	value := new(T)
	if err := json.Unmarshal(stored.Value, value); err != nil {
		return nil, fmt.Errorf("read %s %q: %w", stored.Resource, stored.path, err)
	}
	stored.parsed.Store(&parsed{value})
	return value, nil
}

package cache

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/coracle/coracle/internal/store"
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
	return r.parse(stored)
}

// List returns the objects of one namespace, or of all if it is empty, in order of Path.
func (r Reader[T]) List(ctx context.Context, namespace string) ([]*T, error) {
	var stored []*Object
	err := r.cache.read(ctx, r.collection, func(loaded *collection) {
		for obj := range (Snapshot{objects: loaded.objects}).Objects(namespace, "") {
			stored = append(stored, obj)
		}
	})
	values := make([]*T, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		values[i], err = r.parse(stored[i])
	}
	return values, err
}

func (r Reader[T]) parse(stored *Object) (*T, error) {
	if known := stored.parsed.Load(); known != nil {
		if value, same := known.value.(*T); same {
			return value, nil
		}
	}
	value := new(T)
	if err := json.Unmarshal(stored.Value, value); err != nil {
		return nil, fmt.Errorf("read %s %q: %w", stored.Resource, stored.path, err)
	}
	stored.parsed.Store(&parsed{value})
	return value, nil
}

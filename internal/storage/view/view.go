// Package view answers reads. A View is the stored objects as of one revision. It reads a collection from
// memory if the cache holds it, and otherwise from the store, with the same result.
package view

import (
	"context"
	"iter"
	"strings"
	"sync/atomic"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// View is the stored objects as of one revision. It is safe for concurrent use. A read of a
// view that has been kept for longer than the store keeps its records fails with store.ErrCompacted.
type View interface {
	Revision() int64
	// Get returns an object, or nil.
	Get(ctx context.Context, key store.Key) (*storage.Object, error)
	// Range yields the objects of a query in order of path, and stops after an error.
	// It holds at most one read of the store in memory.
	Range(ctx context.Context, query Query) iter.Seq2[*storage.Object, error]
	// Count returns how many objects Range yields for a query without terms.
	Count(ctx context.Context, query Query) (int64, error)
	// LastChange returns a revision at or after a collection's last change in the view.
	// For a pinned collection, it moves only when the collection does.
	LastChange(ctx context.Context, collection store.Collection) (int64, error)
}

// Query selects objects of one collection.
type Query struct {
	Collection store.Collection
	// Namespace, if set, holds the objects, and From is the first path.
	Namespace, From string
	// Terms lets the cache, or the store's index, leave out objects that lack one of them. The caller still has to check.
	Terms []string
	// Paths, if not nil, are the only ones to read. See store.Query.
	Paths []string
	// Expect, if set, is about how many objects the caller will take. It sizes the first read of the store.
	Expect int
}

// Source gives views. Its type says how fresh they are: see Fresh and Fixed.
type Source interface {
	View(ctx context.Context) (View, error)
}

// Fixed returns a source that always gives the same view.
func Fixed(v View) Source { return fixed{v} }

type fixed struct{ view View }

func (f fixed) View(context.Context) (View, error) { return f.view, nil }

// Fresh gives one request, or one piece of background work, views that show every write which was acknowledged
// before it began, and all that this server has committed since. Only the first view asks the store, and
// work that needs none asks nothing. It is safe for concurrent use.
type Fresh struct {
	cache  *Cache
	synced atomic.Bool
}

// View returns the latest view.
func (f *Fresh) View(ctx context.Context) (View, error) {
	sync := f.cache.feed.Sync
	if f.synced.Load() {
		sync = f.cache.feed.CatchUp
	}
	if err := sync(ctx); err != nil {
		return nil, err
	}
	f.synced.Store(true)
	return f.cache.Latest(), nil
}

// Get returns an object of a built-in resource, named with its group, as a Go value that must not be modified, or nil.
func Get[T any](ctx context.Context, v View, resource, namespace, name string) (*T, error) {
	stored, err := v.Get(ctx, store.Key{Collection: store.Collection{Resource: resource}, Namespace: namespace, Name: name})
	if err != nil || stored == nil {
		return nil, err
	}
	value, err := storage.Parse[T](stored)
	if err != nil && onlyGrants(resource) {
		return nil, nil
	}
	return value, err
}

// List is Get for all the objects of one namespace, or of all if it is empty.
func List[T any](ctx context.Context, v View, resource, namespace string) (values []*T, err error) {
	for stored, err := range v.Range(ctx, Query{Collection: store.Collection{Resource: resource}, Namespace: namespace}) {
		if err != nil {
			return nil, err
		}
		value, err := storage.Parse[T](stored)
		switch {
		case err == nil:
			values = append(values, value)
		case !onlyGrants(resource):
			return nil, err
		}
	}
	return values, nil
}

// onlyGrants reports whether a resource's objects can only allow something. To pass over a damaged
// one is then safe. Any other may stand for a refusal, as a webhook does, so the read fails in its place.
func onlyGrants(resource string) bool {
	return strings.HasSuffix(resource, ".rbac.authorization.k8s.io")
}

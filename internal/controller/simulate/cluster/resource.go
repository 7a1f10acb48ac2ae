package cluster

import (
	"context"

	"github.com/coracle/coracle/internal/storage"
)

// Resource is a kind whose objects are read from the server's views, one at a time.
type Resource[T Object] struct {
	Writer[T]
	handlers []func(key Key)
	feeds    bool
}

func newResource[S any, T pointerTo[S]](c *Cluster, resource string) *Resource[T] {
	r := &Resource[T]{Writer: newWriter[S, T](c, resource)}
	c.followed[resource] = r
	return r
}

// Get returns the caller's own copy of an object, or nil.
func (r *Resource[T]) Get(ctx context.Context, key Key) (none T, _ error) {
	stored, err := r.cluster.Cache.Latest().Get(ctx, r.kind.Key(key.Namespace, key.Name))
	if err != nil || stored == nil {
		return none, err
	}
	return r.decode(ctx, stored)
}

// OnChange adds a handler for the objects that are written or deleted during the term. It must not block.
func (r *Resource[T]) OnChange(handler func(key Key)) { r.handlers = append(r.handlers, handler) }

// Feed queues each object on a loop when the term begins, and whenever it changes or goes.
func (r *Resource[T]) Feed(loop Loop) {
	r.feeds = true
	r.OnChange(loop.Add)
}

func (r *Resource[T]) wantsAll() bool { return r.feeds }

func (r *Resource[T]) read(_ context.Context, change *storage.Object) update {
	key := Key{Namespace: change.Namespace, Name: change.Name}
	notify := func() {
		for _, handler := range r.handlers {
			handler(key)
		}
	}
	return func() func() { return notify }
}

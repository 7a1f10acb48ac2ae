package verbs

import (
	"context"
	"slices"

	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// Purge removes the given revisions of objects without reading them, and whatever their finalizers. The cause may
// be empty. An object that has changed since is left as it is, and Purge then returns store.ErrConflict.
func (s *Service) Purge(ctx context.Context, cause string, objects ...*storage.Object) error {
	// A batch is prepared again if one of its objects has changed, so it is small. Many of them share a commit.
	const perBatch = 64
	w := &write{service: s, verb: "delete", Request: Request{Cause: cause, User: &user.DefaultInfo{Name: user.APIServerUser}}}
	views := s.Cache.Fresh()
	batches := Values(slices.Collect(slices.Chunk(objects, perBatch)))
	return EachWithin(ctx, batches, sizeOfAll, func(ctx context.Context, batch []*storage.Object) error {
		left, first := batch, true
		_, err := s.Commit(ctx, views, batch[0].Key, func(ctx context.Context, v view.View) (_ Prepared, err error) {
			if !first {
				if left, err = unchanged(ctx, v, batch); err != nil {
					return Prepared{}, err
				}
			}
			first = false
			return w.removals(left)
		})
		if err == nil && len(left) < len(batch) {
			return store.ErrConflict
		}
		return err
	})
}

func sizeOfAll(objects []*storage.Object) (size int) {
	for _, obj := range objects {
		size += storage.ObjectOverhead + len(obj.Value)
	}
	return size
}

// unchanged returns those of the objects that a view has at the same revision.
func unchanged(ctx context.Context, v view.View, objects []*storage.Object) (same []*storage.Object, err error) {
	for _, obj := range objects {
		now, err := v.Get(ctx, obj.Key)
		if err != nil {
			return nil, err
		}
		if now != nil && now.Revision == obj.Revision {
			same = append(same, obj)
		}
	}
	return same, nil
}

func (w *write) removals(objects []*storage.Object) (prepared Prepared, err error) {
	prepared.Changes = make(store.Batch, 0, len(objects))
	for _, obj := range objects {
		change := w.blindRemoval(obj)
		if !obj.Lost() {
			if change, err = w.removal(obj); err != nil {
				return Prepared{}, err
			}
		}
		prepared.Changes = append(prepared.Changes, change)
	}
	return prepared, nil
}

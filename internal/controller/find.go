package controller

import (
	"context"
	"iter"
	"slices"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// A batch is the most that a task holds of a set of objects at a time.
const (
	batchObjects = 1024
	batchBytes   = 2 << 20
)

// searcher reads the store's indexes.
type searcher interface {
	Search(ctx context.Context, filter store.Filter, after int64, limit int) ([]store.Match, error)
	Get(ctx context.Context, key store.Key, revision int64) (*store.Record, error)
}

// collectionLister tells which collections have objects.
type collectionLister interface {
	CollectionsIn(ctx context.Context, namespace string) ([]store.Collection, error)
}

// getter reads single objects. A view is one.
type getter interface {
	Get(ctx context.Context, key store.Key) (*storage.Object, error)
}

// finder finds objects across collections, in bounded reads that make the cache load nothing.
type finder struct {
	store searcher
	views views
}

// pages yields the matches of a filter with a revision after the given one, in order of revision.
func (f finder) pages(ctx context.Context, filter store.Filter, after int64) iter.Seq2[[]store.Match, error] {
	return func(yield func([]store.Match, error) bool) {
		for after := after; ; {
			page, err := f.store.Search(ctx, filter, after, batchObjects)
			if err == nil && len(page) == 0 {
				return
			}
			if !yield(page, err) || len(page) < batchObjects {
				return
			}
			after = page[len(page)-1].Revision
		}
	}
}

// visit calls a function for each match of pages, and stops at its first error.
func (f finder) visit(ctx context.Context, filter store.Filter, after int64, visit func(store.Match) error) error {
	for page, err := range f.pages(ctx, filter, after) {
		if err != nil {
			return err
		}
		for _, match := range page {
			if err := visit(match); err != nil {
				return err
			}
		}
	}
	return nil
}

// queueTerminating puts on a queue the terminating objects of some built-in resources.
func (f finder) queueTerminating(ctx context.Context, q *queue[store.Key], after int64, resources ...string) error {
	return f.visit(ctx, store.Filter{Terminating: true}, after, func(match store.Match) error {
		if match.Definition != "" || !slices.Contains(resources, match.Resource) {
			return nil
		}
		return q.put(ctx, match.Key, match.Revision)
	})
}

// uncached reads objects past the cache, as of the last change that has been observed.
type uncached finder

// Get reads at the latest revision, so a reader can be kept for any time.
func (u uncached) Get(ctx context.Context, key store.Key) (*storage.Object, error) {
	record, err := u.store.Get(ctx, key, u.views.Latest().Revision())
	if err != nil || record == nil {
		return nil, err
	}
	return storage.NewObject(*record), nil
}

// objects yields the objects that match a filter and whose keys are wanted. It leaves out one that has changed since
// the search found it, as that may match no more. If it does, it comes later, or the change has been observed.
func (f finder) objects(
	ctx context.Context, filter store.Filter, after int64, wanted func(store.Key) bool,
) iter.Seq2[*storage.Object, error] {
	return func(yield func(*storage.Object, error) bool) {
		for page, err := range f.pages(ctx, filter, after) {
			if err == nil {
				_, err = f.views.Current(ctx)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for _, match := range page {
				if !wanted(match.Key) {
					continue
				}
				obj, err := uncached(f).Get(ctx, match.Key)
				if err != nil {
					yield(nil, err)
					return
				}
				if obj != nil && obj.Revision == match.Revision && !yield(obj, nil) {
					return
				}
			}
		}
	}
}

func anyKey(store.Key) bool { return true }

// batches groups objects into batches, and stops after an error.
func batches(objects iter.Seq2[*storage.Object, error]) iter.Seq2[[]*storage.Object, error] {
	return func(yield func([]*storage.Object, error) bool) {
		var batch []*storage.Object
		size := 0
		for obj, err := range objects {
			if err != nil {
				yield(nil, err)
				return
			}
			batch = append(batch, obj)
			size += len(obj.Value)
			if len(batch) < batchObjects && size < batchBytes {
				continue
			}
			if !yield(batch, nil) {
				return
			}
			batch, size = nil, 0
		}
		if len(batch) > 0 {
			yield(batch, nil)
		}
	}
}

// contents yields the objects of a query in batches. It reads each from the latest view,
// as compaction may outdate a view in the time that it takes to delete a large collection.
func contents(ctx context.Context, source views, query view.Query) iter.Seq2[[]*storage.Object, error] {
	return func(yield func([]*storage.Object, error) bool) {
		for query := query; ; {
			batch, next, err := firstBatch(ctx, source.Latest(), query)
			if err == nil && len(batch) == 0 {
				return
			}
			if !yield(batch, err) || next == "" {
				return
			}
			query.From = next
		}
	}
}

// firstBatch also returns the path of the object after the batch, if there is one.
func firstBatch(ctx context.Context, v view.View, query view.Query) (batch []*storage.Object, next string, _ error) {
	size := 0
	for obj, err := range v.Range(ctx, query) {
		if err != nil {
			return nil, "", err
		}
		// One object fewer than a read of the store holds, so that finding the next path takes no second read.
		if len(batch) == batchObjects-1 || size >= batchBytes {
			return batch, obj.Path(), nil
		}
		batch = append(batch, obj)
		size += len(obj.Value)
	}
	return batch, "", nil
}

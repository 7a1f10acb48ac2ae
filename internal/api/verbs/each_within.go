package verbs

import (
	"cmp"
	"context"
	"iter"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/coracle/coracle/internal/panics"
)

// EachWithin runs a write for every item, so many at a time that they share commits. It takes items only as fast as they
// are written, and bounds the bytes in progress, as a write holds several copies of its object. A write that fails does
// not stop the others, but an error of the sequence does. It returns the first error.
func EachWithin[T any](
	ctx context.Context, items iter.Seq2[T, error], size func(T) int, write func(context.Context, T) error,
) error {
	const bytesAtOnce, itemsAtOnce = 8 << 20, 128
	room := semaphore.NewWeighted(bytesAtOnce)
	var group errgroup.Group
	for item, err := range items {
		if err != nil {
			return cmp.Or(group.Wait(), err)
		}
		weight := int64(min(max(size(item), bytesAtOnce/itemsAtOnce), bytesAtOnce))
		if err := room.Acquire(ctx, weight); err != nil {
			return cmp.Or(group.Wait(), err)
		}
		group.Go(func() error {
			defer room.Release(weight)
			return panics.Catch(func() error { return write(ctx, item) })
		})
	}
	return group.Wait()
}

// Values returns a slice as a sequence that has no errors.
func Values[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

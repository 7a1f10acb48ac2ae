package admission

import (
	"context"
	"fmt"

	"github.com/coracle/coracle/internal/api/quota"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage/view"
)

// maxPerNamespace is the most ResourceQuotas, and the most LimitRanges, that a namespace may have.
const maxPerNamespace = 200

// boundPinned limits a namespace's ResourceQuotas and LimitRanges. They are held in memory outside the cache's budget,
// and a write reads, or even rewrites, all of them. Writes that are under way at once can pass the limit together.
func boundPinned(ctx context.Context, review *Review) error {
	collection := review.Kind.Collection
	if review.Object == nil || (collection.Resource != quota.Resource && collection.Resource != limitRanges) {
		return nil
	}
	data, err := kind.MarshalJSON(review.Object)
	if err != nil {
		return err
	}
	count, size := 1, int64(len(data))
	for other, err := range review.View.Range(ctx, view.Query{Collection: collection, Namespace: review.Namespace}) {
		switch {
		case err != nil:
			return err
		case other.Name != review.Object.GetName():
			count++
			size += int64(len(other.Value))
		case len(data) <= len(other.Value):
			return nil // it does not grow
		}
	}
	switch {
	case review.Old == nil && count > maxPerNamespace:
		return review.Forbid(fmt.Errorf("a namespace may have at most %d %s", maxPerNamespace, collection.Resource))
	case count > 1 && size > review.MaxObjectBytes:
		return review.Forbid(fmt.Errorf("the %s of a namespace may take at most %d bytes together", collection.Resource, review.MaxObjectBytes))
	}
	return nil
}

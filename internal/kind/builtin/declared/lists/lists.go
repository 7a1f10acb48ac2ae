// Package lists has what the generated rules use in place of the library's checks of lists.
package lists

import (
	"context"

	"k8s.io/apimachinery/pkg/api/operation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/bounds"
)

// Unique reports the items that match an earlier one, until there are more than an answer can hold.
// It replaces validate.ValSliceUnique, which takes cubic time when many items match.
func Unique[T any](
	_ context.Context, _ operation.Operation, path *field.Path, items, _ []T, match func(a, b *T) bool,
) (errs field.ErrorList) {
	for i := 0; i < len(items) && len(errs) <= bounds.MaxCauses; i++ {
		for earlier := range i {
			if match(&items[earlier], &items[i]) {
				errs = append(errs, field.Duplicate(path.Index(i), items[i]))
				break
			}
		}
	}
	return errs
}

package cluster

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle/internal/kind"
)

// CreateCopies creates objects that differ only in their generated names, and returns the names of those that it
// made, also with an error. It does not modify obj.
func (w Writer[T]) CreateCopies(ctx context.Context, obj T, count int) ([]string, error) {
	if count <= 0 {
		return nil, nil
	}
	first, err := w.Create(ctx, obj)
	if err != nil {
		return nil, err
	}
	// All have the same managedFields, which cost more to work out than the rest of a create.
	sibling := kind.Copy(obj).(T)
	sibling.SetManagedFields(first.GetManagedFields())
	untracked := w.As("")
	names := make([]string, count)
	names[0] = first.GetName()
	err = SlowStart(ctx, w.cluster, count, func(ctx context.Context, i int) error {
		if i == 0 {
			return nil // the first batch is done
		}
		data, err := untracked.add(ctx, sibling)
		names[i] = gjson.GetBytes(data, "metadata.name").Str
		return err
	})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}

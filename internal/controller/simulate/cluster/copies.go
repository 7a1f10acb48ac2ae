package cluster

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle/internal/kind"
)

// CreateCopies creates objects that differ only in their generated names, and returns the names of those that it
// made, also with an error. The batches grow, so that a refusal costs few writes. It does not modify obj.
func (w Writer[T]) CreateCopies(ctx context.Context, obj T, count int) (names []string, _ error) {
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

	names = make([]string, count)
	names[0] = first.GetName()
	for done := 1; done < count && err == nil; {
		var batch []*string
		for end := min(8*done, count); done < end; done++ {
			batch = append(batch, &names[done])
		}
		err = Each(ctx, w.cluster, batch, func(ctx context.Context, name *string) error {
			data, err := untracked.add(ctx, sibling)
			*name = gjson.GetBytes(data, "metadata.name").Str
			return err
		})
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}

package expression

import (
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apiserver/pkg/cel/mutation"
)

// sizeBudget is the bytes that the JSON of a value may still take.
type sizeBudget int64

// covers takes a lower bound of a value's size from the budget, and stops as soon as that has run out.
// A result has CEL's own values, and within those the plain maps and slices of the object that it was made from.
func (b *sizeBudget) covers(value any) bool {
	*b--
	switch value := value.(type) {
	case string:
		*b -= sizeBudget(len(value))
	case []byte:
		*b -= sizeBudget(len(value))
	case []any:
		return coversItems(b, value)
	case []ref.Val:
		return coversItems(b, value)
	case map[string]any:
		return coversMembers(b, value)
	case map[ref.Val]ref.Val:
		return coversMembers(b, value)
	case *mutation.JSONPatchVal:
		return coversItems(b, []any{value.Path, value.From, value.Val})
	case traits.Lister:
		for items := value.Iterator(); items.HasNext() == types.True; {
			if !b.covers(items.Next()) {
				break
			}
		}
	case ref.Val:
		*b++ // the wrapper itself takes no room
		if _, wrapsAnother := value.Value().(ref.Val); !wrapsAnother {
			return b.covers(value.Value())
		}
	}
	return *b >= 0
}

func coversItems[T any](b *sizeBudget, items []T) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !b.covers(item) }) && *b >= 0
}

func coversMembers[K comparable, V any](b *sizeBudget, members map[K]V) bool {
	for key, member := range members {
		if !b.covers(key) || !b.covers(member) {
			return false
		}
	}
	return *b >= 0
}

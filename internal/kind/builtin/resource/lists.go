package resource

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

// validateList checks each item of a list, unless there are too many. That bounds the expressions to compile.
func validateList[T any](check *define.Checker, items []T, limit int, validate func(*define.Checker, T)) {
	if !check.MaxItems(len(items), limit) {
		return
	}
	for i, item := range items {
		validate(check.Index(i), item)
	}
}

// validateSet is validateList for items that must differ.
func validateSet[T comparable](check *define.Checker, items []T, limit int, validate func(*define.Checker, T)) {
	seen := map[T]bool{}
	validateList(check, items, limit, func(at *define.Checker, item T) {
		validate(at, item)
		define.Unique(at, seen, item)
	})
}

// uniqueKey reports an item that has the key of an earlier one.
// Kubernetes 1.34 blames the key, and later versions the item.
func uniqueKey[T comparable](item *define.Checker, keyField string, seen map[T]bool, key T) {
	if !item.API.Since(35) {
		item = item.At(keyField)
	}
	define.Unique(item, seen, key)
}

// exactlyOne checks a union, given whether each of its members is set.
func exactlyOne(check *define.Checker, members string, set ...bool) {
	count := 0
	for _, isSet := range set {
		if isSet {
			count++
		}
	}
	problem := "exactly one of " + members + " is required"
	if count == 0 {
		check.Required(problem)
	} else if count > 1 {
		check.Invalid(field.OmitValueType{}, problem)
	}
}

package define

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ratchet drops the errors that the stored object has too, but for the strict ones. The object may have
// been stored under more lenient rules, and must stay open to other changes and to deletion.
func ratchet(errs, stored field.ErrorList, strict map[*field.Error]bool) field.ErrorList {
	tolerated := map[fault]int{}
	for _, err := range stored {
		tolerated[faultOf(err)]++
	}
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		if strict[err] {
			return false
		}
		found := faultOf(err)
		tolerated[found]--
		return tolerated[found] >= 0
	})
}

// fault identifies an error across an update.
type fault struct {
	errorType           field.ErrorType
	path, detail, value string
}

func faultOf(err *field.Error) fault {
	return fault{errorType: err.Type, path: withoutPositions(err.Field), detail: err.Detail, value: plainValue(err.BadValue)}
}

// withoutPositions takes the positions in lists out of a path, since they shift.
func withoutPositions(path string) string {
	steps := strings.Split(path, "[")
	for i, step := range steps {
		if rest := strings.TrimLeft(step, "0123456789"); strings.HasPrefix(rest, "]") {
			steps[i] = rest
		}
	}
	return strings.Join(steps, "[")
}

// plainValue returns the text of a value, or nothing for a whole struct or map, whose other parts may change.
// Of a long text or list it takes the length and the start, because very many errors can share that one value.
func plainValue(bad any) string {
	const maxItems, maxBytes = 16, 256
	abridged := func(text string) string { return fmt.Sprintf("%d %s", len(text), text[:min(len(text), maxBytes)]) }
	value := reflect.Indirect(reflect.ValueOf(bad))
	switch {
	case !value.IsValid():
		return ""
	case value.Kind() == reflect.String:
		return abridged(value.String())
	case value.CanInt():
		return fmt.Sprint(value.Int())
	}
	switch plain := value.Interface().(type) {
	case resource.Quantity:
		return plain.String()
	case intstr.IntOrString:
		return abridged(plain.String())
	case []string:
		items := []string{fmt.Sprint(len(plain))}
		for _, item := range plain[:min(len(plain), maxItems)] {
			items = append(items, abridged(item))
		}
		return strings.Join(items, ",")
	}
	return ""
}

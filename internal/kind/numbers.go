package kind

import (
	"fmt"
	"math"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// CheckMergeable refuses objects in which a float stands for two of their integers, as one beyond 2^53 can.
// The field manager takes it to equal both. If they are the keys of a list, its merge never ends.
func CheckMergeable(live, applied Object) error {
	numbers := largeNumbers{integers: map[float64]map[int64]bool{}}
	for _, obj := range []Object{live, applied} {
		if loose, isLoose := obj.(*unstructured.Unstructured); isLoose {
			numbers.collect(loose.Object)
		}
	}
	for _, float := range numbers.floats {
		if len(numbers.integers[float]) > 1 {
			return fmt.Errorf(
				"the number %v is too inexact to tell apart two integers in the object; write it with digits alone, "+
					"or use an update",
				float)
		}
	}
	return nil
}

const exactUpTo = 1 << 53

type largeNumbers struct {
	floats []float64
	// integers are indexed by the float64 that they round to.
	integers map[float64]map[int64]bool
}

func (n *largeNumbers) collect(value any) {
	switch value := value.(type) {
	case float64:
		if math.Abs(value) >= exactUpTo {
			n.floats = append(n.floats, value)
		}
	case int64:
		if rounded := float64(value); math.Abs(rounded) >= exactUpTo {
			if n.integers[rounded] == nil {
				n.integers[rounded] = map[int64]bool{}
			}
			n.integers[rounded][value] = true
		}
	case map[string]any:
		for _, child := range value {
			n.collect(child)
		}
	case []any:
		for _, child := range value {
			n.collect(child)
		}
	}
}

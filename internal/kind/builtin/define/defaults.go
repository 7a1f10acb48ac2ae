package define

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// RoundUpToMilli keeps quantities to thousandths.
func RoundUpToMilli(lists ...corev1.ResourceList) {
	for _, list := range lists {
		for name, quantity := range list {
			quantity.RoundUp(resource.Milli)
			list[name] = quantity
		}
	}
}

// OrDefault sets a field that has its zero value.
func OrDefault[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

// OrNew sets an optional field that is nil, and returns what it then points to.
func OrNew[T any](field **T, value T) *T {
	if *field == nil {
		*field = &value
	}
	return *field
}

// DefaultLabels sets labels that are empty.
func DefaultLabels(labels *map[string]string, from map[string]string) {
	if len(*labels) == 0 {
		*labels = maps.Clone(from)
	}
}

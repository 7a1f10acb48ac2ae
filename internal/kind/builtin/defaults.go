package builtin

import "maps"

// orDefault sets a field that has its zero value.
func orDefault[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

// orNew sets an optional field that is nil, and returns what it then points to.
func orNew[T any](field **T, value T) *T {
	if *field == nil {
		*field = &value
	}
	return *field
}

// labelsOr sets labels that are empty.
func labelsOr(labels *map[string]string, from map[string]string) {
	if len(*labels) == 0 {
		*labels = maps.Clone(from)
	}
}

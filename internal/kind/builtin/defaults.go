package builtin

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

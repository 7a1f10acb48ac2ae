package main

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// byteSize is a flag that takes a number of bytes, or a quantity such as 16Mi.
type byteSize int64

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string {
	return resource.NewQuantity(int64(*b), resource.BinarySI).String()
}

func (b *byteSize) Set(text string) error {
	quantity, err := resource.ParseQuantity(strings.TrimSuffix(text, "B"))
	size, whole := quantity.AsInt64()
	// AsInt64 refuses every binary size with a fraction, such as 1.5Gi. Value rounds it up to a byte.
	if !whole && quantity.Format == resource.BinarySI {
		size, whole = quantity.Value(), true
	}
	if err != nil || !whole || size <= 0 {
		return errors.New("want a positive number of bytes, or a size such as 16Mi")
	}
	*b = byteSize(size)
	return nil
}

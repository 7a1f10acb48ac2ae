// Package lazy holds values that are built on first use and can be dropped again.
package lazy

import (
	"sync"
	"sync/atomic"
)

// Value is built once for all concurrent callers. A failed build is not remembered.
type Value[T any] struct {
	build    func() (*T, error)
	building sync.Mutex
	value    atomic.Pointer[T]
	used     atomic.Bool
}

// New returns a value that build makes.
func New[T any](build func() (*T, error)) *Value[T] {
	return &Value[T]{build: build}
}

// Get returns the value, building it if need be.
func (v *Value[T]) Get() (*T, error) {
	if !v.used.Load() {
		v.used.Store(true)
	}
	if value := v.value.Load(); value != nil {
		return value, nil
	}
	v.building.Lock()
	defer v.building.Unlock()
	if value := v.value.Load(); value != nil {
		return value, nil
	}
	value, err := v.build()
	if err != nil {
		return nil, err
	}
	v.value.Store(value)
	return value, nil
}

// Sweep drops the value if nobody has asked for it since the last Sweep.
func (v *Value[T]) Sweep() {
	if !v.used.Swap(false) {
		v.value.Store(nil)
	}
}

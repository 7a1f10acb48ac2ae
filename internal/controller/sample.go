package controller

import "math/rand/v2"

// sample keeps a uniform random sample of the items that it is offered, by reservoir sampling.
//
// A task that cannot finish before n objects have gone waits for one picked at random. Whatever the order
// in which they go, it is then woken about ln n times, and its passes over what is left add up to about 2n.
type sample[T any] struct {
	size    int
	offered int
	items   []T
}

func (s *sample[T]) offer(item T) {
	s.offered++
	slot := rand.IntN(s.offered)
	switch {
	case len(s.items) < s.size:
		s.items = append(s.items, item)
		s.items[slot], s.items[s.offered-1] = item, s.items[slot]
	case slot < s.size:
		s.items[slot] = item
	}
}

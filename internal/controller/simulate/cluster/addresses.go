package cluster

import (
	"errors"
	"sync"

	"github.com/coracle/coracle/internal/simulated"
)

// Pool hands out the simulated addresses of one range. It goes round the range, so that none is soon used again.
type Pool[T Object] struct {
	within   simulated.Range
	families []bool
	holders  *Index[T]

	mu   sync.Mutex
	next int
}

// NewPool returns a pool for the objects of a table. addressOf returns the first address that one holds, if any.
func NewPool[T Object](table *Table[T], within simulated.Range, addressOf func(obj T) string) *Pool[T] {
	return &Pool[T]{within: within, families: table.cluster.IPv6, holders: table.Index(func(obj T) []string {
		if address := addressOf(obj); address != "" {
			return []string{address}
		}
		return nil
	})}
}

// Take returns a free address in each of the cluster's families.
func (p *Pool[T]) Take() ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for range simulated.RangeSize {
		var addresses []string
		holders := 0
		for _, ipv6 := range p.families {
			address := p.within.Address(p.next, ipv6).String()
			addresses = append(addresses, address)
			holders += p.holders.Count(address)
		}
		p.next = (p.next + 1) % simulated.RangeSize
		if holders == 0 {
			return addresses, nil
		}
	}
	return nil, errors.New("all simulated addresses are in use")
}

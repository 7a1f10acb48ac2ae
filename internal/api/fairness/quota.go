package fairness

import "sync"

// Quota bounds how many of something, such as open watches, each owner has at once.
type Quota struct {
	limit int

	mu   sync.Mutex
	held map[string]int
}

// NewQuota returns a quota of so many for each owner.
func NewQuota(limit int) *Quota { return &Quota{limit: limit, held: map[string]int{}} }

// Take counts one more for the owner, unless that would pass the limit.
func (q *Quota) Take(owner string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.held[owner] >= q.limit {
		return false
	}
	q.held[owner]++
	return true
}

// Release gives back one that was taken.
func (q *Quota) Release(owner string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held[owner]--
	if q.held[owner] == 0 {
		delete(q.held, owner)
	}
}

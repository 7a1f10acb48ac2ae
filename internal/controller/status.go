package controller

import "slices"

// Leads reports whether this server has the store's lead, and so runs the controllers.
func (m *Manager) Leads() bool { return m.term.Load() != nil }

// QueueDepths returns how many keys wait for a worker, by the purpose of their queue.
func (m *Manager) QueueDepths() map[string]int {
	queues := m.runner.queues
	if current := m.term.Load(); current != nil {
		queues = slices.Concat(queues, current.runner.queues)
	}
	depths := map[string]int{}
	for _, q := range queues {
		purpose, ready := q.depth()
		depths[purpose] += ready
	}
	return depths
}

func (q *queue[K]) depth() (purpose string, ready int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.purpose, len(q.ready)
}

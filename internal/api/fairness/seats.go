// Package fairness shares a server's capacity between its users.
//
// A seat cannot be taken back from a request that has it, so fairness lies in who gets the next one. A flow gets
// seats only while it holds fewer than are free (a dynamic threshold, as in the shared buffers of network switches).
// One greedy flow thus stops at half, k of them settle at 1/(k+1) each, and a flow that holds nothing is never refused.
package fairness

import (
	"container/list"
	"context"
	"errors"
	"sync"
	"time"
)

// The reasons for which a request gets no seat.
var (
	ErrOverloaded = errors.New("the flow has its share of the seats, and its queue is full or too slow")
	ErrDraining   = errors.New("no more requests are taken")
)

// queuedPerSeat bounds the waiting requests of all flows of one priority. Each flow can queue one for each seat.
const queuedPerSeat = 4

// Seats is a pool of capacity, with a queue for each flow.
type Seats struct {
	total int

	mu   sync.Mutex
	used [Vital + 1]int
	// seated counts requests, where used counts their seats.
	seated int
	held   map[Flow]int
	// queues has the flows that wait, each with its *waiter values in order of arrival.
	queues map[Flow]*list.List
	queued [Vital + 1]int
	// drained is made by Drain, and closed when the last seat is free.
	drained chan struct{}
}

type waiter struct {
	width   int
	arrived time.Time
	// verdict gets nil once the seats are the waiter's.
	verdict chan error
}

// New returns a pool of so many seats.
func New(total int) *Seats {
	return &Seats{total: total, held: map[Flow]int{}, queues: map[Flow]*list.List{}}
}

// Ticket is the seats of one request.
type Ticket struct {
	seats *Seats
	flow  Flow
	width int
}

// Take returns seats for a request that costs as much as width small ones. It waits at most for patience.
func (s *Seats) Take(ctx context.Context, flow Flow, width int, patience time.Duration) (Ticket, error) {
	ticket := Ticket{seats: s, flow: flow, width: max(1, min(width, s.total/8))}
	place, err := s.seatOrEnqueue(ticket, patience > 0)
	if place == nil {
		return ticket, err
	}
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	verdict := place.Value.(*waiter).verdict
	select {
	case err := <-verdict:
		return ticket, err
	case <-timeout.C:
		err = ErrOverloaded
	case <-ctx.Done():
		err = ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case err := <-verdict: // it came before the lock did
		return ticket, err
	default:
		s.dequeue(flow, place)
		return ticket, err
	}
}

// seatOrEnqueue returns a place in the queue if the request is neither seated nor refused.
func (s *Seats) seatOrEnqueue(t Ticket, mayWait bool) (*list.Element, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.queues[t.flow]
	switch {
	case s.drained != nil:
		return nil, ErrDraining
	case queue == nil && s.hasRoomFor(t.flow):
		s.seat(t.flow, t.width)
		return nil, nil
	case !mayWait:
		return nil, ErrOverloaded
	case queue == nil:
		queue = list.New()
	}
	// The places in the queues are shared by a threshold too.
	if queue.Len() >= min(s.total, queuedPerSeat*s.total-s.queued[t.flow.Priority]) {
		return nil, ErrOverloaded
	}
	s.queues[t.flow] = queue
	s.queued[t.flow.Priority]++
	return queue.PushBack(&waiter{width: t.width, arrived: time.Now(), verdict: make(chan error, 1)}), nil
}

func (s *Seats) hasRoomFor(flow Flow) bool {
	pool := s.total
	switch flow.Priority {
	case Ordinary:
		pool -= s.total / 4
	case Vital:
		pool = s.total / 4
	}
	held := s.held[flow]
	return held == 0 || held < pool-s.used[flow.Priority]
}

func (s *Seats) seat(flow Flow, width int) {
	s.held[flow] += width
	s.used[flow.Priority] += width
	s.seated++
}

func (s *Seats) dequeue(flow Flow, place *list.Element) {
	queue := s.queues[flow]
	queue.Remove(place)
	s.queued[flow.Priority]--
	if queue.Len() == 0 {
		delete(s.queues, flow)
	}
}

// Release frees the seats. It must be called once, and only if Take gave no error.
func (t Ticket) Release() {
	s := t.seats
	s.mu.Lock()
	defer s.mu.Unlock()
	s.used[t.flow.Priority] -= t.width
	s.seated--
	s.held[t.flow] -= t.width
	if s.held[t.flow] == 0 {
		delete(s.held, t.flow)
	}
	if s.drained != nil && s.seated == 0 {
		close(s.drained)
	}
	for flow, found := s.next(); found; flow, found = s.next() {
		place := s.queues[flow].Front()
		first := place.Value.(*waiter)
		s.dequeue(flow, place)
		s.seat(flow, first.width)
		first.verdict <- nil
	}
}

// next returns the waiting flow that has room and holds least. Among equals, it is the one that has waited longest.
func (s *Seats) next() (best Flow, found bool) {
	var since time.Time
	for flow, queue := range s.queues {
		if !s.hasRoomFor(flow) {
			continue
		}
		arrived := queue.Front().Value.(*waiter).arrived
		if !found || s.held[flow] < s.held[best] || (s.held[flow] == s.held[best] && arrived.Before(since)) {
			best, since, found = flow, arrived, true
		}
	}
	return best, found
}

// Load returns how many requests have seats, and how many wait.
func (s *Seats) Load() (seated, waiting int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, count := range s.queued {
		waiting += count
	}
	return s.seated, waiting
}

// Drain refuses the waiting requests and all later ones, and waits until every seat is free.
func (s *Seats) Drain(ctx context.Context) error {
	select {
	case <-s.beginDrain():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Seats) beginDrain() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drained != nil {
		return s.drained
	}
	s.drained = make(chan struct{})
	if s.seated == 0 {
		close(s.drained)
	}
	for flow, queue := range s.queues {
		for place := queue.Front(); place != nil; place = queue.Front() {
			s.dequeue(flow, place)
			place.Value.(*waiter).verdict <- ErrDraining
		}
	}
	return s.drained
}

package fairness

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

// fill takes seats for a flow until it is refused.
func fill(t *testing.T, s *Seats, flow Flow, width int) (tickets []Ticket) {
	for {
		ticket, err := s.Take(t.Context(), flow, width, 0)
		if err != nil {
			return tickets
		}
		tickets = append(tickets, ticket)
	}
}

func TestEachGreedyFlowGetsHalfOfWhatIsLeft(t *testing.T) {
	s := New(640)
	for i, want := range []int{240, 120, 60} {
		if got := len(fill(t, s, Flow{Owner: fmt.Sprint(i)}, 1)); got != want {
			t.Errorf("flow %d has %d seats, want %d", i, got, want)
		}
	}
	if got := len(fill(t, New(640), Flow{}, 16)); got != 15 {
		t.Errorf("a flow has %d wide requests, want 15", got)
	}
}

func TestNoNumberOfFlowsShutsAnotherOut(t *testing.T) {
	s := New(600)
	for priority, want := range []int{225, 300, 75} {
		first := Flow{Priority: Priority(priority), Owner: "first"}
		if got := len(fill(t, s, first, 1)); got != want {
			t.Errorf("beside full pools, priority %d gives %d seats, want %d", priority, got, want)
		}
		for i := range 1000 {
			if len(fill(t, s, Flow{Priority: first.Priority, Owner: fmt.Sprint(i)}, 100)) == 0 {
				t.Fatalf("flow %d of priority %d gets no seat", i, priority)
			}
		}
	}
}

// wait queues a request, and returns where its outcome goes.
func wait(ctx context.Context, s *Seats, flow Flow) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		_, err := s.Take(ctx, flow, 1, time.Second)
		outcome <- err
	}()
	synctest.Wait()
	return outcome
}

func TestAFreedSeatGoesToTheFlowThatHoldsLeast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(8)
		first, second := Flow{Owner: "first"}, Flow{Owner: "second"}
		held := fill(t, s, first, 1)
		fill(t, s, second, 1)
		holdsMore, holdsLeast := wait(t.Context(), s, second), wait(t.Context(), s, first)
		held[0].Release()
		held[1].Release()
		if err := <-holdsLeast; err != nil {
			t.Errorf("the flow that now holds least: %v", err)
		}
		if err := <-holdsMore; !errors.Is(err, ErrOverloaded) {
			t.Errorf("the other: %v", err)
		}
		if seated, waiting := s.Load(); seated != 4 || waiting != 0 {
			t.Errorf("%d are seated and %d wait, want 4 and 0", seated, waiting)
		}
	})
}

func TestAQueueIsBoundedAndCanBeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(1)
		held := fill(t, s, Flow{}, 1)
		ctx, leave := context.WithCancel(t.Context())
		leaving := wait(ctx, s, Flow{})
		if beyond := wait(t.Context(), s, Flow{}); len(beyond) == 0 || !errors.Is(<-beyond, ErrOverloaded) {
			t.Error("a request beyond the queue is not refused at once")
		}
		leave()
		if err := <-leaving; !errors.Is(err, context.Canceled) {
			t.Errorf("a caller that has left: %v", err)
		}

		waiting, drained := wait(t.Context(), s, Flow{}), make(chan error, 1)
		go func() { drained <- s.Drain(t.Context()) }()
		synctest.Wait()
		if err := <-waiting; !errors.Is(err, ErrDraining) || len(drained) > 0 {
			t.Errorf("while a seat is held, the waiter has %v, and %d drains have ended", err, len(drained))
		}
		held[0].Release()
		if err := <-drained; err != nil {
			t.Error(err)
		}
	})
}

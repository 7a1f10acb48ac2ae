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

func TestAnyNumberOfFlowsLeavesTheReserves(t *testing.T) {
	s := New(600)
	for _, priority := range []Priority{Ordinary, Administrator} {
		for i := range 1000 {
			fill(t, s, Flow{Priority: priority, Owner: fmt.Sprint(i)}, 100)
		}
		if _, err := s.Take(t.Context(), Flow{Priority: priority + 1}, 1, 0); err != nil {
			t.Errorf("priority %d has left no seat: %v", priority, err)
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
		s := New(4)
		greedy, modest := Flow{Owner: "greedy"}, Flow{Owner: "modest"}
		held := fill(t, s, greedy, 1)
		fill(t, s, Flow{Owner: "third"}, 1)
		early, late := wait(t.Context(), s, greedy), wait(t.Context(), s, modest)
		held[0].Release()
		if err := <-late; err != nil {
			t.Errorf("the modest flow: %v", err)
		}
		if err := <-early; !errors.Is(err, ErrOverloaded) {
			t.Errorf("the greedy flow: %v", err)
		}
		if seated, waiting := s.Load(); seated != 3 || waiting != 0 {
			t.Errorf("%d are seated and %d wait, want 3 and 0", seated, waiting)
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

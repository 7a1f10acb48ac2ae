package httpapi

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/api/fairness"
)

const (
	// longestWait bounds the time in a queue, as does a quarter of the request's timeout.
	longestWait = 10 * time.Second
	// A request takes one seat, and another for each bytesPerSeat of its body, up to widest.
	bytesPerSeat = 192 << 10
	widest       = 16
	// collectionWidth is the seats of a request whose cost grows with a collection, and not with its body.
	collectionWidth = 8
	// watchStartSeats bounds the watches that are sending their initial events, which cost as much as a list.
	watchStartSeats = 256
)

// takeSeats waits for the request's turn in a pool.
func (x *exchange) takeSeats(ctx context.Context, pool *fairness.Seats) (fairness.Ticket, error) {
	flow := fairness.FlowOf(x.user)
	if isVital(x.target) {
		flow.Priority = fairness.Vital
	}
	ticket, err := pool.Take(ctx, flow, x.width(), min(longestWait, x.timeout/4))
	switch {
	case errors.Is(err, fairness.ErrOverloaded):
		return ticket, apierrors.NewTooManyRequests("Too many requests, please try again later.", 1)
	case errors.Is(err, fairness.ErrDraining):
		return ticket, unavailable(shuttingDown)
	}
	return ticket, err
}

// isVital picks the requests that must get through an overload: those of leader election, and scrapes.
// They form a flow of their own, so a controller's workers cannot cost it its own Lease.
func isVital(t target) bool {
	if t.family == pathFamily {
		return t.path == "/metrics"
	}
	onLease := t.family == resourceFamily && t.group == coordinationv1.GroupName && t.resource == "leases"
	return onLease && (t.verb == "get" || t.verb == "create" || t.verb == "update" || t.verb == "patch")
}

// width estimates the request's cost in seats.
func (x *exchange) width() int {
	t := x.target
	switch {
	case t.verb == "watch":
		return 2
	case t.family == historyFamily, t.verb == "deletecollection", t.verb == "list" && t.selectedName == "":
		return collectionWidth
	case x.in.ContentLength < 0:
		return widest
	}
	return int(min(1+x.in.ContentLength/bytesPerSeat, widest))
}

// countWatch holds the user to the limit of open watches, from which system:masters is exempt.
func (x *exchange) countWatch() (release func(), err error) {
	flow := fairness.FlowOf(x.user)
	if flow.Priority == fairness.Administrator {
		return func() {}, nil
	}
	if !x.openWatches.Take(flow.Owner) {
		const retryAfter = 5
		message := fmt.Sprintf("%q has %d watches open, which is the limit for one user", flow.Owner, x.MaxWatchesPerUser)
		return nil, apierrors.NewTooManyRequests(message, retryAfter)
	}
	return func() { x.openWatches.Release(flow.Owner) }, nil
}

package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/api/fairness"
	"github.com/coracle/coracle/internal/api/verbs"
)

const (
	// longestWait bounds the time in a queue, as does a quarter of the request's timeout.
	longestWait = 10 * time.Second
	// A request takes one seat, and another for each bytesPerSeat of its body. One of unknown length takes streamWidth.
	bytesPerSeat = 64 << 10
	streamWidth  = 16
	// YAML takes about a hundred times its size to convert, and more with aliases. Any but a small
	// plain document therefore takes yamlWidth more seats, and one for each bytesPerSeat, from a pool of its own.
	yamlSeats, yamlWidth, smallYAML = 256, 8, 16 << 10
	// collectionWidth is the seats of a request whose cost grows with a collection, and not with its body.
	collectionWidth = 8
	// watchStartSeats bounds the watches that are sending their initial events, which cost as much as a list.
	watchStartSeats = 128
)

// takeSeats waits for the request's turn in a pool.
func (x *exchange) takeSeats(ctx context.Context, pool *fairness.Seats, width int) (fairness.Ticket, error) {
	flow := fairness.FlowOf(x.caller.User)
	if isVital(x.target) && width == 1 {
		flow.Priority = fairness.Vital
	}
	ticket, err := pool.Take(ctx, flow, width, min(longestWait, x.timeout/4))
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
	case t.family == ownFamily:
		return cmp.Or(t.own.width, collectionWidth) + x.bodyWidth() - 1
	case t.verb == "deletecollection", t.verb == "list" && t.selectedName == "":
		return collectionWidth
	}
	return x.bodyWidth()
}

// bodyWidth is the seats of a request whose cost grows with its body.
func (x *exchange) bodyWidth() int {
	if x.in.ContentLength < 0 {
		return streamWidth
	}
	return int(1 + min(x.in.ContentLength, x.bodyLimit())/bytesPerSeat)
}

// bodyLimit bounds the request's body.
func (x *exchange) bodyLimit() int64 {
	if x.target.family == ownFamily {
		return max(x.target.own.bodyBytes, x.MaxBodyBytes)
	}
	return x.MaxBodyBytes
}

// seatYAML waits for the further seats that a costly YAML body needs. They are held until the request ends.
func (x *exchange) seatYAML(ctx context.Context, body verbs.Body) error {
	if !strings.HasSuffix(body.MediaType, "yaml") {
		return nil
	}
	mayHaveAliases := bytes.IndexByte(body.Data, '&') >= 0 && bytes.IndexByte(body.Data, '*') >= 0
	if (len(body.Data) <= smallYAML && !mayHaveAliases) || (body.MediaType != yamlType && json.Valid(body.Data)) {
		return nil // an apply in JSON is read as JSON
	}
	ticket, err := x.takeSeats(ctx, x.yamlSeats, yamlWidth+len(body.Data)/bytesPerSeat)
	if err == nil {
		x.yamlTicket = &ticket
	}
	return err
}

// admitStream applies the limits of a watch. The stream counts among its user's open watches until end is called. It
// holds a seat until then, or until it calls started, which it does once it has sent its backlog.
func (x *exchange) admitStream(ctx context.Context) (started, end func(), err error) {
	uncount, err := x.countWatch()
	if err != nil {
		return nil, nil, err
	}
	ticket, err := x.takeSeats(ctx, x.watchStarts, 1)
	if err != nil {
		uncount()
		return nil, nil, err
	}
	started = sync.OnceFunc(ticket.Release)
	return started, func() {
		started()
		uncount()
	}, nil
}

// countWatch holds the user to the limit of open watches, from which system:masters is exempt.
func (x *exchange) countWatch() (release func(), err error) {
	flow := fairness.FlowOf(x.caller.User)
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

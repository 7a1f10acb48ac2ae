package console

import (
	"context"

	"github.com/coracle/coracle/trace"
)

// streamRequests sends an empty event once the trace is open, and then each of the trace's.
func (x *call) streamRequests(ctx context.Context) error {
	stream, err := trace.Follow(ctx, x.present, trace.Filter{Namespace: x.query.Get("namespace")})
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }() // nothing more is wanted from it
	for event := (trace.Event{}); ; {
		if err := x.send(event); err != nil {
			return err
		}
		// If the caller has lost the right, the page hears that when it opens the trace again.
		if event, err = stream.Next(); err != nil {
			return cutOff(err)
		}
	}
}

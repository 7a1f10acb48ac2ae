package httpapi

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/internal/api/audit"
	"github.com/coracle/coracle/trace"
)

// streamTrace sends a line for each request that this server answers. docs/trace.md has the parameters.
func (x *exchange) streamTrace(ctx context.Context) error {
	query := x.in.URL.Query()
	filter := trace.Filter{
		User: query.Get("by"), Namespace: query.Get("namespace"),
		Denied: isTrue(query, "denied"), Background: isTrue(query, "background"),
	}
	return x.follow(ctx, func(ctx context.Context, started func()) error {
		reader, err := x.Recorder.NewReader(filter)
		if err != nil {
			return apierrors.NewTooManyRequests(err.Error(), 0)
		}
		defer reader.Close()
		started()
		if x.Replica != "" {
			x.warnings.AddWarning("", "this is the trace of the replica "+x.Replica+" alone; "+
				"other servers on the same database each have their own")
		}
		if x.sendLines() == nil {
			x.sendLastLine(trace.Event{Ended: x.relayTrace(ctx, reader)})
		}
		return nil
	})
}

// relayTrace sends what the reader gets, and returns why it has stopped.
func (x *exchange) relayTrace(ctx context.Context, reader *audit.Reader) (why string) {
	const rightLasts, revoked = time.Second, "the credentials are no longer valid"
	authorized := time.Now()
	for {
		events, err := reader.Next(ctx)
		switch {
		case err != nil && (x.Stopping.Err() != nil || x.WatchesEnding.Err() != nil):
			return shuttingDown
		case err != nil:
			return revoked
		}
		// The trace shows every tenant's work, so it does not outlast its right as a watch does.
		if time.Since(authorized) > rightLasts {
			if err := x.authorizeAgain(ctx, x.Resources.Cache.Fresh()); err != nil {
				return statusOf(x.withhold(err)).Message
			}
			authorized = time.Now()
		}
		lines := make([]any, len(events))
		for i, event := range events {
			lines[i] = event
		}
		switch err := x.sendLines(lines...); {
		case apierrors.IsUnauthorized(err):
			return revoked
		case err != nil:
			return "the client did not read it"
		}
	}
}

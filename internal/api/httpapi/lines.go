package httpapi

import (
	"context"
	"encoding/json"
	"net/http"
)

const linesType = "application/x-ndjson"

// sendLines sends each value as a line of JSON and flushes them, beginning the answer if it has not begun.
// It fails if the client has gone, or does not read them within StallTimeout, and if its credential has ended.
func (x *exchange) sendLines(values ...any) error {
	if err := x.session.Check(x.in.Context()); err != nil {
		return err
	}
	return x.writeLines(values)
}

// sendLastLine says why a stream has ended, also to a client whose credential has. The value must show nothing stored.
func (x *exchange) sendLastLine(value any) {
	_ = x.writeLines([]any{value}) // a client that has gone is not there to be told
}

func (x *exchange) writeLines(values []any) error {
	if x.code == 0 {
		x.outlastTimeouts()
		x.begin(http.StatusOK, linesType)
	}
	defer x.limitWrites(x.StallTimeout)()
	lines := json.NewEncoder(x.out)
	for _, value := range values {
		if err := lines.Encode(value); err != nil {
			return err
		}
	}
	return http.NewResponseController(x.out).Flush()
}

// follow runs a streaming route under the limits of admitStream. Its context ends when watches do.
func (x *exchange) follow(ctx context.Context, stream func(ctx context.Context, started func()) error) error {
	started, leave, err := x.admitStream(ctx)
	if err != nil {
		return err
	}
	defer leave()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(x.WatchesEnding, cancel)()
	return stream(ctx, started)
}

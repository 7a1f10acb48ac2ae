package trace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"k8s.io/client-go/rest"

	"github.com/coracle/coracle/internal/restclient"
)

// Event is one line of a trace, live or in a file. It has one of its three fields.
type Event struct {
	*Request
	// Missed counts the requests that the server has left out here, because the reader was too slow.
	Missed int `json:"missed,omitempty"`
	// Ended is why the server has ended the trace. [Stream.Next] returns it as an error.
	Ended string `json:"ended,omitempty"`
}

// Stream is an open trace. It must be closed.
type Stream struct {
	body  io.ReadCloser
	lines *json.Decoder
}

// Follow opens the trace of a server, which has every selected request that arrives after Follow has returned.
// It takes the right to watch traces.coracle.dev. A replica traces only its own requests, and says so in a warning.
func Follow(ctx context.Context, config *rest.Config, filter Filter) (*Stream, error) {
	client, err := restclient.New(config)
	if err != nil {
		return nil, err
	}
	body, err := client.Get().AbsPath("/coracle/v1/trace").
		Param("by", filter.User).
		Param("namespace", filter.Namespace).
		Param("denied", strconv.FormatBool(filter.Denied)).
		Param("background", strconv.FormatBool(filter.Background)).
		Stream(ctx)
	if restclient.IsMissingRoute(err) {
		return nil, errors.New("this server has no trace; only Coracle does")
	}
	if err != nil {
		return nil, err
	}
	return &Stream{body: body, lines: json.NewDecoder(body)}, nil
}

// Next waits for an event. A trace has no end of its own, so every end is an error.
func (s *Stream) Next() (Event, error) {
	var event Event
	if err := s.lines.Decode(&event); err != nil {
		return Event{}, fmt.Errorf("the trace was cut off: %w", err)
	}
	if event.Ended != "" {
		return Event{}, errors.New("the trace has ended: " + event.Ended)
	}
	return event, nil
}

// Close ends the trace.
func (s *Stream) Close() error { return s.body.Close() }

package audit

import (
	"context"
	"errors"
	"sync"

	"github.com/coracle/coracle/trace"
)

const (
	// readerBytes bounds the requests that wait for one reader.
	readerBytes = 4 << 20
	maxReaders  = 16
)

// errTooManyReaders refuses a further reader of the trace.
var errTooManyReaders = errors.New("the trace has too many readers")

// Reader queues requests for a client that follows the trace. It never holds up a request: what does not fit is counted.
type Reader struct {
	// Close ends the reader.
	Close func()

	arrived chan struct{}
	mu      sync.Mutex
	queue   []trace.Event
	bytes   int
	missed  int
}

// NewReader returns a reader of the requests that a filter selects.
func (r *Recorder) NewReader(filter trace.Filter) (*Reader, error) {
	if r.readers.Add(1) > maxReaders {
		r.readers.Add(-1)
		return nil, errTooManyReaders
	}
	reader := &Reader{arrived: make(chan struct{}, 1)}
	stop := r.Listen(filter, reader.add)
	reader.Close = func() {
		stop()
		r.readers.Add(-1)
	}
	return reader, nil
}

// Readers returns how many clients follow the trace.
func (r *Recorder) Readers() int64 { return r.readers.Load() }

func (r *Reader) add(request *trace.Request) {
	size := SizeOf(request)
	r.mu.Lock()
	// After one request is dropped all are, so that the gap lies in one place.
	if r.missed > 0 || r.bytes+size > readerBytes {
		r.missed++
	} else {
		r.queue = append(r.queue, trace.Event{Request: request})
		r.bytes += size
	}
	r.mu.Unlock()
	select {
	case r.arrived <- struct{}{}:
	default:
	}
}

// Next waits for requests, and returns all that are queued. If some were dropped after them, the last event says so.
func (r *Reader) Next(ctx context.Context) ([]trace.Event, error) {
	for {
		select {
		case <-r.arrived:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if events := r.Take(); len(events) > 0 {
			return events, nil
		}
	}
}

// Take is Next without the wait.
func (r *Reader) Take() []trace.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	events := r.queue
	if r.missed > 0 {
		events = append(events, trace.Event{Missed: r.missed})
	}
	r.queue, r.bytes, r.missed = nil, 0, 0
	return events
}

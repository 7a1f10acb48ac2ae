package store

import (
	"context"
	"iter"
	"time"
)

// Stretch selects the retained records with After < Revision <= Through.
type Stretch struct {
	After, Through int64
	// Backward starts at the latest.
	Backward bool
	// Limit, which is positive, is the most records to return.
	Limit int
}

// Header is a record without its value.
type Header struct {
	Record
	// Replaces is the revision of the object's previous record, or 0 if there is none or it is not retained.
	Replaces int64
}

// Size is what a header counts against ReadBytes.
func (h *Header) Size() int {
	return len(h.Namespace) + len(h.Name) + len(h.User) + len(h.Impersonator) + len(h.Manager)
}

// Scan is History.Scan.
type Scan func(ctx context.Context, stretch Stretch) ([]Header, error)

// Headers yields all the headers of a stretch, reading stretch.Limit of them at a time.
func Headers(ctx context.Context, scan Scan, stretch Stretch) iter.Seq2[*Header, error] {
	return func(yield func(*Header, error) bool) {
		for stretch := stretch; stretch.After < stretch.Through; {
			headers, err := scan(ctx, stretch)
			if err != nil {
				yield(nil, err)
			}
			if err != nil || len(headers) == 0 {
				return
			}
			for i := range headers {
				if !yield(&headers[i], nil) {
					return
				}
			}
			if last := headers[len(headers)-1].Revision; stretch.Backward {
				stretch.Through = last - 1
			} else {
				stretch.After = last
			}
		}
	}
}

// RevisionAt returns the revision of the last retained record, up to latest, that is no later than a time. It is
// FirstRevision if there is none. The state at that revision is the state at the time, unless the time is before
// Reach.Forgotten. It is a binary search, as times never go back.
func RevisionAt(ctx context.Context, scan Scan, latest int64, at time.Time) (int64, error) {
	low, high := int64(FirstRevision), latest
	for low < high {
		middle := low + (high-low)/2
		next, err := scan(ctx, Stretch{After: middle, Through: high, Limit: 1})
		switch {
		case err != nil:
			return 0, err
		case len(next) == 0 || next[0].Time.After(at):
			high = middle
		default:
			low = next[0].Revision
		}
	}
	return low, nil
}

package undo

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/storage/store"
)

// cursor is a span of the log, which shrinks as a feed is read. Its text is the feed's continue token.
// That grants nothing, as each page is authorized by itself.
type cursor struct {
	start   point
	through int64
	// passed is set once the start has moved over a change.
	passed bool
}

func (p *Past) cursorOf(ctx context.Context, since, until history.Moment, latest int64) (c cursor, err error) {
	if c.start, err = p.resolve(ctx, "since", since, latest); err != nil {
		return c, err
	}
	if c.through, err = p.resolveEnd(ctx, until, latest); err != nil {
		return c, err
	}
	if c.through < c.start.revision {
		return c, apierrors.NewBadRequest(fmt.Sprintf("until (%s) is before since (%s)", until, since))
	}
	return c, nil
}

// pass takes a change off the end at which the span is being read.
func (c *cursor) pass(header *store.Header, backward bool) {
	if backward {
		c.through = header.Revision - 1
		return
	}
	c.start, c.passed = point{revision: header.Revision, next: header.Time}, true
}

const cursorFormat = "%d.%d.%d"

func (c cursor) String() string {
	return fmt.Sprintf(cursorFormat, c.start.revision, c.through, store.Nanoseconds(c.start.next))
}

func parseCursor(text string) (c cursor, err error) {
	var next int64
	_, err = fmt.Sscanf(text, cursorFormat, &c.start.revision, &c.through, &next)
	c.start.next = store.TimeAt(next)
	if err != nil || c.String() != text || c.start.revision < 0 || c.through < 0 {
		return c, apierrors.NewBadRequest(fmt.Sprintf("%.80q is not the continue token of a feed", text))
	}
	return c, nil
}

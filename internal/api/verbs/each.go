package verbs

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
)

// eachOf runs a write for every item, so many at a time that they share commits.
// One that fails does not stop the others; eachOf returns the first error.
func eachOf[T any](ctx context.Context, atOnce int, items []T, write func(context.Context, T) error) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, item := range items {
		if ctx.Err() != nil {
			group.Go(ctx.Err)
			break
		}
		group.Go(func() (err error) {
			defer Contain(&err)
			return write(ctx, item)
		})
	}
	return group.Wait()
}

// Contain is deferred to turn a panic into an error, so that no object can stop the server.
func Contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
}

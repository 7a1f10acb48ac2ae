package controller

import (
	"context"
	"time"

	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/storage/store"
)

// contained returns the error of a call, or its panic as one. The process may be an application that embeds the
// server, so every goroutine of the controller does its work through this.
func contained(call func() error) (err error) {
	defer verbs.Contain(&err)
	return call()
}

// supervise runs a loop until it returns. After a panic it pauses, and starts the loop again.
func (c *Controller) supervise(ctx context.Context, purpose string, loop func(context.Context)) {
	const pause = time.Second
	for {
		err := contained(func() error {
			loop(ctx)
			return nil
		})
		if err == nil {
			return
		}
		c.warn("cannot "+purpose+"; will try again", store.Key{}, err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// warn logs a failure. The logger is the application's; if that panics, there is nowhere left to report it.
func (c *Controller) warn(message string, key store.Key, err error) {
	_ = contained(func() error {
		c.Log.Warn(message, "resource", key.Resource, "namespace", key.Namespace, "name", key.Name, "error", err)
		return nil
	})
}

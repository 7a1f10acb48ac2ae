// Package hangup lets a server's process answer SIGHUP.
package hangup

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// Handle calls reload for each SIGHUP, and returns when ctx ends. The server logs a reload that fails, and goes on.
func Handle(ctx context.Context, reload func() error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	defer signal.Stop(signals)
	for {
		select {
		case <-signals:
			_ = reload()
		case <-ctx.Done():
			return
		}
	}
}

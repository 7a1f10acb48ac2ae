package coracle

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"
)

// connections tells when no connection has a request open. http.Server.Shutdown waits for more than that: it
// leaves an idle HTTP/2 connection to its client for a second, and Go's clients do not close one.
type connections struct {
	mu     sync.Mutex
	active map[net.Conn]bool
	// changed is when the last of them became idle.
	changed time.Time
}

// track is for http.Server.ConnState.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if state == http.StateActive {
		c.active[conn] = true
		return
	}
	delete(c.active, conn)
	c.changed = time.Now()
}

// awaitIdle returns once all connections are idle, or ctx has ended.
func (c *connections) awaitIdle(ctx context.Context) {
	// An HTTP/2 connection counts as idle a moment before it has flushed its last frames.
	const flushed = 5 * time.Millisecond
	idle := func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return len(c.active) == 0 && time.Since(c.changed) > flushed
	}
	ticker := time.NewTicker(time.Millisecond)
	defer ticker.Stop()
	for !idle() && ctx.Err() == nil {
		<-ticker.C
	}
}

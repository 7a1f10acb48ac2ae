// Package coalesce joins the writes to an HTTP/2 connection below its TLS.
//
// Go's server makes a system call for the headers of an answer, another for its body, and one for each 16 KB of a long
// one, and every other stream of the connection waits meanwhile. Here a write only adds to a buffer, and a goroutine
// sends whatever has gathered while it waited for its turn. No timer delays a write.
package coalesce

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// bufferBytes is how much may be unsent before a write waits. A connection has one such buffer filling, and one being sent.
const bufferBytes = 128 << 10

// Listener gives connections that write directly until Start is called for them.
type Listener struct {
	net.Listener
	// StallTimeout is how long a client may take to accept one buffer. Its connection is then closed.
	StallTimeout time.Duration
	// FlushTimeout is how long a closed connection may take to send the rest.
	FlushTimeout time.Duration

	senders sync.WaitGroup
	// buffers has the spare ones, as most connections are idle.
	buffers sync.Pool
}

// Accept implements net.Listener.
func (l *Listener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: inner, listener: l, wake: make(chan struct{}, 1), room: make(chan struct{}, 1), ended: make(chan struct{})}, nil
}

// Wait returns once all connections have ended. They must have been closed.
func (l *Listener) Wait() { l.senders.Wait() }

// Start joins the writes of a connection from now on, if it is of a Listener and speaks HTTP/2.
// HTTP/1 has nothing to gain, and its handlers rely on the deadlines of their writes.
func Start(accepted net.Conn) {
	secure, isTLS := accepted.(*tls.Conn)
	if !isTLS {
		return
	}
	if c, ours := secure.NetConn().(*conn); ours && !c.started.Load() && secure.ConnectionState().NegotiatedProtocol == "h2" {
		c.start()
	}
}

// conn takes one write at a time, as TLS makes them.
type conn struct {
	net.Conn
	listener *Listener
	started  atomic.Bool
	// wake tells the sender of more work, and room a writer that the buffer has been taken. ended is closed after the sender's last write.
	wake, room, ended chan struct{}

	mu      sync.Mutex
	pending *[]byte
	// deadline bounds a write's wait for room.
	deadline time.Time
	// flushBy is set by Close.
	flushBy time.Time
	err     error
}

func (c *conn) start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.flushBy.IsZero() && c.started.CompareAndSwap(false, true) {
		c.listener.senders.Go(c.run)
	}
}

func signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

func (c *conn) Write(data []byte) (int, error) {
	if !c.started.Load() {
		return c.Conn.Write(data)
	}
	for {
		added, deadline, err := c.add(data)
		switch {
		case err != nil:
			return 0, err
		case added:
			signal(c.wake)
			return len(data), nil
		}
		if err := c.awaitRoom(deadline); err != nil {
			return 0, err
		}
	}
}

func (c *conn) add(data []byte) (added bool, deadline time.Time, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.err != nil:
		return false, c.deadline, c.err
	case c.pending == nil:
		spare, has := c.listener.buffers.Get().(*[]byte)
		if !has {
			spare = new([]byte)
		}
		c.pending = spare
	case len(*c.pending) >= bufferBytes:
		return false, c.deadline, nil
	}
	*c.pending = append(*c.pending, data...)
	return true, c.deadline, nil
}

func (c *conn) awaitRoom(deadline time.Time) error {
	var expired <-chan time.Time
	if !deadline.IsZero() {
		expired = time.After(time.Until(deadline))
	}
	select {
	case <-c.room:
	case <-c.ended:
	case <-expired:
		return os.ErrDeadlineExceeded
	}
	return nil
}

// run is the sender. It owns the closing of the inner connection.
func (c *conn) run() {
	defer close(c.ended)
	var err error
	for closed := false; err == nil && !closed; {
		<-c.wake
		runtime.Gosched() // handlers that can run now add their answers first
		var batch *[]byte
		if batch, closed = c.take(); batch != nil {
			err = c.send(*batch)
			*batch = (*batch)[:0]
			c.listener.buffers.Put(batch)
		}
	}
	c.mu.Lock()
	c.pending = nil
	if err != nil {
		c.err = err
	}
	c.mu.Unlock()
	_ = c.Conn.Close() // which tells the reader
}

func (c *conn) take() (batch *[]byte, closed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	batch, c.pending = c.pending, nil
	signal(c.room)
	return batch, !c.flushBy.IsZero()
}

// send does not go on after a timeout, even if a part was taken: that may only have filled the kernel's buffer.
func (c *conn) send(data []byte) error {
	if err := c.renewDeadline(); err != nil {
		return err
	}
	_, err := c.Conn.Write(data)
	return err
}

func (c *conn) renewDeadline() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.flushBy.IsZero() {
		return nil
	}
	return c.Conn.SetWriteDeadline(time.Now().Add(c.listener.StallTimeout))
}

// Close returns at once, and leaves the rest to the sender.
func (c *conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.flushBy.IsZero() {
		return net.ErrClosed
	}
	now := time.Now()
	c.flushBy, c.err = now.Add(c.listener.FlushTimeout), net.ErrClosed
	if !c.started.Load() {
		return c.Conn.Close()
	}
	signal(c.wake)
	signal(c.room)
	// These fail only if the sender has closed the connection already.
	_ = c.SetReadDeadline(now)
	_ = c.Conn.SetWriteDeadline(c.flushBy)
	return nil
}

func (c *conn) SetWriteDeadline(deadline time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.started.Load() {
		return c.Conn.SetWriteDeadline(deadline)
	}
	c.deadline = deadline
	return nil
}

func (c *conn) SetDeadline(deadline time.Time) error {
	return errors.Join(c.SetReadDeadline(deadline), c.SetWriteDeadline(deadline))
}

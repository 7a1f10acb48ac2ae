package sqlite

import (
	"context"
	"errors"
	"sync"

	"github.com/coracle/coracle/internal/storage/store"
)

// mostReaders bounds the read connections. Each has SQLite's default page cache of 2 MB. A larger one would not
// help, as SQLite empties it after every commit of the writer.
const mostReaders = 4

// readers is a pool of read connections, which it opens only when those that it has are all in use.
type readers struct {
	path  string
	codec *store.Codec
	// slots holds a token for each read in progress.
	slots chan struct{}

	mu     sync.Mutex
	idle   []*connection
	closed bool
}

func newReaders(path string, codec *store.Codec) *readers {
	return &readers{path: path, codec: codec, slots: make(chan struct{}, mostReaders)}
}

// snapshot runs read on one state of the database. The context bounds only the wait for a connection.
func (p *readers) snapshot(ctx context.Context, read func(*transaction)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-p.slots }()
	c, err := p.take(ctx)
	if err != nil {
		return err
	}
	tx := c.session(ctx)
	tx.codec = p.codec
	defer p.finish(tx)
	tx.exec(`BEGIN`)
	read(tx)
	return tx.err
}

func (p *readers) take(ctx context.Context) (*connection, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errClosed
	}
	if len(p.idle) == 0 {
		return connect(ctx, p.path, "query_only = 1")
	}
	c := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return c, nil
}

// finish ends a read. It drops a connection that cannot end its transaction, or that may have an interrupt pending.
func (p *readers) finish(read *transaction) {
	c := read.connection
	tx := c.session(read.ctx)
	tx.exec(`ROLLBACK`)
	p.mu.Lock()
	defer p.mu.Unlock()
	if tx.err != nil || read.ctx.Err() != nil || p.closed {
		_ = c.close() // it has written nothing
		return
	}
	p.idle = append(p.idle, c)
}

// close leaves each connection that is in use to be closed when its read ends.
func (p *readers) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	for _, c := range p.idle {
		err = errors.Join(err, c.close())
	}
	p.idle, p.closed = nil, true
	return err
}

// read is readers.snapshot, with its error explained.
func (s *Store) read(ctx context.Context, read func(*transaction)) error {
	return s.explain(s.readers.snapshot(ctx, read))
}

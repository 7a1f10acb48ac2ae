package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/coracle/coracle/internal/testbed"
)

// watchers opens watches of a collection from the current revision, and returns once all are open.
// Each ends when it has had so many events. wait waits for that, and stop cuts them off.
func (c client) watchers(
	ctx context.Context, path string, count, events int, query func(i int) string,
) (wait func() error, stop func(), err error) {
	countEvents := countLines
	if c.accept == protobufType {
		countEvents = countFrames
	}
	revision, err := client{host: c.host, http: c.http}.field(ctx, path+"?limit=1", "metadata.resourceVersion")
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching errgroup.Group
	for i := range count {
		open := make(chan struct{})
		opened := sync.OnceFunc(func() { close(open) })
		watching.Go(func() error {
			defer opened()
			return c.read(ctx, "GET", path+"?watch=1&resourceVersion="+revision+query(i), "", func(stream io.Reader) error {
				opened()
				return countEvents(stream, events)
			})
		})
		<-open
	}
	return watching.Wait, func() {
		cancel()
		_ = watching.Wait() // they have been cancelled
	}, nil
}

func countLines(stream io.Reader, count int) error {
	for buffer := make([]byte, 16<<10); count > 0; {
		size, err := stream.Read(buffer)
		count -= bytes.Count(buffer[:size], []byte{'\n'})
		if err != nil && count > 0 {
			return fmt.Errorf("a watch lacks %d events: %w", count, err)
		}
	}
	return nil
}

// countFrames reads events in protobuf, each of which follows its length. It refuses any but ADDED.
func countFrames(stream io.Reader, count int) error {
	const lengthSize, added = 4, "\n\x05ADDED"
	for frames := bufio.NewReaderSize(stream, 16<<10); count > 0; count-- {
		head, err := frames.Peek(lengthSize + len(added))
		if err == nil && string(head[lengthSize:]) != added {
			err = fmt.Errorf("an event begins with %q", head)
		}
		if err == nil {
			_, err = frames.Discard(lengthSize + int(binary.BigEndian.Uint32(head)))
		}
		if err != nil {
			return fmt.Errorf("a watch lacks %d events: %w", count, err)
		}
	}
	return nil
}

// delivery is some writes, and the watches that wait for them.
type delivery struct {
	name string
	path string
	// Each watcher has a query, and expects so many events.
	watchers, events int
	query            func(i int) string
	clients, writes  int
	write            func(ctx context.Context, i int) error
}

func noQuery(int) string { return "" }

// deliver times the writes, until every watcher has its events.
func (m *meter) deliver(watcher client, d delivery) {
	if m.err != nil {
		return
	}
	wait, stop, err := watcher.watchers(m.ctx, d.path, d.watchers, d.events, d.query)
	if err != nil {
		m.err = err
		return
	}
	defer stop()
	m.add(m.once(d.name, func() error {
		if _, err := timed(m.ctx, d.clients, d.writes, d.write); err != nil {
			return err
		}
		return wait()
	}))
}

// fanOut times one client's forced applies to an object that another manager has made.
func fanOut(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	const watchers, applies = 200, 1000
	return s.withWidgets(ctx, start, dir, func(m *meter, _ *testbed.Server, c client) {
		m.deliver(c, delivery{
			name: fmt.Sprintf("%d such applies to each of %d watchers", applies, watchers),
			path: widgetsPath, watchers: watchers, events: applies, query: noQuery,
			clients: 1, writes: applies, write: func(ctx context.Context, i int) error { return c.apply(ctx, "first", 10+i) },
		})
	})
}

// growthInWatchers times writes with no watcher, and with many that each wait for another name.
func growthInWatchers(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	const watchers = 5000
	return s.withWidgets(ctx, start, dir, func(m *meter, server *testbed.Server, c client) {
		m.add(m.throughput("Create, with no watcher", s.clients, s.objects, c.create))
		wait, stop, err := c.watchers(ctx, widgetsPath, watchers, 1, func(i int) string { return fmt.Sprint("&fieldSelector=metadata.name%3Dw", s.objects+2*i) })
		if err != nil {
			m.err = err
			return
		}
		defer stop()
		m.add(m.memory(fmt.Sprintf("Memory with %d watchers, each on a name", watchers), server),
			m.throughput("Create with them, where each gets one event", s.clients, 2*watchers, func(ctx context.Context, i int) error { return c.create(ctx, s.objects+i) }))
		m.once("", wait)
	})
}

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/coracle/coracle/internal/testbed"
)

// watchers opens watches from the current revision, and returns once all are open.
// Each ends when it has had so many events. wait waits for that, and stop cuts them off.
func (c client) watchers(ctx context.Context, count, events int, query func(i int) string) (wait func() error, stop func(), err error) {
	revision, err := c.field(ctx, widgetsPath+"?limit=1", "metadata.resourceVersion")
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
			return c.read(ctx, "GET", widgetsPath+"?watch=1&resourceVersion="+revision+query(i), "", func(stream io.Reader) error {
				opened()
				return countLines(stream, events)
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

func (c client) update(ctx context.Context, i int) error {
	return c.do(ctx, "PATCH", widgetsPath+"/first", fmt.Sprintf(`{"spec":{"max":%d}}`, 10+i))
}

// fanOut times one client's updates, until every watcher has them all.
func fanOut(ctx context.Context, _ settings, start contender, dir string) ([]figure, error) {
	const watchers, updates = 200, 1000
	return withWidgets(ctx, start, dir, func(m *meter, _ *testbed.Server, c client) {
		wait, stop, err := c.watchers(ctx, watchers, updates, func(int) string { return "" })
		m.err = err
		if err != nil {
			return
		}
		defer stop()
		m.add(m.once(fmt.Sprintf("%d updates to each of %d watchers", updates, watchers), func() error {
			if _, err := timed(ctx, 1, updates, c.update); err != nil {
				return err
			}
			return wait()
		}))
	})
}

// growthInWatchers times writes with no watcher, and with many that each wait for another name.
func growthInWatchers(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	const watchers = 5000
	return withWidgets(ctx, start, dir, func(m *meter, server *testbed.Server, c client) {
		m.add(m.throughput("Create, with no watcher", s.clients, s.objects, c.create))
		wait, stop, err := c.watchers(ctx, watchers, 1, func(i int) string { return fmt.Sprint("&fieldSelector=metadata.name%3Dw", s.objects+2*i) })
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

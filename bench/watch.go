package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/testbed"
)

// watchers opens watches of a collection from the current revision, and returns once all are open.
// Each ends when it has had so many events. wait waits for that, and stop cuts them off.
func (c client) watchers(
	ctx context.Context, path string, count, events int, query func(i int) string,
) (wait func() error, stop func(), err error) {
	skip := skipLine
	if c.accept == protobufType {
		skip = skipFrame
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
			w := &watcher{client: c, path: path + "?watch=1" + query(i), revision: revision, lacking: events, skip: skip}
			return w.run(ctx, opened)
		})
		<-open
	}
	return watching.Wait, func() {
		cancel()
		_ = watching.Wait() // they have been cancelled
	}, nil
}

// watcher counts events, and parses only the last before its watch ends.
type watcher struct {
	client         client
	path, revision string
	lacking        int
	// skip reads an event. The result lasts until the next read.
	skip func(stream *bufio.Reader) (event []byte, err error)
}

// run resumes a watch that the server ends, as an informer does. kube-apiserver ends one whose buffer has filled.
func (w *watcher) run(ctx context.Context, opened func()) error {
	for w.lacking > 0 {
		var last []byte
		err := w.client.read(ctx, "GET", w.path+"&resourceVersion="+w.revision, "", func(answer io.Reader) error {
			opened()
			for stream := bufio.NewReaderSize(answer, 32<<10); w.lacking > 0; w.lacking-- {
				event, err := w.skip(stream)
				if err != nil {
					return err
				}
				last = append(last[:0], event...)
			}
			return nil
		})
		if errors.Is(err, io.EOF) && last != nil {
			w.revision, err = revisionOf(last)
		}
		if err != nil {
			return fmt.Errorf("a watch lacks %d events: %w", w.lacking, err)
		}
	}
	return nil
}

func skipLine(stream *bufio.Reader) ([]byte, error) {
	line, err := stream.ReadSlice('\n')
	if err == nil && bytes.HasPrefix(line, []byte(`{"type":"ERROR"`)) {
		err = fmt.Errorf("the server sent %s", line)
	}
	return line, err
}

// skipFrame reads an event in protobuf, which follows its length. It refuses any but ADDED.
func skipFrame(stream *bufio.Reader) ([]byte, error) {
	const lengthSize, added = 4, "\n\x05ADDED"
	head, err := stream.Peek(lengthSize)
	if err != nil {
		return nil, err
	}
	frame, err := stream.Peek(lengthSize + int(binary.BigEndian.Uint32(head)))
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(frame[lengthSize:], []byte(added)) {
		return nil, fmt.Errorf("the server sent %q", frame)
	}
	_, err = stream.Discard(len(frame))
	return frame[lengthSize:], err
}

// revisionOf reads an event in JSON, or a Pod's in protobuf.
func revisionOf(event []byte) (string, error) {
	if event[0] == '{' {
		return gjson.GetBytes(event, "object.metadata.resourceVersion").Str, nil
	}
	var decoded metav1.WatchEvent
	if err := decoded.Unmarshal(event); err != nil {
		return "", err
	}
	var pod corev1.Pod
	_, err := kind.UnmarshalProtobuf(decoded.Object.Raw, &pod)
	return pod.ResourceVersion, err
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
func (m *meter) deliver(reader client, d delivery) {
	if m.err != nil {
		return
	}
	wait, stop, err := reader.watchers(m.ctx, d.path, d.watchers, d.events, d.query)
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

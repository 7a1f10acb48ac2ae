package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/coracle/coracle/internal/testbed"
)

// growthInObjects measures a kind that fits in the cache, and one that does not.
func growthInObjects(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	return s.withWidgets(ctx, start, dir, func(m *meter, server *testbed.Server, c client) {
		made := 0
		for _, count := range []int{5 * s.objects, 50 * s.objects} {
			with := fmt.Sprintf("With %d objects: ", count)
			m.add(m.throughput(with+"creating them", s.clients, count-made, func(ctx context.Context, i int) error { return c.create(ctx, made+i) }),
				m.restart(with+"restart, and get one", server, start, func(again client) error {
					c = again
					return c.do(ctx, "GET", widgetsPath+"/first", "")
				}),
				m.memory(with+"memory after that", server))
			made = count
			next := ""
			m.add(m.latency(with+"a page of 500", 100, func(ctx context.Context, _ int) (err error) {
				next, err = c.field(ctx, widgetsPath+"?limit=500&continue="+url.QueryEscape(next), "metadata.continue")
				return err
			}))
			metadata := c
			metadata.accept = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
			m.add(listsAtOnce(m, server, c, with+"20 full lists at once")...)
			m.add(m.latency(with+"one list of their metadata, in protobuf", 3, metadata.getter(widgetsPath)))
			m.add(listsAtOnce(m, server, metadata, with+"20 of those at once")...)
		}
	})
}

// listsAtOnce asks for twenty full lists. It returns how much the server's memory
// rises at its highest, and the share of the lists that are answered with 504.
func listsAtOnce(m *meter, server *testbed.Server, c client, name string) []figure {
	const lists = 20
	var late atomic.Int64
	list := func(ctx context.Context, _ int) error {
		err := c.do(ctx, "GET", widgetsPath, "")
		if errors.Is(err, errTimedOut) {
			late.Add(1)
			return nil
		}
		return err
	}
	before := m.memory("", server)
	rise := figure{name: name + ", further memory", unit: before.unit}
	listing, done := errgroup.WithContext(m.ctx)
	listing.Go(func() error {
		_, err := timed(m.ctx, lists, lists, list)
		return err
	})
	var sampling errgroup.Group
	sampling.Go(func() error {
		for ; done.Err() == nil; time.Sleep(100 * time.Millisecond) {
			rise.value = max(rise.value, m.memory("", server).value-before.value)
		}
		return nil
	})
	err := listing.Wait()
	_ = sampling.Wait()
	if m.err == nil {
		m.err = err
	}
	return []figure{rise, {name: name + ", timed out", value: 100 * float64(late.Load()) / lists, unit: "%"}}
}

// steadyUpdates changes a thousand objects as fast as it can, with the default windows.
func steadyUpdates(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	const objects, samples = 1000, 5
	return s.withWidgets(ctx, start, dir, func(m *meter, server *testbed.Server, c client) {
		began, rounds := time.Now(), 0
		for sample := 1; sample <= samples; sample++ {
			due := s.steady * time.Duration(sample) / samples
			for ; time.Since(began) < due && m.err == nil; rounds++ {
				m.calls(s.clients, objects, func(ctx context.Context, i int) error { return c.apply(ctx, fmt.Sprint("w", i), rounds) })
			}
			after := fmt.Sprintf("After %v and %d updates: ", due, rounds*objects)
			size := figure{name: after + "the database's files", unit: " MB"}
			files, _ := filepath.Glob(filepath.Join(filepath.Dir(server.Kubeconfig), "coracle.db*"))
			for _, file := range files {
				if info, err := os.Stat(file); err == nil {
					size.value += float64(info.Size()) / 1e6
				}
			}
			m.add(m.memory(after+"memory", server), size)
		}
	})
}

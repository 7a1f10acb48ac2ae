package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/testbed"
)

// reachOnSQLite measures a store that is many times larger than the cache.
func reachOnSQLite(ctx context.Context, s settings, dir string) (ours, _ []figure, err error) {
	ours, err = reach(ctx, s, s.coracle(), s.coracle(), dir, s.reach)
	return ours, nil, err
}

func reachOnPostgres(ctx context.Context, s settings, dir string) (ours, _ []figure, err error) {
	database, err := testbed.StartPostgres(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer func() { err = errors.Join(err, database.Close()) }()
	var servers [2]contender
	for i := range servers {
		address, err := database.NewDatabase(ctx)
		if err != nil {
			return nil, nil, err
		}
		servers[i] = s.coracle("--store", address)
	}
	ours, err = reach(ctx, s, servers[0], servers[1], dir, s.reach/4)
	return ours, nil, err
}

// reach compares what requests cost among s.objects, which are cached, with what they cost among total.
func reach(ctx context.Context, s settings, empty, start contender, dir string, total int) ([]figure, error) {
	var starts [][]figure
	for range s.starts {
		err := withServer(ctx, empty, dir, func(_ *testbed.Server, _ client, began time.Time) error {
			starts = append(starts, []figure{duration("An empty server's start", time.Since(began))})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return s.withWidgets(ctx, start, dir, func(m *meter, server *testbed.Server, c client) {
		m.calls(s.clients, s.objects, c.create)
		small := requestCosts(m, c, s.objects)
		// The label query goes on finding as many objects as before.
		m.add(m.throughput(fmt.Sprintf("Creating %d objects", total), s.clients, total-s.objects, func(ctx context.Context, i int) error {
			return c.do(ctx, "POST", widgetsPath, widget(fmt.Sprint("w", s.objects+i)))
		}), m.peakMemory("Peak memory while creating them", server))

		var restarts [][]figure
		for range s.starts {
			restarts = append(restarts, []figure{m.restart("Restart, and get one", server, start, func(again client) error {
				c = again
				return c.do(ctx, "GET", widgetsPath+"/first", "")
			})})
		}
		emptyStart, restart := medians(starts)[0], medians(restarts)[0]
		m.add(emptyStart, restart, times("The restart over the empty start", restart, emptyStart))
		for i, large := range requestCosts(m, c, total) {
			m.add(small[i], large, times("The second over the first", large, small[i]))
		}
		m.add(pagedListUnderWrites(m, c, total), m.peakMemory("Peak memory since the restart", server))
	})
}

// requestCosts returns the median times of a get, a page, a query by label and a create, among count objects.
func requestCosts(m *meter, c client, count int) []figure {
	among := fmt.Sprintf(" among %d", count)
	get := func(ctx context.Context, _ int) error {
		return c.do(ctx, "GET", fmt.Sprint(widgetsPath, "/w", rand.IntN(count)), "")
	}
	m.calls(1, 2000, get) // time for the cache to load whatever it is going to
	var pages []time.Duration
	for len(pages) < 100 && m.err == nil {
		var walk []time.Duration
		_, walk, m.err = c.pages(m.ctx)
		pages = append(pages, walk...)
	}
	page := figure{name: "A page of 500" + among}
	if m.err == nil {
		slices.Sort(pages)
		page = duration(page.name, pages[len(pages)/2])
	}
	return []figure{
		m.latency("A get"+among, 2000, get), page,
		m.latency("100 objects by label"+among, 200, c.getter(widgetsPath+"?labelSelector=app%3Drare")),
		m.latency("A create"+among, 500, func(ctx context.Context, i int) error {
			return c.do(ctx, "POST", widgetsPath, widget(fmt.Sprint("w", rand.IntN(count), "-", count, "-", i)))
		}),
	}
}

// pages lists all Widgets, 500 at a time, and returns how many there were, and how long each page took.
func (c client) pages(ctx context.Context) (objects int, each []time.Duration, err error) {
	var body bytes.Buffer
	for token, more := "", true; more; more = token != "" {
		body.Reset()
		began := time.Now()
		err := c.read(ctx, "GET", widgetsPath+"?limit=500&continue="+url.QueryEscape(token), "", func(answer io.Reader) error {
			_, err := body.ReadFrom(answer)
			return err
		})
		if err != nil {
			return 0, nil, err
		}
		each = append(each, time.Since(began))
		objects += bytes.Count(body.Bytes(), []byte(`"kind":"Widget"`))
		_, rest, _ := bytes.Cut(body.Bytes(), []byte(`"continue":"`))
		found, _, _ := bytes.Cut(rest, []byte(`"`))
		token = string(found)
	}
	return objects, each, nil
}

// pagedListUnderWrites lists all objects while four clients change random ones.
func pagedListUnderWrites(m *meter, c client, count int) figure {
	const writers = 4
	listing, done := context.WithCancel(m.ctx)
	var writing errgroup.Group
	for range writers {
		writing.Go(func() error {
			for value := 10; listing.Err() == nil; value++ {
				if err := c.do(m.ctx, "PATCH", fmt.Sprint(widgetsPath, "/w", rand.IntN(count)), fmt.Sprintf(`{"spec":{"max":%d}}`, value)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return m.once(fmt.Sprintf("All pages, while %d clients update", writers), func() error {
		listed, _, err := c.pages(m.ctx)
		done()
		if err == nil && listed < count {
			err = fmt.Errorf("the pages had %d objects of %d", listed, count)
		}
		return errors.Join(err, writing.Wait())
	})
}

// reachOfANamespace deletes a large namespace, and undoes that.
func reachOfANamespace(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	const namespace = "/api/v1/namespaces/large"
	count, path := s.reach/10, strings.Replace(widgetsPath, "/default/", "/large/", 1)
	return s.withWidgets(ctx, start, dir, func(m *meter, server *testbed.Server, c client) {
		m.once("", func() error { return c.do(ctx, "POST", "/api/v1/namespaces", `{"metadata":{"name":"large"}}`) })
		m.calls(s.clients, count, func(ctx context.Context, i int) error { return c.do(ctx, "POST", path, widget(fmt.Sprint("w", i))) })
		m.add(m.once(fmt.Sprintf("Delete a namespace of %d objects", count), func() error {
			return errors.Join(c.do(ctx, "DELETE", namespace, ""), c.untilGone(ctx, namespace))
		}), m.peakMemory("Peak memory by then", server))
		m.add(m.once("Undo that", func() error {
			past, err := history.New(server.Config)
			if err != nil {
				return err
			}
			plan, err := past.Plan(ctx, history.Ref{Resource: "namespaces", Name: "large"}, history.PlanOptions{})
			if err != nil {
				return err
			}
			steps, err := past.Undo(ctx, plan, nil)
			if err == nil && len(steps) != count+1 {
				err = fmt.Errorf("the undo took %d steps, not %d", len(steps), count+1)
			}
			return err
		}), m.peakMemory("Peak memory by then", server))
	})
}

// peakMemory adds up the most that each of a server's processes has had resident since its start. It needs Linux.
func (m *meter) peakMemory(name string, server *testbed.Server) figure {
	peak := figure{name: name, unit: " MB"}
	if m.err != nil {
		return peak
	}
	for _, process := range server.Processes {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid))
		found := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
		if found == nil {
			m.err = errors.Join(errors.New("cannot read the server's peak memory"), err)
			return peak
		}
		kibibytes, _ := strconv.ParseFloat(string(found[1]), 64)
		peak.value += kibibytes * 1024 / 1e6
	}
	return peak
}

package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/coracle/coracle/internal/testbed"
)

// meter gathers figures. After its first error it measures nothing.
type meter struct {
	ctx context.Context
	// servers are the processes whose processor time goes with each figure.
	servers []*testbed.Process
	// profiles, if set, is the folder for their profiles.
	profiles string
	figures  []figure
	err      error
}

func (s settings) meter(ctx context.Context, servers ...*testbed.Process) *meter {
	return &meter{ctx: ctx, servers: servers, profiles: s.profiles}
}

func (m *meter) add(figures ...figure) { m.figures = append(m.figures, figures...) }

// calls makes count calls from some clients, and returns how long all took, and the times of each in order.
func (m *meter) calls(clients, count int, call func(ctx context.Context, i int) error) (total time.Duration, each []time.Duration) {
	each = make([]time.Duration, count)
	if m.err == nil {
		total, m.err = timed(m.ctx, clients, count, func(ctx context.Context, i int) error {
			began := time.Now()
			defer func() { each[i] = time.Since(began) }()
			return call(ctx, i)
		})
	}
	slices.Sort(each)
	return total, each
}

// charged does a job, and returns the processor time that the servers took meanwhile.
func (m *meter) charged(name string, job func()) time.Duration {
	if m.profiles != "" && name != "" && m.err == nil {
		stop, err := startProfile(m.ctx, m.profiles, name, m.servers)
		if err != nil {
			m.err = err
			return 0
		}
		defer func() { m.err = errors.Join(m.err, stop()) }()
	}
	before := processorTime(m.servers)
	job()
	return processorTime(m.servers) - before
}

func (m *meter) throughput(name string, clients, count int, call func(ctx context.Context, i int) error) (f figure) {
	used := m.charged(name, func() {
		total, each := m.calls(clients, count, call)
		f = rate(name, count, total)
		f.slowest = each[count*99/100]
	})
	f.processor = used / time.Duration(count)
	return f
}

// latency is the median time of one client's calls.
func (m *meter) latency(name string, count int, call func(ctx context.Context, i int) error) (f figure) {
	used := m.charged(name, func() {
		_, each := m.calls(1, count, call)
		f = duration(name, each[count/2])
		if count >= 100 {
			f.slowest = each[count*99/100]
		}
	})
	f.processor = used / time.Duration(count)
	return f
}

func (m *meter) once(name string, do func() error) figure {
	return m.latency(name, 1, func(context.Context, int) error { return do() })
}

func (m *meter) memory(name string, server *testbed.Server) (f figure) {
	if m.err == nil {
		f, m.err = memory(m.ctx, name, server)
	}
	return f
}

package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/coracle/coracle/internal/testbed"
	"github.com/coracle/coracle/trace"
)

// variant is one way to run a server, among those whose writes are compared.
type variant struct {
	name  string
	start contender
	// prepare, if set, runs before the writes. It returns what is to run after them.
	prepare func(ctx context.Context, server *testbed.Server) (finish func(), err error)
}

// compareWrites measures the creates of each variant in turn, and gives each as a share of the first.
func compareWrites(ctx context.Context, s settings, dir string, variants []variant) ([]figure, error) {
	var runs [][]figure
	for range s.starts {
		var run []figure
		for _, v := range variants {
			figures, err := s.withWidgets(ctx, v.start, dir, func(m *meter, server *testbed.Server, c client) {
				if v.prepare != nil {
					var finish func()
					if finish, m.err = v.prepare(ctx, server); m.err != nil {
						return
					}
					defer finish()
				}
				creates := m.throughput("Creates "+v.name, s.clients, 3*s.objects, c.create)
				m.add(creates, duration("Processor time for each "+v.name, creates.processor))
			})
			if err != nil {
				return nil, err
			}
			run = append(run, figures...)
		}
		runs = append(runs, run)
	}
	middle := medians(runs)
	figures := slices.Clone(middle)
	const perVariant = 2
	for i := perVariant; i < len(middle); i++ {
		figures = append(figures, times(middle[i].name+", over the first", middle[i], middle[i%perVariant]))
	}
	return figures, nil
}

// auditCost compares creates with and without an audit log at the level Metadata.
func auditCost(ctx context.Context, s settings, _ contender, dir string) ([]figure, error) {
	log, policy := filepath.Join(dir, "audit.log"), filepath.Join(dir, "policy.yaml")
	const everyStage = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]\n"
	if err := os.WriteFile(policy, []byte(everyStage), 0o600); err != nil {
		return nil, err
	}
	logged := func(flags ...string) contender {
		return s.coracle(append(flags, "--audit-log-path", log, "--audit-log-maxbackup", "1")...)
	}
	return compareWrites(ctx, s, dir, []variant{
		{name: "with no audit log", start: s.coracle()},
		{name: "with the default log", start: logged()},
		{name: "with a log of every stage", start: logged("--audit-policy-file", policy)},
		{name: "with that log in batches", start: logged("--audit-policy-file", policy, "--audit-log-mode", "batch")},
	})
}

// traceCost compares creates on a server that was never traced, on one whose reader has left, and on one with a reader.
func traceCost(ctx context.Context, s settings, _ contender, dir string) ([]figure, error) {
	read := func(ctx context.Context, server *testbed.Server) (func(), error) {
		ctx, cancel := context.WithCancel(ctx)
		stream, err := trace.Follow(ctx, server.Config, trace.Filter{})
		if err != nil {
			cancel()
			return nil, err
		}
		var reading sync.WaitGroup
		reading.Go(func() {
			defer func() { _ = stream.Close() }()
			for ended := error(nil); ended == nil; {
				_, ended = stream.Next()
			}
		})
		return func() {
			cancel()
			reading.Wait()
		}, nil
	}
	leave := func(ctx context.Context, server *testbed.Server) (func(), error) {
		finish, err := read(ctx, server)
		if err == nil {
			finish()
		}
		return func() {}, err
	}
	variants := []variant{
		{name: "with no reader", start: s.coracle()},
		{name: "after a reader has left", start: s.coracle(), prepare: leave},
		{name: "with a reader", start: s.coracle(), prepare: read},
	}
	if s.released != "" {
		variants = slices.Insert(variants, 0, variant{name: "on the earlier build", start: s.rival()})
	}
	return compareWrites(ctx, s, dir, variants)
}

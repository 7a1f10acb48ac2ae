package main

import (
	"context"
	"fmt"
	"time"

	"github.com/coracle/coracle/history"
	"github.com/coracle/coracle/internal/testbed"
)

// churn changes a thousand objects in turn, going on from an earlier count of changes.
func (c client) churn(from int) func(context.Context, int) error {
	const objects = 1000
	return func(ctx context.Context, i int) error {
		return c.apply(ctx, fmt.Sprint("w", (from+i)%objects), (from+i)/objects)
	}
}

// historyCost compares updates with and without history. The watch window is short, so that the two differ in what they keep.
func historyCost(ctx context.Context, s settings, _ contender, dir string) ([]figure, error) {
	var runs [][]figure
	for range 3 {
		var pair []figure
		for _, kept := range []string{"24h", "0"} {
			figures, err := s.withWidgets(ctx, s.coracle("--history", kept, "--watch-window", "1s"), dir, func(m *meter, _ *testbed.Server, c client) {
				m.add(m.throughput("Updates with --history "+kept, s.clients, 2*s.objects, c.churn(0)))
			})
			if err != nil {
				return nil, err
			}
			pair = append(pair, figures...)
		}
		runs = append(runs, pair)
	}
	middle := medians(runs)
	return append(middle, times("With history, as a share of without", middle[0], middle[1])), nil
}

// historyRead reads an object's 20 revisions, which lie evenly among all the others.
func historyRead(ctx context.Context, s settings, _ contender, dir string) ([]figure, error) {
	const revisions = 20
	return s.withWidgets(ctx, s.coracle("--history-size", "10Gi"), dir, func(m *meter, _ *testbed.Server, c client) {
		made := 0
		for _, total := range []int{s.objects, 100 * s.objects} {
			name, stretch := fmt.Sprint("among", total), (total-made)/revisions
			for i := range revisions {
				m.calls(s.clients, stretch, c.churn(made))
				m.once("", func() error { return c.apply(ctx, name, i) })
				made += stretch
			}
			m.add(m.latency(fmt.Sprintf("One object's history among %d revisions", total), 200,
				c.getter("/coracle/v1/namespaces/default/widgets.bench.coracle.dev/"+name+"/history")))
		}
		m.add(times("The second, over the first", m.figures[1], m.figures[0]))
	})
}

func undoOfACRD(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	return s.withWidgets(ctx, start, dir, func(m *meter, server *testbed.Server, c client) {
		m.calls(s.clients, s.objects, c.create)
		m.once("", func() error { return c.deleteCRD(ctx) })
		var longest time.Duration
		m.add(m.once(fmt.Sprintf("Undo the deletion of a CRD with %d objects", s.objects), func() error {
			past, err := history.New(server.Config)
			if err != nil {
				return err
			}
			plan, err := past.Plan(ctx, history.Ref{Resource: "customresourcedefinitions.apiextensions.k8s.io", Name: "widgets.bench.coracle.dev"}, history.PlanOptions{})
			if err != nil {
				return err
			}
			last := time.Now()
			steps, err := past.Undo(ctx, plan, func(history.Step) { longest, last = max(longest, time.Since(last)), time.Now() })
			if wanted := s.objects + 2; err == nil && len(steps) != wanted {
				err = fmt.Errorf("the undo took %d steps, not %d", len(steps), wanted)
			}
			return err
		}))
		m.add(duration("The longest wait between two reports of its progress", longest))
	})
}

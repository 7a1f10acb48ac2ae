package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/coracle/coracle/internal/testbed"
	"github.com/coracle/coracle/internal/testbed/standin"
)

const (
	deploymentsPath = "/apis/apps/v1/namespaces/default/deployments"
	// Ten Pods to a Node, in Deployments of a hundred.
	podsPerNode, podsPerDeployment = 10, 100
)

// cluster is one way to get Pods that become ready.
type cluster struct {
	start contender
	// bare means that the cluster has no Nodes at first, and needs the stand-in kubelet.
	bare bool
}

// onClusters runs a measurement on the simulation, and then on kube-apiserver with the real controllers.
func onClusters(measure func(context.Context, settings, cluster, string) ([]figure, error)) comparison {
	return func(ctx context.Context, s settings, dir string) (ours, theirs []figure, err error) {
		ours, err = measure(ctx, s, cluster{start: s.coracle("--simulate")}, dir)
		if err == nil {
			theirs, err = measure(ctx, s, cluster{start: s.controlPlane, bare: true}, dir)
		}
		return ours, theirs, err
	}
}

// controlPlane starts kube-apiserver with the scheduler, and with those controllers whose work Coracle does.
// It is spared what a real cluster also pays for: heartbeats, the taint of a new Node, and Pods' tokens.
func (s settings) controlPlane(ctx context.Context, dir string) (*testbed.Server, error) {
	reference := testbed.Reference{Binaries: s.reference, Flags: []string{"--disable-admission-plugins", "TaintNodesByCondition"}}
	server, err := reference.Start(ctx, dir)
	if err != nil {
		return nil, err
	}
	err = testbed.ControlPlane{
		Binaries:    s.reference,
		Controllers: slices.Concat(testbed.WorkloadControllers(), testbed.BuiltInControllers()),
		Scheduler:   true,
		Flags:       []string{"--concurrent-deployment-syncs", "50", "--concurrent-replicaset-syncs", "50"},
	}.Join(server, dir)
	if err != nil {
		server.Kill()
		return nil, err
	}
	return server, nil
}

// with starts the cluster and any stand-in kubelet, and ends them after use.
func (k cluster) with(
	ctx context.Context, dir string, use func(ctx context.Context, server *testbed.Server, c client, began time.Time) error,
) error {
	return withServer(ctx, k.start, dir, func(server *testbed.Server, c client, began time.Time) error {
		ctx, stop := context.WithTimeout(ctx, time.Hour)
		defer stop()
		group, ctx := errgroup.WithContext(ctx)
		if k.bare {
			group.Go(func() error { return standin.Kubelet(ctx, server.Config) })
		}
		group.Go(func() error {
			defer stop()
			return use(ctx, server, c, began)
		})
		return group.Wait()
	})
}

func (c client) createNode(ctx context.Context, i int) error {
	const resources = `{"cpu":"32","memory":"128Gi","pods":"110"}`
	return c.do(ctx, "POST", "/api/v1/nodes", fmt.Sprintf(`{"apiVersion":"v1","kind":"Node",
		"metadata":{"name":"worker-%d","labels":{"kubernetes.io/hostname":"worker-%[1]d"}},
		"status":{"capacity":%s,"allocatable":%[2]s,"conditions":[{"type":"Ready","status":"True"}]}}`, i, resources))
}

func (c client) createDeployment(ctx context.Context, i, replicas int) error {
	return c.do(ctx, "POST", deploymentsPath, fmt.Sprintf(`{"apiVersion":"apps/v1","kind":"Deployment",
		"metadata":{"name":"web-%d"},"spec":{"replicas":%d,"selector":{"matchLabels":{"app":"web-%[1]d"}},
		"template":{"metadata":{"labels":{"app":"web-%[1]d"}},"spec":{"containers":[{"name":"web","image":"web:1",
		"resources":{"requests":{"cpu":"100m","memory":"64Mi"}}}]}}}}`, i, replicas))
}

// untilAvailable watches until so many Deployments have all their replicas available.
// A busy server can end a watch, and the next then starts with the current state.
func (c client) untilAvailable(ctx context.Context, count int) error {
	available := map[string]bool{}
	follow := func(stream io.Reader) error {
		for lines := bufio.NewReader(stream); len(available) < count; {
			event, err := lines.ReadBytes('\n')
			if err != nil {
				return err
			}
			fields := gjson.GetManyBytes(event, "object.metadata.name", "object.spec.replicas", "object.status.availableReplicas")
			if fields[2].Exists() && fields[1].Int() == fields[2].Int() {
				available[fields[0].String()] = true
			}
		}
		return nil
	}
	for len(available) < count {
		err := c.read(ctx, "GET", deploymentsPath+"?watch=1&resourceVersion=0", "", follow)
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("only %d of %d Deployments became available: %w", len(available), count, err)
		}
	}
	return nil
}

// firstDeployment times the way from no process to three available replicas on three Nodes.
func firstDeployment(ctx context.Context, s settings, k cluster, dir string) ([]figure, error) {
	const nodes, replicas = 3, 3
	var runs [][]figure
	run := func(ctx context.Context, _ *testbed.Server, c client, began time.Time) error {
		if k.bare {
			if _, err := timed(ctx, nodes, nodes, c.createNode); err != nil {
				return err
			}
		}
		if err := c.createDeployment(ctx, 0, replicas); err != nil {
			return err
		}
		err := c.untilAvailable(ctx, 1)
		runs = append(runs, []figure{duration("Start to a ready Deployment", time.Since(began))})
		return err
	}
	for range s.starts {
		if err := k.with(ctx, dir, run); err != nil {
			return nil, err
		}
	}
	return medians(runs), nil
}

// largeCluster times the creation of many Nodes and Deployments on a running cluster, until all Pods are ready.
//
// The stand-in kubelet runs in this process, so its memory is not kube-apiserver's. All the processor time of this
// process is taken off kube-apiserver's time, which is the most by which the kubelet can have held the servers up.
func largeCluster(ctx context.Context, s settings, k cluster, dir string) (figures []figure, err error) {
	deployments := s.nodes * podsPerNode / podsPerDeployment
	if deployments < 1 {
		return nil, errors.New("-nodes must be at least 10")
	}
	err = k.with(ctx, dir, func(ctx context.Context, server *testbed.Server, c client, _ time.Time) error {
		m := &meter{ctx: ctx}
		// A Deployment with no replicas gets a status once the controllers have started, and that is not timed.
		m.once("", func() error { return c.untilControllersRun(ctx) })
		before := m.ownProcessorTime()
		name := fmt.Sprintf("%d Nodes and %d ready Pods", s.nodes, deployments*podsPerDeployment)
		took := m.once(name, func() error { return c.fill(ctx, s, deployments) })
		if k.bare {
			took.value -= duration("", m.ownProcessorTime()-before).value
		}
		figures = []figure{took, m.peakMemory("Peak memory by then", server)}
		return m.err
	})
	return figures, err
}

func (c client) untilControllersRun(ctx context.Context) error {
	const idle = -1
	if err := c.createDeployment(ctx, idle, 0); err != nil {
		return err
	}
	for {
		observed, err := c.field(ctx, fmt.Sprint(deploymentsPath, "/web-", idle), "status.observedGeneration")
		if err != nil || observed != "" {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (c client) fill(ctx context.Context, s settings, deployments int) error {
	if _, err := timed(ctx, s.clients, s.nodes, c.createNode); err != nil {
		return err
	}
	_, err := timed(ctx, s.clients, deployments, func(ctx context.Context, i int) error {
		return c.createDeployment(ctx, i, podsPerDeployment)
	})
	if err != nil {
		return err
	}
	return c.untilAvailable(ctx, deployments)
}

func (m *meter) ownProcessorTime() time.Duration {
	var usage syscall.Rusage
	m.err = errors.Join(m.err, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

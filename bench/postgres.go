package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/coracle/coracle/internal/testbed"
)

// onPostgres compares one replica and three with kube-apiserver on etcd, all with fsync on. That
// is one server throughout, so its watch is on the server that took the write.
func onPostgres(ctx context.Context, s settings, dir string) (ours, theirs []figure, err error) {
	one, err := measureReplicas(ctx, s, dir, 1)
	if err != nil {
		return nil, nil, err
	}
	three, err := measureReplicas(ctx, s, dir, 3)
	if err != nil {
		return nil, nil, err
	}
	figures := func(one, three replicaFigures) []figure {
		one.creates.name = fmt.Sprintf("Create on PostgreSQL, one replica, %d clients", s.clients)
		three.creates.name = "The same over three replicas"
		return []figure{one.creates, three.creates, duration("A write on one replica to a watch on another, p99", three.delivery)}
	}
	if s.alone {
		return figures(one, three), nil, nil
	}
	s.profiles = ""
	var reference replicaFigures
	err = withServer(ctx, testbed.Reference{Binaries: s.reference}.Start, dir, func(server *testbed.Server, c client, _ time.Time) (err error) {
		reference, err = measureServers(ctx, s, []client{c}, server.Processes)
		return err
	})
	return figures(one, three), figures(reference, reference), err
}

type replicaFigures struct {
	creates  figure
	delivery time.Duration
}

func measureReplicas(ctx context.Context, s settings, dir string, count int) (times replicaFigures, err error) {
	database, err := testbed.StartPostgres(ctx)
	if err != nil {
		return times, err
	}
	defer func() { err = errors.Join(err, database.Close()) }()
	url, err := database.NewDatabase(ctx)
	if err != nil {
		return times, err
	}
	replicas := make([]client, count)
	processes := []*testbed.Process{database.Process()}
	for i := range replicas {
		own, err := os.MkdirTemp(dir, "replica")
		if err != nil {
			return times, err
		}
		server, err := testbed.StartCoracle(ctx, s.binary, own, "--store", url)
		if err != nil {
			return times, err
		}
		defer server.Kill()
		processes = append(processes, server.Processes...)
		if replicas[i], err = newClient(server.Config); err != nil {
			return times, err
		}
	}
	return measureServers(ctx, s, replicas, processes)
}

func measureServers(ctx context.Context, s settings, servers []client, processes []*testbed.Process) (times replicaFigures, err error) {
	if err := firstObject(ctx, servers[0]); err != nil {
		return times, err
	}
	s.awaitCreates()
	if times.delivery, err = timeDelivery(ctx, servers[0], servers[len(servers)-1]); err != nil {
		return times, err
	}
	m := s.meter(ctx, processes...)
	times.creates = m.throughput(fmt.Sprint("replicas ", len(servers)), s.clients, s.objects, func(ctx context.Context, i int) error {
		return servers[i%len(servers)].do(ctx, "POST", widgetsPath, widget(fmt.Sprint("w", i)))
	})
	return times, m.err
}

// timeDelivery returns the 99th percentile of the time from sending a create to having both its answer and its event.
func timeDelivery(ctx context.Context, writer, watcher client) (time.Duration, error) {
	const samples, rest = 500, 10 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, watcher.host+widgetsPath+"?watch=1", nil)
	if err != nil {
		return 0, err
	}
	response, err := watcher.http.Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	events := bufio.NewReader(response.Body)
	await := func(name string) error {
		event, err := events.ReadString('\n')
		if err == nil && !strings.Contains(event, `"name":"`+name+`"`) {
			err = fmt.Errorf("waited for %s, and got %s", name, event)
		}
		return err
	}
	if err := await("first"); err != nil {
		return 0, err
	}
	delays := make([]time.Duration, samples)
	for i := range delays {
		time.Sleep(rest)
		name, began := fmt.Sprint("watched", i), time.Now()
		if err := writer.do(ctx, "POST", widgetsPath, widget(name)); err != nil {
			return 0, err
		}
		if err := await(name); err != nil {
			return 0, err
		}
		delays[i] = time.Since(began)
	}
	slices.Sort(delays)
	return delays[samples*99/100-1], nil
}

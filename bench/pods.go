package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"github.com/coracle/coracle/internal/testbed"
)

const (
	podsPath      = "/api/v1/namespaces/default/pods"
	otherPodsPath = "/api/v1/namespaces/kube-public/pods"
	// nodes is how many names the Pods' spec.nodeName has.
	nodes = 500
)

// podLayout takes the numbers of a Pod and of its Node.
const podLayout = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p%d","labels":{"app":"shop","tier":"web","pod-template-hash":"5d8f7c9b6"},` +
	`"annotations":{"prometheus.io/scrape":"true"}},"spec":{"nodeName":"node%d","containers":[{"name":"web","image":"example.com/shop/web:1.4.2",` +
	`"args":["--listen",":8080"],"env":[{"name":"MODE","value":"production"},{"name":"POD","valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}}],` +
	`"ports":[{"name":"http","containerPort":8080}],"resources":{"requests":{"cpu":"100m","memory":"64Mi"},"limits":{"memory":"128Mi"}},` +
	`"readinessProbe":{"httpGet":{"path":"/ready","port":"http"}},"volumeMounts":[{"name":"config","mountPath":"/etc/shop"}]}],` +
	`"volumes":[{"name":"config","configMap":{"name":"shop"}}]}}`

// runningStatus is a strategic merge patch of the kind that a kubelet sends once a Pod runs.
const runningStatus = `{"status":{"$setElementOrder/conditions":[{"type":"Initialized"},{"type":"Ready"},{"type":"ContainersReady"}],"conditions":[` +
	`{"type":"Initialized","status":"True","lastProbeTime":null,"lastTransitionTime":"2026-01-01T00:00:00Z"},` +
	`{"type":"Ready","status":"True","lastProbeTime":null,"lastTransitionTime":"2026-01-01T00:00:02Z"},` +
	`{"type":"ContainersReady","status":"True","lastProbeTime":null,"lastTransitionTime":"2026-01-01T00:00:02Z"}],` +
	`"containerStatuses":[{"name":"web","image":"example.com/shop/web:1.4.2","imageID":"example.com/shop/web@sha256:0123456789abcdef",` +
	`"containerID":"containerd://0123456789abcdef","ready":true,"started":true,"restartCount":0,"state":{"running":{"startedAt":"2026-01-01T00:00:01Z"}}}],` +
	`"phase":"Running","hostIP":"192.0.2.1","podIP":"198.51.100.7","podIPs":[{"ip":"198.51.100.7"}],"startTime":"2026-01-01T00:00:00Z"}}`

func pod(i int) string { return fmt.Sprintf(podLayout, i, i%nodes) }

// protobufPods returns the first Pods as client-go sends them.
func protobufPods(count int) ([]string, error) {
	bodies := make([]string, count)
	for i := range bodies {
		var object corev1.Pod
		if err := json.Unmarshal([]byte(pod(i)), &object); err != nil {
			return nil, err
		}
		var body bytes.Buffer
		if err := protobuf.NewSerializer(nil, nil).Encode(&object, &body); err != nil {
			return nil, err
		}
		bodies[i] = body.String()
	}
	return bodies, nil
}

// withPods measures on a server that has one Pod, in a namespace that no workload reads.
func (s settings) withPods(ctx context.Context, start contender, dir string, measure func(m *meter, c client)) ([]figure, error) {
	m := s.meter(ctx)
	err := withServer(ctx, start, dir, func(server *testbed.Server, c client, _ time.Time) error {
		m.servers = server.Processes
		m.err = c.untilServed(ctx, "POST", "/api/v1/namespaces/kube-system/pods", pod(0))
		measure(m, c)
		return m.err
	})
	return m.figures, err
}

func pods(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	count := s.objects / 5
	bodies, err := protobufPods(count)
	if err != nil {
		return nil, err
	}
	return s.withPods(ctx, start, dir, func(m *meter, c client) {
		together := func(name string, call func(context.Context, int) error) {
			m.add(m.throughput(fmt.Sprintf("Pods: %s, %d clients", name, s.clients), s.clients, count, call))
		}
		tenTimes := func(name string, reader client) {
			m.add(m.once(name, func() error {
				_, err := timed(ctx, 1, 10, reader.getter(podsPath))
				return err
			}))
		}
		together("create in protobuf", func(ctx context.Context, i int) error { return c.inProtobuf().do(ctx, "POST", podsPath, bodies[i]) })
		together("create in JSON", func(ctx context.Context, i int) error { return c.do(ctx, "POST", otherPodsPath, pod(i)) })
		kubelet := c.inProtobuf()
		kubelet.agent, kubelet.contentType = "kubelet", "application/strategic-merge-patch+json"
		together("strategic patch of the status", func(ctx context.Context, i int) error {
			return kubelet.do(ctx, "PATCH", fmt.Sprint(podsPath, "/p", i, "/status"), runningStatus)
		})
		kubectl := c
		kubectl.accept = "application/json;as=Table;v=v1;g=meta.k8s.io"
		tenTimes(fmt.Sprintf("Ten tables of %d Pods", count), kubectl)
		tenTimes("Ten lists of them in protobuf", c.inProtobuf())
	})
}

// podWatches times creates by many clients, until the watchers have them. All speak protobuf.
func podWatches(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	const forAll, controllers, forNodes = 500, 50, 2 * nodes
	bodies, err := protobufPods(forNodes)
	if err != nil {
		return nil, err
	}
	return s.withPods(ctx, start, dir, func(m *meter, c client) {
		c = c.inProtobuf()
		createIn := func(path string) func(context.Context, int) error {
			return func(ctx context.Context, i int) error { return c.do(ctx, "POST", path, bodies[i]) }
		}
		m.deliver(c, delivery{
			name: fmt.Sprintf("%d Pods to each of %d protobuf watchers", forAll, controllers),
			path: podsPath, watchers: controllers, events: forAll, query: noQuery,
			clients: s.clients, writes: forAll, write: createIn(podsPath),
		})
		m.deliver(c, delivery{
			name: fmt.Sprintf("%d Pods to %d watchers by spec.nodeName", forNodes, nodes),
			path: "/api/v1/pods", watchers: nodes, events: forNodes / nodes,
			query:   func(i int) string { return fmt.Sprint("&fieldSelector=spec.nodeName%3Dnode", i) },
			clients: s.clients, writes: forNodes, write: createIn(otherPodsPath),
		})
	})
}

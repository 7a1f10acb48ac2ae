package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/coracle/coracle/internal/testbed"
)

// settle is how long a server is left alone before its memory is read.
const settle = 3 * time.Second

const widgetsPath = "/apis/bench.coracle.dev/v1/namespaces/default/widgets"

// widgetsCRD has a schema, a default, one CEL rule and one map list.
const widgetsCRD = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "widgets.bench.coracle.dev"},
"spec": {"group": "bench.coracle.dev", "scope": "Namespaced", "names": {"plural": "widgets", "kind": "Widget"},
"versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": {"type": "object", "properties": {
  "status": {"type": "object", "properties": {"ready": {"type": "boolean"}}},
  "spec": {"type": "object", "x-kubernetes-validations": [{"rule": "self.min <= self.max"}], "properties": {
    "min": {"type": "integer", "default": 0}, "max": {"type": "integer"}, "note": {"type": "string", "maxLength": 2000},
    "ports": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"], "items": {
      "type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "port": {"type": "integer"}}}}}}}}}}]}}`

// widget returns an object of about 1 KB.
func widget(name string) string {
	return fmt.Sprintf(`{"apiVersion":"bench.coracle.dev/v1","kind":"Widget","metadata":{"name":%q,"labels":{"app":"bench"}},`+
		`"spec":{"max":5,"note":%q,"ports":[{"name":"http","port":80},{"name":"https","port":443},{"name":"admin","port":9000}]}}`,
		name, strings.Repeat("n", 780))
}

// withServer starts a server in a new folder below dir, and kills it after use.
func withServer(ctx context.Context, start contender, dir string, use func(server *testbed.Server, c client, began time.Time) error) error {
	dir, err := os.MkdirTemp(dir, "run")
	if err != nil {
		return err
	}
	began := time.Now()
	server, err := start(ctx, dir)
	if err != nil {
		return err
	}
	defer server.Kill()
	c, err := newClient(server.Config)
	if err != nil {
		return err
	}
	return use(server, c, began)
}

func firstObject(ctx context.Context, c client) error {
	if err := c.do(ctx, "POST", crdsPath, widgetsCRD); err != nil {
		return err
	}
	return c.untilServed(ctx, "POST", widgetsPath, widget("first"))
}

func coldStart(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	var runs [][]figure
	for range s.starts {
		err := withServer(ctx, start, dir, func(server *testbed.Server, c client, began time.Time) error {
			ready := duration("Start to ready", time.Since(began))
			if err := firstObject(ctx, c); err != nil {
				return err
			}
			first := duration("Start to first object", time.Since(began))
			time.Sleep(settle)
			idle, err := memory(ctx, "Idle memory, with one CRD and one object", server)
			runs = append(runs, []figure{ready, first, idle})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return medians(runs), nil
}

// awaitCreates waits out a CRD's first five seconds, in which kube-apiserver holds back creates.
func (s settings) awaitCreates() {
	if !s.alone {
		time.Sleep(5 * time.Second)
	}
}

// withWidgets measures on a server that has the CRD, and one object named first.
func (s settings) withWidgets(ctx context.Context, start contender, dir string, measure func(m *meter, server *testbed.Server, c client)) ([]figure, error) {
	m := s.meter(ctx)
	err := withServer(ctx, start, dir, func(server *testbed.Server, c client, _ time.Time) error {
		m.servers = server.Processes
		m.err = firstObject(ctx, c)
		if m.err == nil {
			s.awaitCreates()
			measure(m, server, c)
		}
		return m.err
	})
	return m.figures, err
}

// create makes the objects w0, w1 and so on. One in a hundred has the label app=rare.
func (c client) create(ctx context.Context, i int) error {
	body := widget(fmt.Sprint("w", i))
	if i%100 == 0 {
		body = strings.Replace(body, `"app":"bench"`, `"app":"rare"`, 1)
	}
	return c.do(ctx, "POST", widgetsPath, body)
}

func (c client) getter(path string) func(context.Context, int) error {
	return func(ctx context.Context, _ int) error { return c.do(ctx, "GET", path, "") }
}

// apply sets an object's spec.max, by force if another manager owns that, and makes the object if need be.
func (c client) apply(ctx context.Context, name string, value int) error {
	return c.do(ctx, "PATCH", widgetsPath+"/"+name+"?fieldManager=applier&force=true", strings.Replace(widget(name), `"max":5`, fmt.Sprint(`"max":`, value), 1))
}

func (c client) deleteCRD(ctx context.Context) error {
	const path = crdsPath + "/widgets.bench.coracle.dev"
	if err := c.do(ctx, "DELETE", path, ""); err != nil {
		return err
	}
	return c.untilGone(ctx, path)
}

func objects(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	return s.withWidgets(ctx, start, dir, func(m *meter, server *testbed.Server, c client) {
		m.add(m.throughput(fmt.Sprintf("Create, %d clients", s.clients), s.clients, s.objects, c.create),
			m.throughput(fmt.Sprintf("Get, %d clients", s.clients), s.clients, 2*s.objects, func(ctx context.Context, i int) error {
				return c.do(ctx, "GET", fmt.Sprint(widgetsPath, "/w", i%s.objects), "")
			}),
			m.latency(fmt.Sprintf("List %d", s.objects), 11, c.getter(widgetsPath)),
			m.latency(fmt.Sprintf("Select %d of them by label", s.objects/100), 200, c.getter(widgetsPath+"?labelSelector=app%3Drare")),
			m.memory("Memory with them, after reading them", server))
		time.Sleep(settle)
		m.add(m.memory("The same three seconds later", server),
			m.once("Delete their CRD", func() error { return c.deleteCRD(ctx) }))
	})
}

// applies has three sets of objects: one that the applier makes, and two that another manager has made.
func applies(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	count := s.objects / 4
	few := count / 5
	return s.withWidgets(ctx, start, dir, func(m *meter, _ *testbed.Server, c client) {
		setTo := func(first, value int) func(context.Context, int) error {
			return func(ctx context.Context, i int) error { return c.apply(ctx, fmt.Sprint("w", first+i), value) }
		}
		together := func(name string, call func(context.Context, int) error) {
			m.add(m.throughput(fmt.Sprintf("%s, %d clients", name, s.clients), s.clients, count, call))
		}
		own := count + few
		together("Apply of a new object", setTo(own, 1))
		together("Apply of a change by its only manager", setTo(own, 2))
		controller := c
		controller.agent = "controller"
		m.calls(s.clients, count, func(ctx context.Context, i int) error {
			return controller.do(ctx, "PATCH", fmt.Sprint(widgetsPath, "/w", own+i, "/status"), `{"status":{"ready":true}}`)
		})
		together("Apply beside a controller that owns the status", setTo(own, 3))
		m.calls(s.clients, count+few, c.create)
		together("Forced apply to another manager's object", setTo(0, 1))
		m.add(m.latency("Forced apply to another manager's object, one client", few, setTo(count, 1)))
	})
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/manifest"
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

func objects(ctx context.Context, s settings, start contender, dir string) (figures []figure, err error) {
	const lists = 20
	alone := s.objects / 10
	err = withServer(ctx, start, dir, func(server *testbed.Server, c client, _ time.Time) error {
		if err := firstObject(ctx, c); err != nil {
			return err
		}
		// The reference holds back creates during a CRD's first five seconds.
		time.Sleep(5 * time.Second)
		create := func(offset int) func(context.Context, int) error {
			return func(ctx context.Context, i int) error {
				return c.do(ctx, "POST", widgetsPath, widget(fmt.Sprint("w", offset+i)))
			}
		}
		single, singleErr := timed(ctx, 1, alone, create(0))
		together, togetherErr := timed(ctx, s.clients, s.objects-alone, create(alone))
		gets, getErr := timed(ctx, s.clients, 4*s.objects, func(ctx context.Context, i int) error {
			return c.do(ctx, "GET", fmt.Sprint(widgetsPath, "/w", i%s.objects), "")
		})
		listing, listErr := timed(ctx, 1, lists, func(ctx context.Context, _ int) error { return c.do(ctx, "GET", widgetsPath, "") })
		used, memoryErr := memory(ctx, "Memory after these", server)
		figures = []figure{
			rate("Creates, 1 client", alone, single), rate(fmt.Sprintf("Creates, %d clients", s.clients), s.objects-alone, together),
			rate(fmt.Sprintf("Gets, %d clients", s.clients), 4*s.objects, gets), duration(fmt.Sprintf("List of %d objects", s.objects), listing/lists), used,
		}
		return errors.Join(singleErr, togetherErr, getErr, listErr, memoryErr)
	})
	return figures, err
}

// definition is a CRD to create, and the path that it then serves.
type definition struct{ body, path string }

// corpusCRDs repeats the corpus, in new groups, up to the wanted count.
func corpusCRDs(s settings) ([]definition, error) {
	folders, _ := filepath.Glob(filepath.Join(s.corpus, "*", "crds"))
	documents, err := manifest.Read(folders, nil)
	if err != nil || len(documents) == 0 {
		return nil, errors.Join(err, fmt.Errorf("no CRDs could be read from %s", s.corpus))
	}
	definitions := make([]definition, s.crds)
	for i := range definitions {
		crd := documents[i%len(documents)].Object.DeepCopy()
		plural, original, _ := strings.Cut(crd.GetName(), ".")
		group := fmt.Sprintf("%s.copy%d.example.com", original, i/len(documents))
		crd.SetName(plural + "." + group)
		if err := unstructured.SetNestedField(crd.Object, group, "spec", "group"); err != nil {
			return nil, err
		}
		body, err := crd.MarshalJSON()
		if err != nil {
			return nil, err
		}
		version := gjson.GetBytes(body, "spec.versions.#(served==true).name").Str
		definitions[i] = definition{body: string(body), path: "/apis/" + group + "/" + version + "/" + plural}
	}
	return definitions, nil
}

func manyCRDs(ctx context.Context, s settings, start contender, dir string) (figures []figure, err error) {
	if s.corpus == "" {
		return nil, nil
	}
	definitions, err := corpusCRDs(s)
	if err != nil {
		return nil, err
	}
	const clients = 4
	err = withServer(ctx, start, dir, func(server *testbed.Server, c client, _ time.Time) error {
		installing, err := timed(ctx, clients, s.crds, func(ctx context.Context, i int) error { return c.do(ctx, "POST", crdsPath, definitions[i].body) })
		if err != nil {
			return err
		}
		listing, listErr := timed(ctx, clients, s.crds, func(ctx context.Context, i int) error { return c.untilServed(ctx, "GET", definitions[i].path, "") })
		time.Sleep(settle)
		used, err := memory(ctx, "Memory with them", server)
		figures = []figure{duration(fmt.Sprintf("Install %d real CRDs, and list each", s.crds), installing+listing), used}
		return errors.Join(listErr, err)
	})
	return figures, err
}

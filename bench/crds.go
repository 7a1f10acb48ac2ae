package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/coracle/coracle/internal/manifest"
	"github.com/coracle/coracle/internal/testbed"
)

// definition is a CRD to create, and the path that it then serves.
type definition struct{ body, path string }

// errNoCorpus leaves a workload out, which the run then reports.
var errNoCorpus = errors.New("there is no folder of published CRDs")

func (s settings) corpusFolders() ([]string, error) {
	if s.corpus == "" {
		return nil, errNoCorpus
	}
	return filepath.Glob(filepath.Join(s.corpus, "*", "crds"))
}

// corpusCRDs repeats the corpus, in new groups, up to the wanted count. Each schema gets a field of its own.
func corpusCRDs(s settings, count int) ([]definition, error) {
	folders, err := s.corpusFolders()
	if err != nil {
		return nil, err
	}
	documents, err := manifest.Read(folders, nil)
	if err != nil || len(documents) == 0 {
		return nil, errors.Join(err, fmt.Errorf("no CRDs could be read from %s", s.corpus))
	}
	definitions := make([]definition, count)
	for i := range definitions {
		crd := documents[i%len(documents)].Object.DeepCopy()
		plural, original, _ := strings.Cut(crd.GetName(), ".")
		group := fmt.Sprintf("%s.copy%d.example.com", original, i/len(documents))
		crd.SetName(plural + "." + group)
		if err := unstructured.SetNestedField(crd.Object, group, "spec", "group"); err != nil {
			return nil, err
		}
		versions, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
		for _, version := range versions.([]any) {
			path := []string{"schema", "openAPIV3Schema", "properties", fmt.Sprint("copy", i), "type"}
			if err := unstructured.SetNestedField(version.(map[string]any), "string", path...); err != nil {
				return nil, err
			}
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

// crdClients is how many install or list CRDs at once.
const crdClients = 4

func (c client) install(ctx context.Context, definitions []definition) error {
	_, err := timed(ctx, crdClients, len(definitions), func(ctx context.Context, i int) error { return c.do(ctx, "POST", crdsPath, definitions[i].body) })
	if err != nil {
		return err
	}
	return c.listEach(ctx, definitions)
}

func (c client) listEach(ctx context.Context, definitions []definition) error {
	_, err := timed(ctx, crdClients, len(definitions), func(ctx context.Context, i int) error { return c.untilServed(ctx, "GET", definitions[i].path, "") })
	return err
}

// restart kills a server, starts it on the same data, and times that up to the end of use.
func (m *meter) restart(name string, server *testbed.Server, start contender, use func(c client) error) figure {
	server.Kill()
	return m.once(name, func() error {
		again, err := start(m.ctx, filepath.Dir(server.Processes[0].Log))
		if err != nil {
			return err
		}
		*server = *again
		c, err := newClient(server.Config)
		if err != nil {
			return err
		}
		return use(c)
	})
}

func manyCRDs(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	definitions, err := corpusCRDs(s, s.crds)
	if err != nil {
		return nil, err
	}
	m := &meter{ctx: ctx}
	err = withServer(ctx, start, dir, func(server *testbed.Server, c client, _ time.Time) error {
		m.add(m.once(fmt.Sprintf("Install %d real CRDs, and list each", s.crds), func() error { return c.install(ctx, definitions) }))
		time.Sleep(settle)
		m.add(m.memory("Memory with them", server),
			m.restart("Restart with them, and list each", server, start, func(c client) error { return c.listEach(ctx, definitions) }))
		return m.err
	})
	return m.figures, err
}

// growthInCRDs times what follows a new CRD, with few others and with many.
func growthInCRDs(ctx context.Context, s settings, start contender, dir string) ([]figure, error) {
	definitions, err := corpusCRDs(s, 10*s.crds)
	if err != nil {
		return nil, err
	}
	m := &meter{ctx: ctx}
	err = withServer(ctx, start, dir, func(server *testbed.Server, c client, _ time.Time) error {
		installed := 0
		for _, count := range []int{s.crds, len(definitions)} {
			m.once("", func() error { return c.install(ctx, definitions[installed:count]) })
			time.Sleep(settle)
			installed = count
			m.add(m.memory(fmt.Sprintf("With %d CRDs: memory", count), server))
			m.add(oneMoreCRD(m, c, count)...)
		}
		return m.err
	})
	return m.figures, err
}

func oneMoreCRD(m *meter, c client, count int) []figure {
	var runs [][]figure
	for i := range 11 {
		group, with := fmt.Sprintf("more%d-%d.coracle.dev", count, i), fmt.Sprintf("With %d CRDs: ", count)
		runs = append(runs, []figure{
			m.once(with+"add one, and list it", func() error {
				return c.install(m.ctx, []definition{{strings.ReplaceAll(widgetsCRD, "bench.coracle.dev", group), "/apis/" + group + "/v1/widgets"}})
			}),
			m.once(with+"then aggregated discovery, which lists them all", func() error { return c.discover(m.ctx) }),
			m.once(with+"then the OpenAPI of its group", func() error { return c.do(m.ctx, "GET", "/openapi/v3/apis/"+group+"/v1", "") }),
		})
	}
	return medians(runs)
}

func (c client) discover(ctx context.Context) error {
	c.accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
	return c.do(ctx, "GET", "/apis", "")
}

package manifest_test

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/manifest"
)

const basePod = `apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
  - name: main
    image: one
    workingDir: /
`

func overlays() map[string]string {
	return map[string]string{
		"base/kustomization.yaml":        "resources: [all.yaml]",
		"base/all.yaml":                  configMap("web") + "---\n" + basePod,
		"base/spare.yaml":                configMap("spare"),
		"dev/kustomization.yaml":         "namePrefix: dev-\nresources: [../base]",
		"part/kustomization.yaml":        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nnameSuffix: -x",
		"prod/Kustomization":             "namePrefix: prod-\nresources: [../base]\npatches: [{path: patch.yaml}]",
		"prod/nested/kustomization.yaml": "configMapGenerator: [{name: made, options: {disableNameSuffixHash: true}}]",
		"prod/patch.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n" +
			"  - {name: side, image: side}\n  - name: main\n    image: two\n",
		"sync/kustomization.yaml": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: flux}",
	}
}

func TestKustomizationsAreBuilt(t *testing.T) {
	enter(t, overlays())
	const unused = ": not used by a kustomization that was built"
	expectSet(t, manifest.Load([]string{"."}, manifest.Options{}),
		"dev-web", "prod-web", "made", "dev-web", "prod-web", "flux",
		"base/spare.yaml"+unused, "part/kustomization.yaml"+unused)
	expectSet(t, manifest.Load([]string{"prod"}, manifest.Options{}),
		"prod-web", "prod-web", "prod/nested/kustomization.yaml"+unused)
	expectSet(t, manifest.Load([]string{"dev/kustomization.yaml"}, manifest.Options{}), "dev-web", "dev-web")

	documents, err := manifest.ReadFS(os.DirFS("."), []string{"dev"})
	if err != nil || len(documents) != 2 {
		t.Fatalf("from a file system: %v, %v", documents, err)
	}
	want := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "dev-web"}}
	if diff := cmp.Diff(want, documents[0].Object.Object); diff != "" {
		t.Error(diff)
	}
}

func TestFaultsOfABuildNameTheSource(t *testing.T) {
	enter(t, overlays())
	documents, err := manifest.Read([]string{"prod"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	// The patch has put its own container first.
	main := field.NewPath("spec", "containers").Index(1)
	refusal := apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{
		field.Required(main.Child("workingDir"), ""), field.Required(main.Child("image"), ""),
	})
	want := `base/all.yaml:14: document 2 (Pod "prod-web", built in prod): spec.containers[1].workingDir: Required value
prod/patch.yaml:8: document 1 (Pod "prod-web", built in prod): spec.containers[1].image: Required value`
	if diff := cmp.Diff(want, filepath.ToSlash(documents[1].Refused(refusal).Error())); diff != "" {
		t.Error(diff)
	}
}

func TestAKustomizationReadsFilesAsPeopleSaveThem(t *testing.T) {
	wide := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	enter(t, map[string]string{
		"kustomization.yaml": encode(t, wide, "resources:\r\n- a.yaml\r\ntransformers: [plugins]\r\n"+
			"configMapGenerator: [{name: a, behavior: merge, files: [key=data.txt]}]\r\n"),
		"a.yaml":                     encode(t, wide, configMap("a")),
		"data.txt":                   "kept\r\n",
		"plugins/kustomization.yaml": "resources: [patch.yaml]",
		"plugins/patch.yaml":         "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: more.yaml}",
		"more.yaml":                  configMap("a") + "data: {more: x}\n",
	})
	documents, err := manifest.Read([]string{"."}, nil)
	if err != nil || len(documents) != 1 {
		t.Fatalf("%v, %v", documents, err)
	}
	if diff := cmp.Diff(map[string]any{"key": "kept\r\n", "more": "x"}, documents[0].Object.Object["data"]); diff != "" {
		t.Error(diff)
	}
}

func TestWhyAKustomizationCannotBeBuilt(t *testing.T) {
	bomb := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 400) + "]\n"
	for text, want := range map[string]string{
		"resources:\n- good.yaml\n- gone.yaml":      `app/kustomization.yaml:3: cannot be built: "gone.yaml": there is no such`,
		"resources: [../outside.yaml]":              "outside the kustomization's folder",
		"resources: [../loop]":                      "include each other",
		"resources: [plain]":                        "the folder has no kustomization.yaml",
		"resource: [good.yaml]":                     `unknown field "resource"`,
		"resources: []\nresources: [good.yaml]":     `line 2: key "resources" already set`,
		"resources: [tab.yaml]":                     "app/tab.yaml:1: document 1: line 5 is indented with a tab",
		"resources: [nameless.yaml]":                "app/nameless.yaml:1: document 1: metadata.name: is missing",
		"namePrefix: a\nresources: [comma.yaml]":    "app/comma.yaml:1: document 1: metadata: kustomize cannot take",
		"resources: [bomb.yaml]":                    "excessive aliasing",
		fmt.Sprintf("patches: [{patch: %q}]", bomb): "excessive aliasing",
		"patches: [{path: good.yaml}]":              "app/good.yaml:1: cannot be built: no resource matches",
	} {
		enter(t, map[string]string{
			"app/kustomization.yaml": text, "app/good.yaml": configMap("a"), "app/plain/a.yaml": configMap("a"),
			"app/tab.yaml": configMap("a") + "\tnamespace: b\n", "app/nameless.yaml": "apiVersion: v1\nkind: Pod\n",
			"app/bomb.yaml": configMap("a") + bomb, "app/comma.yaml": configMap("a,b"),
			"outside.yaml": configMap("a"), "loop/kustomization.yaml": "resources: [../app]",
		})
		_, err := manifest.Read([]string{"app"}, nil)
		expectError(t, err, want)
	}
}

func TestKustomizeNeitherFetchesNorRuns(t *testing.T) {
	var connections atomic.Int32
	listener := httptest.NewUnstartedServer(http.NotFoundHandler())
	listener.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	listener.Start()
	defer listener.Close()
	// The only programs to be found leave a mark.
	programs := t.TempDir()
	mark := filepath.Join(programs, "ran")
	for _, name := range []string{"git", "helm", "docker", "plugin"} {
		if err := os.WriteFile(filepath.Join(programs, name), []byte("#!/bin/sh\n: >"+mark+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", programs)

	const remote, noProgram = "it is remote, and nothing is fetched", "no program is run"
	cases := map[string]string{
		"helmCharts: [{name: a, repo: URL}]":                                 noProgram,
		"helmChartInflationGenerator: [{chartName: a, chartRepoUrl: URL}]":   noProgram,
		"generators: [exec.yaml]":                                            noProgram,
		"validators: [exec.yaml]":                                            noProgram,
		"transformers: [patched]":                                            "may only list resources",
		"generators: [\"{apiVersion: a/v1, kind: A, metadata: {name: a}}\"]": noProgram,
	}
	for _, text := range []string{
		"resources: [URL]", "resources: [ssh://HOST/a/b]", "resources: [HTTP://HOST/a/b]", "Bases: [URL]",
		"resources: [git::URL]", "resources: [file://PROGRAMS]", "components: [URL]", "resources: [inner]",
		"crds: [URL]", "configurations: [URL]", "openapi: {path: URL}", "replacements: [{path: URL}]",
		"patches: [{path: URL}]", "patchesJson6902: [{path: URL}]", "patchesStrategicMerge: [URL]",
		"configMapGenerator: [{name: a, files: [key=URL]}]", "secretGenerator: [{name: a, envs: [URL]}]",
		"configMapGenerator: [{name: a, env: URL}]", "generators: [URL]", "transformers: [URL]", "validators: [URL]",
		"transformers: [plugins/patch.yaml]", "transformers: [plugins]",
	} {
		cases[text] = remote
	}
	for config, want := range map[string]string{
		"PatchTransformer, PATH: URL":                         remote,
		"PatchJson6902Transformer, path: URL":                 remote,
		"PatchStrategicMergeTransformer, paths: [URL]":        remote,
		"ReplacementTransformer, replacements: [{path: URL}]": remote,
		"ValueAddTransformer, targetFilePath: URL":            remote,
		"ConfigMapGenerator, files: [URL]":                    remote,
		"SecretGenerator, envs: [URL]":                        remote,
		"HelmChartInflationGenerator, name: a, repo: URL":     noProgram,
	} {
		cases[`transformers: ["{apiVersion: builtin, metadata: {name: a}, kind: `+config+`}"]`] = want
	}
	shared := map[string]string{
		"inner/kustomization.yaml":   "resources: [URL]",
		"plugins/kustomization.yaml": "resources: [patch.yaml]",
		"plugins/patch.yaml":         "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: URL}",
		"patched/patch.yaml":         "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}}",
		"patched/kustomization.yaml": "resources: [patch.yaml]\n" +
			`patches: [{target: {name: p}, patch: '[{"op": "add", "path": "/path", "value": "URL"}]'}]`,
		"exec.yaml": "apiVersion: a/v1\nkind: A\nmetadata:\n  name: a\n  annotations:\n" +
			"    config.kubernetes.io/function: 'exec: {path: PROGRAMS/plugin}'\n",
	}
	fill := strings.NewReplacer("URL", listener.URL+"/a/b", "HOST", listener.Listener.Addr().String(), "PROGRAMS", programs)
	for text, want := range cases {
		files := maps.Clone(shared)
		files["kustomization.yaml"] = text
		for name, content := range files {
			files[name] = fill.Replace(content)
		}
		enter(t, files)
		_, err := manifest.Read([]string{"."}, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
		if _, err := os.Stat(mark); err == nil || connections.Load() > 0 {
			t.Fatalf("%s: a program was run, or a connection was made", text)
		}
	}
}

func TestErrorsOfAKustomizationNameTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"resources: [a.yaml]\nnamePrefx: a":               `base/kustomization.yaml:2: cannot be built: invalid`,
		"resources: [a.yaml]\nnamePrefix: [a]":            `base/kustomization.yaml:2: cannot be built: invalid`,
		"resources:\n- my-b.yaml\n- b.yaml":               `base/kustomization.yaml:3: cannot be built: "b.yaml"`,
		"resources: [a.yaml, a.yaml]":                     "base/kustomization.yaml:1: cannot be built: accumulating",
		"resources: [a.yaml]\npatches: [path: my-b.yaml]": "base/my-b.yaml:1: cannot be built: no resource matches",
		`vars: [{name: "\e[2J"}]`:                         "does not print",
	} {
		enter(t, map[string]string{
			"top/kustomization.yaml": "resources: [../middle]", "middle/kustomization.yaml": "resources: [../base]",
			"base/kustomization.yaml": text, "base/a.yaml": configMap("a"), "base/my-b.yaml": configMap("b"),
		})
		expectError(t, manifest.Load([]string{"top"}, manifest.Options{}).Err(), want)
	}

	enter(t, map[string]string{
		"kustomization.yaml":       "namePrefix: a-\nconfigMapGenerator:\n- name: web\n- name: web-env\n",
		"Kustomization/notes.yaml": "a folder of this name is no second kustomization",
	})
	set := manifest.Load([]string{"."}, manifest.Options{})
	if len(set.Documents) != 2 || set.Documents[0].Line != 3 || set.Documents[1].Line != 4 {
		t.Errorf("generated: %v, %v", set.Documents, set.Err())
	}
}

func TestAKustomizationCannotGrowWithoutEnd(t *testing.T) {
	repeat := func(format string) string {
		var all strings.Builder
		for i := range 15 {
			fmt.Fprintf(&all, format, i)
		}
		return "[" + all.String() + "]"
	}
	replacement := func(source, target string) string {
		return "{source: {kind: ConfigMap, fieldPath: " + source + "}, " +
			"targets: [{select: {kind: ConfigMap}, options: {create: true}, fieldPaths: [" + target + "]}]},"
	}
	copies := repeat(`{"op": "copy", "from": "/data", "path": "/b"}, {"op": "move", "from": "/b", "path": "/data/k%d"},`)
	replacements := repeat(replacement("data", "data.k%d"))
	aliases := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 400) + "]\n"
	const tooMany = "copies of copies"
	for text, want := range map[string]string{
		fmt.Sprintf("patches: [{patch: %q}]", configMap("a")+"---\n"+configMap("a")+aliases): "excessive aliasing",
		fmt.Sprintf("patches: [{target: {name: a}, patch: %q}]", copies):                     tooMany,

		"patches: [{target: {name: a}, path: copies.yaml}]":          tooMany,
		"replacements: " + replacements:                              tooMany,
		"replacements: [{path: replacements.yaml}]":                  tooMany,
		"crds: [types.json]":                                         "contains itself",
		"replacements: " + repeat(replacement("data.a", "data.k%d")): "",
	} {
		enter(t, map[string]string{
			"kustomization.yaml": "resources: [a.yaml]\n" + text, "a.yaml": configMap("a") + "data: {a: b}",
			"copies.yaml": copies, "replacements.yaml": replacements,
			"types.json": `{"a.A": {"Schema": {"properties": ` +
				`{"apiVersion": {}, "kind": {}, "metadata": {}, "inner": {"$ref": "a.A"}}}}}`,
		})
		if err := manifest.Load([]string{"."}, manifest.Options{}).Err(); err != nil && want == "" {
			t.Error(err)
		} else if want != "" {
			expectError(t, err, want)
		}
	}
}

func TestLayersOfSharedBasesAreRefused(t *testing.T) {
	files := map[string]string{"0/kustomization.yaml": "resources: [a.yaml]", "0/a.yaml": configMap("a")}
	for i := range 70 {
		for _, side := range []string{"a", "b"} {
			files[fmt.Sprint(side, i, "/kustomization.yaml")] = fmt.Sprintf("namePrefix: %s\nresources: [../%d]", side, i)
		}
		files[fmt.Sprint(i+1, "/kustomization.yaml")] = fmt.Sprintf("resources: [../a%d, ../b%[1]d]", i)
	}
	enter(t, files)
	expectSet(t, manifest.Load([]string{"2"}, manifest.Options{}), "aaa", "aba", "baa", "bba")
	expectError(t, manifest.Load([]string{"70"}, manifest.Options{}).Err(), "built over 100 times")
}

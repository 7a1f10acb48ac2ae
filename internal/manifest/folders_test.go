package manifest_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/coracle/coracle/internal/manifest"
)

// enter writes files into a new folder, and makes that the working one.
func enter(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

// expectSet compares the names of a set's objects, and then what it skipped, with the wanted lines.
func expectSet(t *testing.T, set *manifest.Set, want ...string) {
	t.Helper()
	var got []string
	for _, document := range set.Documents {
		got = append(got, document.Object.GetName())
	}
	for _, skipped := range set.Skipped {
		reason, _, _ := strings.Cut(string(skipped.Reason), ";")
		got = append(got, fmt.Sprintf("%s: %s", filepath.ToSlash(skipped.Path), reason))
	}
	if diff := cmp.Diff(want, got); diff != "" || set.Err() != nil {
		t.Errorf("%v\n%s", set.Err(), diff)
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(filepath.ToSlash(err.Error()), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}

func TestOtherFilesAreSkippedUnlessNamed(t *testing.T) {
	for name, text := range map[string]string{
		"values.yaml":    "kind: DaemonSet\nmetadata: {labels: {}}\nreplicas: 2\n",
		"Taskfile.yml":   "version: '3'\ntasks:\n  a: {cmds: [{{.B}}]}\n",
		"patch.yaml":     "- {op: replace, path: /spec/replicas, value: 2}\n",
		"delete.yaml":    "$patch: delete\n" + configMap("gone"),
		"tsconfig.json":  "{\n  // strict\n  \"strict\": true,\n}\n",
		"cluster.yaml":   "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\nnodes: []\n",
		"operator.yaml":  "apiVersion: config.example.com/v1\nkind: Configuration\nport: 1\n",
		"grafana.yaml":   "apiVersion: 1\ndatasources: []\n",
		"pipeline.yaml":  "kind: pipeline\nsteps: []\n",
		"playbook.yaml":  "- hosts: all\n  tasks: []\n",
		"index.yaml":     "apiVersion: v1\nentries: {}\n",
		"my-values.yaml": "host: {{ .Host }}\nextraObjects:\n- apiVersion: v1\n",
		"encrypted.yaml": "key: ENC[x]\nsops: {mac: 'ENC[x]'}\n",
	} {
		enter(t, map[string]string{name: text, "app.yaml": configMap("app")})
		expectSet(t, manifest.Load([]string{"."}, manifest.Options{}), "app", name+": not a manifest")
		if set := manifest.Load([]string{".", name}, manifest.Options{}); len(set.Skipped) > 0 {
			t.Errorf("%s is skipped although it is named", name)
		}
	}
}

func TestManifestsWithMistakesAreNotSkipped(t *testing.T) {
	for text, want := range map[string]string{
		"kind: ConfigMap\nmetadata: {name: a}\n":                 "apiVersion: is missing",
		"apiversion: v1\nKind: ConfigMap\n":                      "apiVersion: is missing",
		"apiVersion: v1\nmetadata: {name: a}\n":                  "kind: is missing",
		"apiVersion: v1\nkind: Namespace\nname: a\n":             "metadata.name: is missing",
		"metadata: {name: a}\ndata: {}\n":                        "apiVersion: is missing",
		"metadata: {name: a}\nspec: {}\n":                        "apiVersion: is missing",
		"apiVersion:v1\nkind:Pod\n":                              "is not an object",
		"apiVersion: v1\nkind: [\n":                              "yaml: line 2",
		configMap("a") + "---\nreplicas: 2\n":                    "document 2: apiVersion: is missing",
		"apiVersion: a.io/v1\nkind: ProxyConfig\nspec: {a: b}\n": "metadata.name: is missing",
	} {
		enter(t, map[string]string{"a.yaml": text})
		_, err := manifest.Read([]string{"."}, nil)
		expectError(t, err, "a.yaml:", want)
	}
}

func TestEmptyFilesAndLinksAreCounted(t *testing.T) {
	enter(t, map[string]string{"in/app.yaml": configMap("app"), "in/empty.yaml": "# none\n", "out/b.yaml": configMap("b")})
	if err := errors.Join(os.Symlink("../out", "in/folder"), os.Symlink("../out/b.yaml", "in/file.yaml")); err != nil {
		t.Fatal(err)
	}
	expectSet(t, manifest.Load([]string{"in", "-"}, manifest.Options{Stdin: strings.NewReader("")}),
		"app", "b", "in/folder: a link", "in/empty.yaml: empty", "standard input: empty")
}

func TestChartsGetAHint(t *testing.T) {
	enter(t, map[string]string{
		"app.yaml":               configMap("app"),
		"chart/Chart.yaml":       "apiVersion: v2\nname: chart\n",
		"chart/templates/a.yaml": configMap("{{ .Release.Name }}"),
	})
	expectSet(t, manifest.Load([]string{"."}, manifest.Options{}), "app", "chart: a Helm chart")
	_, err := manifest.Read([]string{"chart"}, nil)
	expectError(t, err, "helm template chart")
	_, err = manifest.Read([]string{"chart/Chart.yaml"}, nil)
	expectError(t, err, "helm template chart")
	_, err = manifest.Read([]string{"chart/templates"}, nil)
	expectError(t, err, "line 4 is an unrendered Helm template")
}

func TestExclude(t *testing.T) {
	enter(t, map[string]string{
		"apps/a/kustomization.yaml": "resources: [kept.yaml, key.sops.yaml]",
		"apps/a/kept.yaml":          configMap("kept"),
		"apps/a/key.sops.yaml":      configMap("key"),
		"apps/b/deep/test/x.yaml":   "apiVersion: [",
		"apps/named.sops.yaml":      configMap("named"),
		"apps/test.yaml":            configMap("test"),
	})
	options := manifest.Options{Exclude: manifest.Globs{"*.sops.yaml", "./apps/**/test/", "apps"}}
	set := manifest.Load([]string{"apps"}, options)
	expectSet(t, set, "kept", "test",
		"apps/a/key.sops.yaml: excluded", "apps/b/deep/test: excluded", "apps/named.sops.yaml: excluded")
	expectSet(t, manifest.Load([]string{"apps/named.sops.yaml"}, options), "named")
	expectSet(t, manifest.Load([]string{"apps/b", "apps/named.sops.yaml", "apps/test.yaml", "./apps/test.yaml"}, options),
		"named", "test", "apps/b/deep/test: excluded")
	expectError(t, manifest.Globs{"a["}.Check(), `"a[" is not a pattern`)
}

func TestRepeatedObjectsNameBothFiles(t *testing.T) {
	enter(t, map[string]string{
		"a.yaml": configMap("same"),
		"b.yaml": configMap("same") + "  namespace: default\n",
		"c.yaml": configMap("same") + "  namespace: other\n",
	})
	want := []string{
		`b.yaml:1: document 1 (ConfigMap "same") defines the same object as a.yaml:1: document 1 (ConfigMap "same")`,
	}
	if diff := cmp.Diff(want, manifest.Load([]string{"."}, manifest.Options{}).Warnings()); diff != "" {
		t.Error(diff)
	}
}

func TestAManifestNamedForValuesIsNotSkipped(t *testing.T) {
	for text, want := range map[string]string{
		strings.Replace(configMap("a"), "kind", "knd", 1):             "kind: is missing",
		strings.Replace(configMap("a"), "apiVersion", "apiVerson", 1): "apiVersion: is missing",
		configMap("a") + "\tlabels: {}\n":                             "a tab",
	} {
		enter(t, map[string]string{"helm-values.yaml": text, "app.yaml": configMap("app")})
		expectError(t, manifest.Load([]string{"."}, manifest.Options{}).Err(), "helm-values.yaml:", want)
	}
}

func TestPathsWithoutObjectsAreCounted(t *testing.T) {
	enter(t, map[string]string{
		"app/a.yaml": configMap("a"), "templates/deep/a.yaml.j2": configMap("b"),
		"list.yaml": "{apiVersion: v1, kind: List, items: []}", "built/kustomization.yaml": "resources: []",
	})
	expectSet(t, manifest.Load([]string{"app", "app", "templates", "list.yaml", "built"}, manifest.Options{}),
		"a", "templates: empty", "list.yaml: empty", "built/kustomization.yaml: empty")
}

func TestReadLogsWhatItSkips(t *testing.T) {
	enter(t, map[string]string{
		"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("a"), "forgotten.yaml": configMap("b"),
	})
	var log strings.Builder
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	_, fromDisk := manifest.Read([]string{"."}, nil)
	_, fromFS := manifest.ReadFS(os.DirFS("."), []string{"."})
	if err := errors.Join(fromDisk, fromFS); err != nil || strings.Count(log.String(), "forgotten.yaml") != 2 {
		t.Errorf("%v; the log has %q", err, log.String())
	}
}

func TestOnlyAnExportedJobLosesItsSelector(t *testing.T) {
	for metadata, keeps := range map[string]bool{"{name: a}": true, "{name: a, uid: b}": false} {
		documents, err := manifest.Parse("job", []byte("apiVersion: batch/v1\nkind: Job\nmetadata: "+metadata+
			"\nspec: {selector: {matchLabels: {controller-uid: b}}}"))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(documents[0].Object); strings.Contains(got, "selector") != keeps {
			t.Errorf("with %s: %s", metadata, got)
		}
	}
}

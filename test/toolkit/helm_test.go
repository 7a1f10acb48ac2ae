package toolkit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/storage/driver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/client"
	"github.com/coracle/coracle/client/helm"
	"github.com/coracle/coracle/crd"
)

// chart writes a chart whose CRD has the given properties, and returns its folder.
func (b *bed) chart(properties string) string {
	b.Helper()
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"Chart.yaml":          "{apiVersion: v2, name: harbour, version: 1.0.0, dependencies: [{name: dock, version: 1.0.0, condition: dock.enabled}]}",
		"values.yaml":         "{colour: red, dock: {enabled: false}}",
		"crds/boats.yaml":     "# boats\n" + boatsCRD(version("v1", true, properties)),
		"templates/boat.yaml": "apiVersion: GROUP/v1\nkind: Boat\nmetadata: {name: flagship}\nspec: {}\n",
		"templates/map.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: paint}
data:
  colour: {{ .Values.colour }}
  found: {{ (lookup "v1" "Namespace" "" .Release.Namespace).metadata.name }}
{{- if .Values.extra }}
  extra: here
{{- end }}
{{- if .Values.stuck }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: never-bound}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- end }}
`,
		"templates/hook.yaml":         "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: hook, annotations: {helm.sh/hook: pre-install}}\n",
		"charts/dock/Chart.yaml":      "{apiVersion: v2, name: dock, version: 1.0.0}",
		"charts/dock/crds/docks.yaml": "# docks\n" + strings.NewReplacer("boat", "dock", "Boat", "Dock", "bNS", "dNS").Replace(boatsCRD(version("v1", true, ""))),
	} {
		files[name] = &fstest.MapFile{Data: []byte(b.expand(text))}
	}
	dir := b.TempDir()
	b.check(os.CopyFS(dir, files))
	return dir
}

func (b *bed) spec(dir string, values map[string]any) helm.Spec {
	b.Helper()
	return helm.Spec{Name: "port", Chart: must(loader.Load(dir))(b), Values: values}
}

func (b *bed) paint() any {
	b.Helper()
	return must(b.get(configMap("paint", "")))(b).Object["data"]
}

func (b *bed) releases(h *helm.Client) (all []string) {
	b.Helper()
	for _, release := range must(h.List(b.ctx))(b) {
		all = append(all, fmt.Sprint(release.Name, " ", release.Version, " ", release.Info.Status))
	}
	return all
}

func TestHelmLifecycle(t *testing.T) {
	for name, inMemory := range map[string]bool{"secrets": false, "memory": true} {
		t.Run(name, func(t *testing.T) {
			onEachServer(t, func(b *bed) { helmLifecycle(b, inMemory) })
		})
	}
}

func helmLifecycle(b *bed, inMemory bool) {
	tap := b.tap()
	h := must(helm.New(must(client.New(tap.config))(b), helm.Config{Namespace: b.namespace, InMemory: inMemory}))(b)
	spec, wait := b.spec(b.chart(seats), nil), helm.Options{Wait: true}
	b.wantText(must(h.Render(b.ctx, spec))(b), "colour: red", "found: NS", "kind: Boat", "helm.sh/hook")
	b.want("upgrading nothing", errors.Is(errorOf(h.Upgrade(b.ctx, spec, wait)), driver.ErrReleaseNotFound), "true")
	b.want("writes so far", tap.writes(), "0")

	must(h.Install(b.ctx, spec, wait))(b)
	must(b.get(configMap("hook", "")))(b)
	b.want("installed", []any{b.paint(), must(b.factory.Has(b.ctx, "docks."+b.group))(b)}, "[map[colour:red found:NS] false]")
	b.want("installing twice", errors.Is(errorOf(h.Install(b.ctx, spec, wait)), driver.ErrReleaseExists), "true")
	// The same chart again, with the subchart that the install left out.
	spec.Values = map[string]any{"colour": "blue", "dock": map[string]any{"enabled": true}}
	must(h.Upgrade(b.ctx, spec, wait))(b)
	b.want("upgraded", []any{b.paint(), must(b.factory.Has(b.ctx, "docks."+b.group))(b)}, "[map[colour:blue found:NS] true]")
	b.want("rolled back", []any{must(h.Rollback(b.ctx, "port", 0, wait))(b).Version, b.paint(), b.releases(h)}, "[3 map[colour:red found:NS] [port 3 deployed]]")
	secrets := must(b.client.Typed().CoreV1().Secrets(b.namespace).List(b.ctx, metav1.ListOptions{LabelSelector: "owner=helm"}))(b)
	b.want("releases are in Secrets", len(secrets.Items) == 3, fmt.Sprint(!inMemory))

	b.check(h.Uninstall(b.ctx, "port", wait))
	b.want("uninstalled", []any{apierrors.IsNotFound(errorOf(b.get(configMap("paint", "")))), b.releases(h), must(b.factory.Has(b.ctx, "boats."+b.group))(b)}, "[true [] true]")
	b.want("connections", tap.dials.Load(), "1")
}

func TestHelmChecksAndUpgradesCRDs(t *testing.T) {
	onEachServer(t, func(b *bed) {
		h := must(helm.New(b.client, helm.Config{}))(b)
		must(h.Install(b.ctx, b.spec(b.chart(seats), nil), helm.Options{}))(b)
		must(h.Upgrade(b.ctx, b.spec(b.chart(seats+", oars: {type: integer}"), nil), helm.Options{}))(b)
		b.apply(boat("mine", "oars: 2"))

		narrow := b.spec(b.chart(seats), map[string]any{"dock": map[string]any{"enabled": true}})
		_, err := h.Upgrade(b.ctx, narrow, helm.Options{})
		b.wantError(err, "NS/mine in v1 loses spec.oars")
		b.want("nothing has changed", []any{b.releases(h), must(b.factory.Has(b.ctx, "docks."+b.group))(b)}, "[[port 2 deployed] false]")
		must(h.Upgrade(b.ctx, narrow, helm.Options{SkipCRDs: true}))(b)
		b.want("skipped", must(b.get(boat("mine", "")))(b).Object["spec"], "map[oars:2]")
		narrow.Values = nil
		must(h.Upgrade(b.ctx, narrow, helm.Options{CRDs: crd.InstallOptions{Force: true}}))(b)
		b.want("forced, with the last values", []any{must(b.get(boat("mine", "")))(b).Object["spec"], must(b.factory.Has(b.ctx, "docks."+b.group))(b)}, "[map[] true]")
	})
}

func TestHelmTakesTurnsWithTheCommand(t *testing.T) {
	onEachServer(t, func(b *bed) {
		program, dir := b.tool("helm"), b.chart(seats)
		command := func(args ...string) string {
			b.Helper()
			output, err := b.run("", program, append(args, "--namespace", b.namespace)...)
			if err != nil {
				b.Fatal(err, output)
			}
			return output
		}
		h := must(helm.New(b.client, helm.Config{}))(b)
		must(h.Install(b.ctx, b.spec(dir, map[string]any{"extra": true}), helm.Options{}))(b)
		b.wantText(command("list"), "port", "deployed")
		command("upgrade", "port", dir, "--set", "colour=green")
		b.want("after the command", []any{b.paint(), b.releases(h)}, "[map[colour:green found:NS] [port 2 deployed]]")
		must(h.Upgrade(b.ctx, b.spec(dir, map[string]any{"colour": "blue"}), helm.Options{}))(b)
		command("rollback", "port", "1")
		b.want("after its rollback", b.paint(), "map[colour:red extra:here found:NS]")
		must(h.Rollback(b.ctx, "port", 2, helm.Options{}))(b)
		managers := must(b.get(configMap("paint", "")))(b).GetManagedFields()
		b.want("after ours", []any{b.paint(), len(managers), managers[0].Manager}, "[map[colour:green found:NS] 1 helm]")
		b.check(h.Uninstall(b.ctx, "port", helm.Options{Wait: true}))
		// The command applies the CRDs of a new release, which must not conflict with what is left of ours.
		command("install", "port", b.chart(seats+", oars: {type: integer}"))
		b.want("its new release", b.releases(h), "[port 1 deployed]")
	})
}

func TestHelmStopsWithItsContext(t *testing.T) {
	onEachServer(t, func(b *bed) {
		tap := b.tap()
		h := must(helm.New(must(client.New(tap.config))(b), helm.Config{Namespace: b.namespace}))(b)
		spec := b.spec(b.chart(seats), map[string]any{"stuck": true})
		ctx, cancel := context.WithCancel(b.ctx)
		defer cancel()
		result := make(chan error, 1)
		go func() { result <- errorOf(h.Install(ctx, spec, helm.Options{Wait: true})) }()
		b.eventually("it waits for the claim", func() bool { return tap.count("/persistentvolumeclaims?") > 0 })
		cancel()
		b.want("the error, and the release", []any{errors.Is(<-result, context.Canceled), b.releases(h)}, "[true [port 1 failed]]")
	})
}

func TestHelmUndoesAFailedUpgrade(t *testing.T) {
	onEachServer(t, func(b *bed) {
		h, dir := must(helm.New(b.client, helm.Config{}))(b), b.chart(seats)
		must(h.Install(b.ctx, b.spec(dir, nil), helm.Options{}))(b)
		b.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: paint, namespace: NS}, data: {extra: theirs}}")
		_, err := h.Upgrade(b.ctx, b.spec(dir, map[string]any{"colour": "blue", "extra": true}), helm.Options{RollbackOnFailure: true})
		b.wantError(err, "rolled back", `conflict with "test"`)
		b.want("afterwards", []any{b.paint(), b.releases(h)}, "[map[colour:red extra:theirs found:NS] [port 3 deployed]]")
	})
}

func TestHelmRendersAPublishedChartAsTheCommandDoes(t *testing.T) {
	charts, _ := filepath.Glob(filepath.Join(corpus(t), "*", "*", "Chart.yaml"))
	if len(charts) == 0 {
		t.Skip("the corpus has no chart")
	}
	onEachServer(t, func(b *bed) {
		dir := filepath.Dir(charts[0])
		h, spec := must(helm.New(b.client, helm.Config{}))(b), b.spec(dir, nil)
		theirs := must(b.run("", b.tool("helm"), "template", spec.Name, dir, "--namespace", b.namespace))(b)
		b.want("the difference", cmp.Diff(strings.Fields(theirs), strings.Fields(must(h.Render(b.ctx, spec))(b))), "")
	})
}

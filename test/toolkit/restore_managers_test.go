package toolkit

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/backup"
	"github.com/coracle/coracle/client"
	"github.com/coracle/coracle/client/helm"
	"github.com/coracle/coracle/crd"
)

// fieldOwners describes the managedFields of objects, with their owners' names in place of UIDs. It leaves out
// the entries of a cluster's own controllers, which come and go.
func (b *bed) fieldOwners(texts ...string) string {
	b.Helper()
	var lines []string
	for _, text := range texts {
		live := must(b.get(text))(b)
		for _, entry := range live.GetManagedFields() {
			fields := string(entry.FieldsV1.GetRawBytes())
			for _, owner := range live.GetOwnerReferences() {
				fields = strings.ReplaceAll(fields, string(owner.UID), owner.Name)
			}
			if entry.Manager != "kube-controller-manager" && (entry.Subresource != "status" || live.GetKind() != "CustomResourceDefinition") {
				lines = append(lines, fmt.Sprintln(live.GetName(), entry.Manager, entry.Operation, entry.Subresource, fields))
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// applyGently applies as the manager of [bed.apply], but fails on a conflict.
func (b *bed) applyGently(texts ...string) {
	b.Helper()
	must(b.client.Apply(b.ctx, b.objects(texts...), client.ApplyOptions{FieldManager: "test"}))(b)
}

func restoreKeepsFieldManagers(b *bed) {
	definition := kindCRD("GROUP", "Boat", "Namespaced", "v1"+scalable)
	b.apply(definition)
	b.register()
	early, late, plain := boat("b", "size: 2"), settings("late", "a: b"), settings("plain", "a: b")
	all := []string{boat("a", "size: 1"), early, late, object("v1 Secret", "key", "stringData: {a: b}")}
	b.apply(append(all, appreg("NS", "{group: GROUP, kind: Boat, keepStatus: true}"))...)
	maps, _ := b.named(plain)
	must(maps.Create(b.ctx, b.objects(plain)[0], metav1.CreateOptions{FieldManager: "script"}))(b)
	b.own(all[0], true, early, late)
	b.patch(all[0], `[{"op": "add", "path": "/status", "value": {"size": 1}}]`, "status")
	all = append(all, plain)
	want, ofDefinition := b.fieldOwners(all...), b.fieldOwners(definition)
	snapshot := b.take(b.server.Config, b.mine())

	b.restore(snapshot, b.toCopy())
	copies := make([]string, len(all))
	for i := range all {
		copies[i] = inCopy(all[i])
	}
	b.want("after a restore", b.fieldOwners(copies...), want)
	b.patch(inCopy(late), `[{"op": "replace", "path": "/data/a", "value": "edited"}]`)
	options := b.toCopy()
	options.Update = true
	b.want("an update", changes(b.restore(snapshot, options)), "[ConfigMap late updated]")
	b.want("after an update", b.fieldOwners(copies...), want)

	// A run that dies between an object's two requests is finished by the next.
	other := b.emptyCoracle()
	ctx, kill := context.WithCancel(b.ctx)
	defer kill()
	tap := other.tap()
	tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/secrets/") {
			kill()
			return nil, context.Canceled
		}
		return next.RoundTrip(r)
	})
	b.wantError(errorOf(backup.Restore(ctx, tap.config, snapshot, backup.RestoreOptions{})), "canceled")
	b.wantText(other.fieldOwners(all[3]), "coracle-backup")
	other.restore(snapshot, backup.RestoreOptions{})
	b.want("after two runs", other.fieldOwners(all...), want)
	b.want("the CRD", other.fieldOwners(definition), ofDefinition)
}

func suspensionKeepsFieldManagers(b *bed) {
	b.install(kindCRD("GROUP", "Punt", "Namespaced", "v1"))
	b.register()
	web := func(replicas string) string {
		return object("apps/v1 Deployment", "web", "spec: {replicas: "+replicas+", "+podTemplate+"}")
	}
	all := []string{web("1"), object("GROUP/v1 Punt", "a, finalizers: [example.com/sink]", "spec: {size: 4}"), settings("log", "")}
	b.apply(append(all, appreg("NS", "{group: GROUP, kind: Punt, stashStrategy: {stashCR: true}}"))...)
	b.own(all[1], true, all[2])
	want := b.fieldOwners(all...)
	options := b.toCopy()
	options.Suspend = true
	b.restore(b.take(b.server.Config, b.mine()), options)
	must(backup.Suspend(b.ctx, b.server.Config, b.mine()))(b)
	b.wantText(b.fieldOwners(all[0]), `web test Apply  {"f:spec":{"f:replicas":{}`)
	must(backup.Activate(b.ctx, b.server.Config, backup.Selection{Namespaces: []string{b.namespace, b.namespace + "-copy"}}))(b)
	b.want("after an activation", b.fieldOwners(all...), want)
	b.want("of a suspended copy", b.fieldOwners(inCopy(all[0]), inCopy(all[1]), inCopy(all[2])), want)
	b.applyGently(web("0"), inCopy(web("0")))
}

func helmUpgradesARestoredRelease(b *bed) {
	program, dir := b.tool("helm"), b.chart(seats)
	run := func(b *bed, args ...string) {
		b.Helper()
		if output, err := b.run("", program, append(args, "port", dir, "--namespace", b.namespace)...); err != nil {
			b.Fatal(err, output)
		}
	}
	run(b, "install", "--set", "extra=true")
	other := b.emptyCoracle()
	other.restore(b.takeWith(backup.TakeOptions{Selection: b.mine(), Unregistered: true}), backup.RestoreOptions{Only: b.mine()})
	run(other, "upgrade", "--set", "colour=green")
	other.want("the upgraded release", other.paint(), "map[colour:green found:NS]")
}

func TestHelmForcesAReleaseThatWasAppliedClientSide(t *testing.T) {
	onEachServer(t, func(b *bed) {
		dir, force := b.chart(seats), helm.Options{ForceConflicts: true}
		if output, err := b.run("", b.tool("helm"), "install", "port", dir, "--server-side=false", "--namespace", b.namespace); err != nil {
			b.Fatal(err, output)
		}
		h := must(helm.New(b.client, helm.Config{}))(b)
		b.apply(settings("paint", "colour: theirs"))
		upgraded := must(h.Upgrade(b.ctx, b.spec(dir, map[string]any{"colour": "blue"}), force))(b)
		b.want("upgraded", []any{b.paint(), upgraded.ApplyMethod}, "[map[colour:blue found:NS] csa]")
		must(h.Rollback(b.ctx, "port", 0, force))(b)
		b.want("rolled back", b.paint(), "map[colour:red found:NS]")
	})
}

func TestDefinitionWritesKeepFieldManagers(t *testing.T) {
	onEachServer(t, func(b *bed) {
		first := boatsCRD(version("v1", true, seats))
		b.apply(first, boat("a", "seats: 1"))
		ofDefinition, ofBoat := b.fieldOwners(first), b.fieldOwners(boat("a", ""))
		b.install(boatsCRD(version("v1", false, seats), version("v2", true, seats)))
		must(b.factory.Migrate(b.ctx, "boats."+b.group, crd.MigrateOptions{}))(b)
		b.want("the CRD", b.fieldOwners(first), ofDefinition)
		b.want("the object", b.fieldOwners(boat("a", "")), ofBoat)
		b.applyGently(boatsCRD(version("v2", true, seats)))
	})
}

func TestRegistrationKeepsFieldManagers(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	b.install(kindCRD("GROUP", "Boat", "Namespaced", "v1"))
	b.register()
	edited := appreg("boat", "{group: GROUP, version: v1, kind: Boat, keepStatus: true}")
	b.apply(edited)
	b.install(kindCRD("GROUP", "Boat", "Namespaced", "v1", "v2"))
	b.register()
	b.want("versions", b.field(edited, "resources.#.version"), `["v1","v2"]`)
	b.applyGently(edited)
}

// The first release wrote this archive, of a Helm release, a Service, and a StatefulSet that owns its claim.
func TestArchiveWithoutManagersIsRestored(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	archive := must(os.ReadFile("../../backup/testdata/format-1-without-managers.tar.gz"))(b)
	snapshot := must(backup.Read(b.ctx, bytes.NewReader(archive), backup.ReadOptions{}))(b)
	defer func() { b.check(snapshot.Close()) }()
	b.namespace = "shop"
	b.want("outcomes", len(changes(b.restore(snapshot, backup.RestoreOptions{}))), "6")
	b.want("a second run", changes(b.restore(snapshot, backup.RestoreOptions{})), "[]")
	b.want("the chosen port", b.field(object("v1 Service", "web", ""), "spec.ports.1.nodePort"), "30081")
	b.want("the claim's owner", b.field(claimWithVolume("data-db-0", ""), "metadata.ownerReferences.0.uid"),
		b.field(statefulSetWithClaims("db"), "metadata.uid"))
	b.applyGently(settings("settings", "mode: two"))
}

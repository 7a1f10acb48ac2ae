package toolkit

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/backup"
	"github.com/coracle/coracle/crd"
	"github.com/coracle/coracle/internal/manifest"
)

// object returns a manifest in the test's namespace, or with a name such as "/a" in none.
func object(kind, name, fields string) string {
	apiVersion, kind, _ := strings.Cut(kind, " ")
	namespace := "NS"
	if bare, clusterScoped := strings.CutPrefix(name, "/"); clusterScoped {
		name, namespace = bare, `""`
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, %s}", apiVersion, kind, namespace, name, fields)
}

func settings(name, data string) string { return object("v1 ConfigMap", name, "data: {"+data+"}") }

const (
	podSpec     = "{restartPolicy: Never, containers: [{name: a, image: a}]}"
	podTemplate = "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}"
)

func (b *bed) own(owner string, controller bool, dependents ...string) {
	b.Helper()
	o := must(b.get(owner))(b)
	for _, dependent := range dependents {
		objects, _ := b.named(dependent)
		d := must(b.get(dependent))(b)
		d.SetOwnerReferences(append(d.GetOwnerReferences(), metav1.OwnerReference{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Name: o.GetName(), UID: o.GetUID(), Controller: &controller}))
		must(objects.Update(b.ctx, d, metav1.UpdateOptions{}))(b)
	}
}

// alias gives a bed on another server this one's names.
func (b *bed) alias(other *bed) *bed {
	other.namespace, other.group = b.namespace, b.group
	return other
}

func (b *bed) emptyCoracle() *bed {
	// Another release would give the objects other defaults.
	clients := must(discovery.NewDiscoveryClientForConfig(b.server.Config))(b)
	other, _ := ownCoracle(b.T, coracle.Config{KubernetesVersion: "1." + must(clients.ServerVersion())(b).Minor})
	return b.alias(other)
}

// take goes through an archive.
func (b *bed) take(config *rest.Config, selection backup.Selection) *backup.Snapshot {
	b.Helper()
	taken := must(backup.Take(b.ctx, config, backup.TakeOptions{Selection: selection}))(b)
	var archive bytes.Buffer
	b.check(taken.Write(b.ctx, &archive))
	b.check(taken.Close())
	read := must(backup.Read(b.ctx, &archive, backup.ReadOptions{}))(b)
	b.Cleanup(func() { b.check(read.Close()) })
	return read
}

func (b *bed) mine() backup.Selection { return backup.Selection{Namespaces: []string{b.namespace}} }

func (b *bed) restore(snapshot *backup.Snapshot, options backup.RestoreOptions) []backup.Outcome {
	b.Helper()
	return must(backup.Restore(b.ctx, b.server.Config, snapshot, options))(b)
}

// changes lists the outcomes other than those that left an object unchanged.
func changes(outcomes []backup.Outcome) (lines []string) {
	for _, o := range outcomes {
		if o.Action != backup.Unchanged {
			lines = append(lines, fmt.Sprint(o.Kind, " ", o.Name, " ", o.Action))
		}
	}
	slices.Sort(lines)
	return lines
}

// stored reads objects from the server, without what every cluster assigns. It checks each owner's UID.
func (b *bed) stored(objects []*unstructured.Unstructured) map[string]map[string]any {
	b.Helper()
	all, names := map[string]map[string]any{}, map[types.UID]string{}
	var live []*unstructured.Unstructured
	for _, wanted := range objects {
		o := must(must(b.client.Resource(b.ctx, wanted))(b).Get(b.ctx, wanted.GetName(), metav1.GetOptions{}))(b)
		live, names[o.GetUID()] = append(live, o), o.GetKind()+" "+o.GetNamespace()+"/"+o.GetName()
	}
	for _, o := range live {
		all[names[o.GetUID()]] = o.Object
		owners := o.GetOwnerReferences()
		for i, owner := range owners {
			owners[i].UID = types.UID(names[owner.UID])
			if owners[i].UID == "" {
				b.Fatalf("%s has an owner that is not there: %v", o.GetName(), owner)
			}
		}
		slices.SortFunc(owners, func(a, b metav1.OwnerReference) int { return strings.Compare(a.Name, b.Name) })
		o.SetOwnerReferences(owners)
		for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
			unstructured.RemoveNestedField(o.Object, "metadata", field)
		}
		if o.GetKind() == "CustomResourceDefinition" {
			delete(o.Object, "status")
		}
	}
	return all
}

func (b *bed) wantSame(got, want map[string]map[string]any) {
	b.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		b.Fatal(diff)
	}
}

// fleet sets up an owner graph, with a diamond, a circle, a cluster-scoped owner and an owned namespace.
func (b *bed) fleet() []*unstructured.Unstructured {
	definitions := []string{kindCRD("GROUP", "Boat", "Namespaced", "v1"+scalable), kindCRD("GROUP", "Port", "Cluster", "v1")}
	b.install(definitions...)
	port, namespace := object("GROUP/v1 Port", "/home", "spec: {depth: 9007199254740993, note: 'ü <&>', none: null}"), object("v1 Namespace", "/NS", "")
	a, left, right, z := boat("a", "size: 1"), boat("left", ""), boat("right", "size: 0"), boat("z", "size: 3")
	web, account := object("apps/v1 Deployment", "web", "spec: {replicas: 2, "+podTemplate+"}"), object("v1 ServiceAccount", "crew", "")
	all := []string{port, a, left, right, z, web, account, settings("one", "a: b"), settings("two", ""), object("v1 Secret", "key", "data: {k: AAE=}"),
		object("rbac.authorization.k8s.io/v1 Role", "'system:crew'", "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"), appreg("boat", "{group: GROUP, version: v1, kind: Boat, keepStatus: true}")}
	b.register()
	b.apply(all...)
	b.own(port, true, z, namespace)
	b.own(z, true, left, right, account)
	b.own(left, true, a, web)
	b.own(right, false, a)
	b.own(settings("one", ""), false, settings("two", ""))
	b.own(settings("two", ""), false, settings("one", ""))
	b.patch(z, `[{"op": "add", "path": "/status", "value": {"size": 3}}]`, "status")
	return b.objects(slices.Concat(all, definitions, []string{namespace})...)
}

// corpusExamples installs the corpus, and creates each example that a server takes under a name of its own.
func (b *bed) corpusExamples() (created []*unstructured.Unstructured) {
	if os.Getenv("CORACLE_CORPUS") == "" {
		return nil
	}
	definitions := must(crd.FromFiles(must(filepath.Glob(filepath.Join(corpus(b.T), "*", "crds")))(b)...))(b)
	must(b.factory.Install(b.ctx, definitions, crd.InstallOptions{}))(b)
	var entries []string
	for _, d := range definitions {
		entries = append(entries, fmt.Sprintf("{group: %s, kind: %s, keepStatus: true}", d.Spec.Group, d.Spec.Names.Kind))
	}
	b.apply(appreg("corpus", strings.Join(entries, ", ")))
	for _, file := range must(filepath.Glob(filepath.Join(corpus(b.T), "*", "examples", "*.y*ml")))(b) {
		documents, _ := manifest.Parse(file, must(os.ReadFile(file))(b)) // some are templates
		for _, document := range documents {
			o := document.Object
			i := slices.IndexFunc(definitions, func(d *crd.Definition) bool {
				return d.Spec.Group == o.GroupVersionKind().Group && d.Spec.Names.Kind == o.GetKind()
			})
			if i < 0 {
				continue
			}
			o.SetName(fmt.Sprint("example-", len(created)))
			o.SetOwnerReferences(nil)
			o.SetNamespace("")
			if definitions[i].Spec.Scope == "Namespaced" {
				o.SetNamespace(b.namespace)
			}
			if objects, err := b.client.Resource(b.ctx, o); err == nil && errorOf(objects.Create(b.ctx, o, metav1.CreateOptions{})) == nil {
				created = append(created, o)
			}
		}
	}
	b.Logf("%d examples", len(created))
	if len(created) < 100 {
		b.Fatal("too few examples were created")
	}
	return created
}

func TestRoundTrip(t *testing.T) {
	onOwnServers(t, func(middle *bed) {
		first, _ := ownCoracle(middle.T, coracle.Config{})
		objects := append(first.fleet(), first.corpusExamples()...)
		want := first.stored(objects)
		first.alias(middle).restore(first.take(first.server.Config, first.mine()), backup.RestoreOptions{})

		// Once the collector has dealt with a later object of each owner's kind, it has seen the restored ones.
		for _, owner := range []string{boat("gone", ""), object("GROUP/v1 Port", "/gone", "")} {
			middle.apply(owner, settings("orphan", ""))
			middle.own(owner, true, settings("orphan", ""))
			owners, name := middle.named(owner)
			middle.check(owners.Delete(middle.ctx, name, metav1.DeleteOptions{}))
			middle.eventually("the collector has run", func() bool { return middle.field(settings("orphan", ""), "kind") == "gone" })
		}
		middle.wantSame(middle.stored(objects), want)

		last, snapshot := first.emptyCoracle(), middle.take(middle.server.Config, first.mine())
		first.want("inconsistent", snapshot.Report().Inconsistent, "")
		last.restore(snapshot, backup.RestoreOptions{})
		last.wantSame(last.stored(objects), want)
		last.want("a second restore", changes(last.restore(snapshot, backup.RestoreOptions{Update: true})), "[]")
	})
}

func TestRestoreFinishesAfterAnInterruption(t *testing.T) {
	t.Parallel()
	source, _ := ownCoracle(t, coracle.Config{})
	objects := source.fleet()
	want, snapshot := source.stored(objects), source.take(source.server.Config, source.mine())
	for limit := int64(1); ; limit++ {
		b := source.emptyCoracle()
		ctx, interrupt := context.WithCancel(b.ctx)
		tap := b.tap()
		var writes atomic.Int64
		tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			response, err := next.RoundTrip(r)
			if r.Method != http.MethodGet && writes.Add(1) == limit {
				interrupt()
			}
			return response, err
		})
		_, err := backup.Restore(ctx, tap.config, snapshot, backup.RestoreOptions{})
		interrupt()
		if writes.Load() < limit {
			b.check(err)
			b.want("writes to interrupt", limit > int64(len(objects)), "true")
			return
		}
		b.restore(snapshot, backup.RestoreOptions{})
		b.wantSame(b.stored(objects), want)
	}
}

// A writer raises a counter in three kinds in turn, so at any real moment they fall by at most one from first to last.
func TestBackupIsAStateThatExisted(t *testing.T) {
	onOwnServers(t, func(b *bed) {
		b.install(kindCRD("GROUP", "Boat", "Namespaced", "v1"))
		b.register()
		counters := []string{settings("counter", ""), boat("counter", ""), object("v1 Secret", "counter", "")}
		b.apply(counters...)
		b.together(8, func(i int) error {
			objects, _ := b.named(counters[0])
			for j := range 40 {
				if _, err := objects.Create(b.ctx, b.objects(settings(fmt.Sprint("a-page-", i, "-", j), ""))[0], metav1.CreateOptions{}); err != nil {
					return err
				}
			}
			return nil
		})
		var next atomic.Int64
		var writing sync.Mutex
		write := func() {
			writing.Lock()
			defer writing.Unlock()
			n := int(next.Add(1)) - 1
			b.patch(counters[n%3], fmt.Sprintf(`[{"op": "add", "path": "/metadata/labels", "value": {"count": "%d"}}]`, n/3+1))
		}
		tap := b.tap()
		tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			write()
			return next.RoundTrip(r)
		})
		for range 3 {
			snapshot, counts := b.take(tap.config, b.mine()), map[string]int{}
			for o, err := range snapshot.Objects() {
				if must(o, err)(b).GetName() == "counter" {
					counts[o.GetKind()], _ = strconv.Atoi(o.GetLabels()["count"])
				}
			}
			first, second, third := counts["ConfigMap"], counts["Boat"], counts["Secret"]
			if first == 0 || first < second || second < third || first > third+1 || snapshot.Report().ResourceVersion == "" {
				b.Fatalf("no moment had %v: %+v", counts, snapshot.Report())
			}
			b.want("ConfigMaps", snapshot.Report().Kinds["ConfigMap"], "321")
		}
	})
}

func TestBackupStartsAgainAfterA410(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{WatchWindow: 500 * time.Millisecond})
	b.apply(settings("a", "v: old"))
	tap := b.tap()
	var once sync.Once
	tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "/secrets") {
			once.Do(func() {
				b.apply(settings("b", ""), object("v1 Secret", "b", ""))
				b.eventually("the version is forgotten", func() bool {
					response, err := next.RoundTrip(r.Clone(b.ctx))
					b.check(err)
					return response.Body.Close() == nil && response.StatusCode == http.StatusGone
				})
			})
		}
		return next.RoundTrip(r)
	})
	report := b.take(tap.config, b.mine()).Report()
	b.want("the second snapshot", []any{report.Kinds["ConfigMap"], report.Kinds["Secret"], report.Inconsistent}, "[2 1 ]")

	for code, reason := range map[int]string{http.StatusGone: "moved on", http.StatusBadRequest: "cannot list at"} {
		tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
			if r.URL.Query().Has("resourceVersionMatch") {
				return answer(code, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d}`, code)), nil
			}
			return next.RoundTrip(r)
		})
		report = b.take(tap.config, b.mine()).Report()
		b.want("without one", []any{report.Kinds["ConfigMap"], report.ResourceVersion}, "[2 ]")
		b.wantText(report.Inconsistent, reason)
	}
}

func TestBackupSelects(t *testing.T) {
	onOwnServers(t, func(b *bed) {
		b.install(kindCRD("GROUP", "Boat", "Namespaced", "v1"))
		b.register()
		b.install(kindCRD("GROUP", "Raft", "Namespaced", "v1"), kindCRD("GROUP", "Punt", "Namespaced", "v1"))
		web, set := object("apps/v1 Deployment", "web", "spec: {"+podTemplate+"}"), object("apps/v1 ReplicaSet", "web", "spec: {"+podTemplate+"}")
		pod := func(name string) string { return object("v1 Pod", name, "spec: "+podSpec) }
		b.apply(web, set, pod("made"), pod("bare"), boat("a, labels: {app: x}", ""), object("GROUP/v1 Raft", "a", ""), settings("kube-root-ca.crt", ""),
			object("v1 Service", "web", "spec: {selector: {a: b}, ports: [{port: 80}]}"), object("v1 Endpoints", "web", ""), object("v1 Endpoints", "manual", ""),
			object("coordination.k8s.io/v1 Lease", "a", ""), object("v1 Event", "a", "involvedObject: {namespace: NS}"))
		b.own(web, true, set)
		b.own(set, true, pod("made"))
		names := func(selection backup.Selection) (names []string) {
			for o, err := range b.take(b.server.Config, selection).Objects() {
				if must(o, err)(b).GetKind() != "ServiceAccount" {
					names = append(names, o.GetKind()+"/"+o.GetName())
				}
			}
			return names
		}
		const frame = "Namespace/NS ApplicationRegistration/boat CustomResourceDefinition/applicationregistrations.coracle.dev CustomResourceDefinition/boats.GROUP]"
		b.want("by namespace", names(b.mine()), "[Deployment/web Endpoints/manual Pod/bare Service/web Boat/a "+frame)
		b.want("by label", names(backup.Selection{Labels: "app=x"}), "[Boat/a "+frame)
		b.want("by kind", names(backup.Selection{Kinds: []string{"deploy", "rafts." + b.group}}), "[Deployment/web Raft/a Namespace/NS CustomResourceDefinition/rafts.GROUP]")
		b.want("unregistered", b.take(b.server.Config, b.mine()).Report().Unregistered, "[Raft.GROUP]")
		b.apply(object("apiregistration.k8s.io/v1 APIService", "/v1.metrics.k8s.io",
			"spec: {group: metrics.k8s.io, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: NS, name: absent}}"))
		b.want("notes", b.take(b.server.Config, b.mine()).Report().Notes, "[left out the aggregated APIs: v1.metrics.k8s.io]")
		for want, selection := range map[string]backup.Selection{
			`no namespace "absent"`: {Namespaces: []string{"absent"}}, `no kind "baot"`: {Kinds: []string{"baot"}}, "label selector": {Labels: "a in"},
		} {
			b.wantError(errorOf(backup.Take(b.ctx, b.server.Config, backup.TakeOptions{Selection: selection})), want)
		}
	})
}

func TestRestoreBesideTheOriginal(t *testing.T) {
	onOwnServers(t, func(b *bed) {
		b.install(kindCRD("GROUP", "Boat", "Namespaced", "v1"+scalable))
		b.register()
		service := object("v1 Service", "web", "spec: {type: NodePort, ports: [{name: a, port: 80}, {name: b, port: 81, nodePort: 30081}]}")
		job := object("batch/v1 Job", "once", "spec: {template: {spec: "+podSpec+"}}")
		binding := object("rbac.authorization.k8s.io/v1 RoleBinding", "crew", "roleRef: {kind: Role, name: a}, subjects: [{kind: ServiceAccount, name: a, namespace: NS}]")
		unsaved := object("coordination.k8s.io/v1 Lease", "a", "")
		b.apply(service, job, binding, boat("a", "size: 1"), settings("a", "k: old"), unsaved, object("v1 Pod", "done", "spec: "+podSpec))
		b.own(unsaved, true, settings("a", ""))
		b.patch(boat("a", ""), `[{"op": "add", "path": "/status", "value": {"size": 1}}]`, "status")
		b.patch(object("v1 Pod", "done", ""), `[{"op": "add", "path": "/status/phase", "value": "Succeeded"}]`, "status")
		snapshot := b.take(b.server.Config, backup.Selection{Namespaces: []string{b.namespace}, ExcludeKinds: []string{"sa"}})
		copied := func(text string) string { return strings.Replace(text, "NS", "NS-copy", 1) }
		options := backup.RestoreOptions{Namespaces: map[string]string{b.namespace: b.namespace + "-copy"}, DryRun: true}
		const created = "[Boat a created ConfigMap a created Job once created Namespace NS-copy created Pod done skipped RoleBinding crew created Service web created]"
		b.want("a dry run", changes(b.restore(snapshot, options)), created)
		b.want("it wrote nothing", b.field(object("v1 Namespace", "/NS-copy", ""), "kind"), "gone")
		options.DryRun = false
		b.want("a copy", changes(b.restore(snapshot, options)), created)
		b.want("subjects", b.field(copied(binding), "subjects.0.namespace"), `"NS-copy"`)
		b.want("status and owner", b.field(copied(boat("a", "")), "status")+b.field(copied(settings("a", "")), "metadata.ownerReferences"), "")
		elsewhere := b.emptyCoracle()
		elsewhere.restore(snapshot, backup.RestoreOptions{})
		b.want("a chosen port", elsewhere.field(service, "spec.ports.1.nodePort"), "30081")

		assigned := b.field(service, "spec.[clusterIP,ports]")
		b.patch(settings("a", ""), `[{"op": "add", "path": "/data", "value": {"k": "new", "more": "x"}}]`)
		for _, text := range []string{service, job} {
			b.patch(text, `[{"op": "add", "path": "/metadata/annotations", "value": {"a": "b"}}]`)
		}
		b.want("by default", changes(b.restore(snapshot, backup.RestoreOptions{})), "[ConfigMap a skipped Job once skipped Pod done skipped Service web skipped]")
		const updated = "[ConfigMap a updated Job once updated Pod done skipped Service web updated]"
		var diffs string
		b.want("would update", changes(b.restore(snapshot, backup.RestoreOptions{Update: true, DryRun: true, Diff: func(_ backup.Outcome, before, after []byte) {
			diffs += string(before) + " to " + string(after)
		}})), updated)
		b.wantText(diffs, `"data":{"k":"new","more":"x"}`, ` to {"apiVersion":"v1","data":{"k":"old"}`)
		b.want("update", changes(b.restore(snapshot, backup.RestoreOptions{Update: true})), updated)
		b.want("data", b.field(settings("a", ""), "[data,metadata.ownerReferences.0.kind]"), `[{"k":"old"},"Lease"]`)
		b.want("what the cluster assigned", b.field(service, "spec.[clusterIP,ports]"), assigned)
		b.wantError(errorOf(backup.Restore(b.ctx, b.server.Config, snapshot, backup.RestoreOptions{Namespaces: map[string]string{"absent": "a"}})), `no namespace "absent"`)
	})
}

func TestRestoreFindsACommonVersion(t *testing.T) {
	t.Parallel()
	source, _ := ownCoracle(t, coracle.Config{})
	source.install(kindCRD("GROUP", "Boat", "Namespaced", "v1", "v2beta1", "v2"), kindCRD("GROUP", "Raft", "Namespaced", "v1"))
	source.register()
	raft := object("GROUP/v1 Raft", "a", "")
	scaler := object("autoscaling/v1 HorizontalPodAutoscaler", "a", "spec: {maxReplicas: 3, targetCPUUtilizationPercentage: 70, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}")
	source.apply(boat("a", "size: 1"), raft, scaler, settings("boats", ""), settings("rafts", ""))
	source.own(boat("a", ""), true, settings("boats", ""))
	source.own(raft, true, settings("rafts", ""))
	b := source.emptyCoracle()
	b.install(kindCRD("GROUP", "Boat", "Namespaced", "v2beta1", "v2", "v3"), kindCRD("GROUP", "Raft", "Namespaced", "v2"))
	tap := b.tap()
	tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasPrefix(r.URL.Path, "/apis/autoscaling/v2") {
			return answer(http.StatusNotFound, ""), nil
		}
		return next.RoundTrip(r)
	})
	outcomes, err := backup.Restore(b.ctx, tap.config, source.take(source.server.Config, source.mine()), backup.RestoreOptions{})
	b.wantError(err, "2 of", "no common version: the backup has v1, and the server v2")
	b.wantText(fmt.Sprintf("%#v", outcomes), "its owner Raft.GROUP NS/a was not restored", "written in v2, as the server does not serve v1")
	b.want("the owner's version", b.field(settings("boats", ""), "metadata.ownerReferences.0.apiVersion"), `"GROUP/v3"`)
	b.want("a built-in kind", b.field(scaler, "spec.targetCPUUtilizationPercentage"), "70")
}

func TestFormatOneIsStillRestored(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	snapshot := must(backup.Read(b.ctx, bytes.NewReader(must(os.ReadFile("../../backup/testdata/format-1.tar.gz"))(b)), backup.ReadOptions{}))(b)
	outcomes := b.restore(snapshot, backup.RestoreOptions{Suspend: true, Namespaces: map[string]string{"shop": b.namespace}})
	b.check(snapshot.Close())
	b.wantText(strings.Join(changes(outcomes), ","), "ApplicationRegistration boat created,Boat otter created,ConfigMap log created", "HorizontalPodAutoscaler otter created")
	otter := object("example.com/v1 Boat", "otter", "")
	b.want("seats", b.field(otter, "spec.seats"), "0")
	b.want("owner", b.field(settings("log", ""), "metadata.ownerReferences.0.uid"), b.field(otter, "metadata.uid"))
}

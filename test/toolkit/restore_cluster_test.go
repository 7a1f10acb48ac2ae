package toolkit

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/backup"
	"github.com/coracle/coracle/internal/testbed"
)

// TestBackupsOnACluster runs its cases in turn on one Coracle and on one kube-apiserver, which is slow to start.
// kube-apiserver has the real workload controllers, and keeps its PodTemplates in a second etcd.
func TestBackupsOnACluster(t *testing.T) {
	t.Parallel()
	type scenario struct {
		name string
		run  func(*bed)
	}
	everywhere := []scenario{
		{"a whole backup", backupIsWholeOrSaysSo},
		{"field managers", restoreKeepsFieldManagers},
		{"suspension and field managers", suspensionKeepsFieldManagers},
		{"helm upgrade", helmUpgradesARestoredRelease},
		{"node ports", restoreKeepsFreeNodePorts},
		{"a webhook that comes up", restoreAwaitsAWebhook},
		{"a tightened CRD", backupWarnsOfRefusedObjects},
	}
	runAll := func(t *testing.T, server *testbed.Server, scenarios []scenario) {
		for _, s := range scenarios {
			t.Run(s.name, func(t *testing.T) { s.run(newBed(t, server)) })
		}
	}
	t.Run("coracle", func(t *testing.T) {
		b, _ := ownCoracle(t, coracle.Config{})
		runAll(t, b.server, everywhere)
	})
	t.Run("reference", func(t *testing.T) {
		runAll(t, referenceWithWorkloads(t), append(everywhere,
			scenario{"controllers", controllersCannotSpoilARestore},
			scenario{"a retained volume", func(b *bed) { restoredClaimGetsItsRetainedVolume(b) }},
			scenario{"workloads with --all", restoreOfAllAddsNoPods},
			scenario{"another clock", backupReadsAKindWithItsOwnClock}))
	})
}

func referenceWithWorkloads(t *testing.T) *testbed.Server {
	binaries, dir := testbed.Folder(t, "CORACLE_REFERENCE"), t.TempDir()
	addresses := must(testbed.FreeAddresses(2))(t)
	url := "http://" + addresses[0]
	etcd := exec.Command(filepath.Join(binaries, "etcd"), "--data-dir", filepath.Join(dir, "second-etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", url, "--advertise-client-urls", url, "--listen-peer-urls", "http://"+addresses[1])
	must(0, etcd.Start())(t)
	t.Cleanup(func() {
		_ = etcd.Process.Kill()
		_ = etcd.Wait()
	})
	(&bed{T: t}).eventually("the second etcd is up", func() bool {
		response, err := http.Get(url + "/health")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	server := must(testbed.Reference{
		Binaries: binaries, NoSync: true, Flags: []string{"--etcd-servers-overrides", "/podtemplates#" + url},
	}.Start(t.Context(), dir))(t)
	t.Cleanup(server.Kill)
	controllers := append(testbed.BuiltInControllers(), testbed.WorkloadControllers()...)
	must(0, testbed.ControlPlane{Binaries: binaries, Controllers: controllers}.Join(server, dir))(t)
	return server
}

// inCopy returns a manifest in the namespace that toCopy maps the test's own to.
func inCopy(text string) string {
	return strings.Replace(text, "namespace: NS", "namespace: NS-copy", 1)
}

func (b *bed) toCopy() backup.RestoreOptions {
	return backup.RestoreOptions{Namespaces: map[string]string{b.namespace: b.namespace + "-copy"}}
}

func (b *bed) takeWith(options backup.TakeOptions) *backup.Snapshot {
	b.Helper()
	snapshot := must(backup.Take(b.ctx, b.server.Config, options))(b)
	b.Cleanup(func() { b.check(snapshot.Close()) })
	return snapshot
}

func (b *bed) deleteObjects(texts ...string) {
	b.Helper()
	for _, text := range texts {
		objects, name := b.named(text)
		b.check(objects.Delete(b.ctx, name, metav1.DeleteOptions{}))
		b.eventually(name+" is gone", func() bool { return b.field(text, "kind") == "gone" })
	}
}

func (b *bed) awaitObject(text string) {
	b.Helper()
	b.eventually(text+" exists", func() bool { return b.field(text, "kind") != "gone" })
}

func claimWithVolume(name, volume string) string {
	return object("v1 PersistentVolumeClaim", name,
		"spec: {accessModes: [ReadWriteOnce], volumeName: '"+volume+"', resources: {requests: {storage: 50Gi}}}")
}

func statefulSetWithClaims(name string) string {
	return object("apps/v1 StatefulSet", name, "spec: {"+podTemplate+`, persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete},
		volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}`)
}

// The restore is held up after each write that a controller answers, so the controller always wins the race.
func controllersCannotSpoilARestore(b *bed) {
	account := object("v1 ServiceAccount", "default", "imagePullSecrets: [{name: registry}]")
	claim, pod := claimWithVolume("data-db-0", "disk"), object("v1 Pod", "db-0", "")
	limits := object("v1 LimitRange", "limits", "spec: {limits: [{type: Container, default: {memory: 64Mi}}]}")
	b.apply(account, claim, limits)
	b.apply(statefulSetWithClaims("db"))
	b.eventually("the set owns its claim", func() bool { return b.field(claim, "metadata.ownerReferences") != "" })
	snapshot := b.take(b.server.Config, b.mine())

	tap := b.tap()
	tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/namespaces") {
			b.awaitObject(inCopy(account))
		} else if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/statefulsets") {
			b.awaitObject(inCopy(pod))
		}
		return response, err
	})
	b.want("outcomes", changes(must(backup.Restore(b.ctx, tap.config, snapshot, b.toCopy()))(b)),
		"[LimitRange limits created Namespace NS-copy created PersistentVolumeClaim data-db-0 created "+
			"ServiceAccount default updated StatefulSet db created]")
	b.want("the claim", b.field(inCopy(claim), "spec.[volumeName,resources.requests.storage]"), `["disk","50Gi"]`)
	b.want("its owners", b.field(inCopy(claim), "metadata.ownerReferences.#.uid"),
		"["+b.field(inCopy(statefulSetWithClaims("db")), "metadata.uid")+"]")
	b.want("the account", b.field(inCopy(account), "imagePullSecrets.0.name"), `"registry"`)
	b.want("the Pod's limit", b.field(inCopy(pod), "spec.containers.0.resources.limits.memory"), `"64Mi"`)
	b.want("a second run", changes(b.restore(snapshot, b.toCopy())), "[]")

	// The same holds in a namespace that an interrupted run has left.
	b.apply(object("v1 Namespace", "/NS-later", ""))
	later := strings.Replace(account, "NS", "NS-later", 1)
	b.awaitObject(later)
	b.restore(snapshot, backup.RestoreOptions{Namespaces: map[string]string{b.namespace: b.namespace + "-later"}})
	b.want("the later account", b.field(later, "imagePullSecrets.0.name"), `"registry"`)
}

func restoreOfAllAddsNoPods(b *bed) {
	web := object("apps/v1 Deployment", "web", "spec: {replicas: 2, "+podTemplate+"}")
	b.apply(web, object("v1 Service", "web", "spec: {selector: {a: b}, ports: [{port: 80}]}"))
	pods := func(namespace string) (names []string) {
		for _, pod := range must(b.client.Typed().CoreV1().Pods(namespace).List(b.ctx, metav1.ListOptions{}))(b).Items {
			names = append(names, fmt.Sprint(pod.Name, " of ", len(pod.OwnerReferences)))
		}
		return names
	}
	b.eventually("the Pods exist", func() bool { return b.field(web, "status.replicas") == "2" })
	snapshot := b.takeWith(backup.TakeOptions{Selection: b.mine(), All: true, Strict: true})
	options := b.toCopy()
	options.Only = b.mine()
	b.restore(snapshot, options)
	b.eventually("the controller has seen the copy", func() bool {
		return b.field(inCopy(web), "status.[observedGeneration,replicas]") == "["+b.field(inCopy(web), "metadata.generation")+",2]"
	})
	b.want("the Pods", pods(b.namespace+"-copy"), fmt.Sprint(pods(b.namespace)))

	options.Namespaces[b.namespace], options.Suspend = b.namespace+"-suspended", true
	b.restore(snapshot, options)
	b.want("the Pods of a suspended copy", pods(b.namespace+"-suspended"), "[]")
}

func backupReadsAKindWithItsOwnClock(b *bed) {
	templates, _ := b.named(object("v1 PodTemplate", "a", ""))
	maps, _ := b.named(settings("a", ""))
	count := 0
	var counting sync.Mutex
	add := func(int) error {
		counting.Lock()
		count++
		template := b.objects(object("v1 PodTemplate", fmt.Sprint("t", count), "template: {spec: "+podSpec+"}"))[0]
		counting.Unlock()
		return errorOf(templates.Create(b.ctx, template, metav1.CreateOptions{}))
	}
	check := func(when string) {
		report := b.take(b.server.Config, backup.Selection{Namespaces: []string{b.namespace}, Kinds: []string{"podtemplates", "cm"}}).Report()
		b.want(when, []any{report.Kinds["PodTemplate"], report.ResourceVersion}, fmt.Sprint("[", count, " ]"))
		b.want("the warning", strings.Split(report.Inconsistent, ",")[0], "podtemplates have resourceVersions of their own")
	}
	b.together(3, add)
	check("with a clock that is behind")
	var main int
	must(fmt.Sscan(must(maps.List(b.ctx, metav1.ListOptions{}))(b).GetResourceVersion(), &main))(b)
	b.together(main+200, add)
	check("with a clock that is ahead")
}

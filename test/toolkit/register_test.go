package toolkit

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/manifest/oldcrd"
	"github.com/coracle/coracle/internal/testbed"
	"github.com/coracle/coracle/registration"
)

// ownCoracle starts a server for one test, as registrations and backups take in the whole of one.
func ownCoracle(t *testing.T, config coracle.Config) (*bed, *coracle.Server) {
	t.Helper()
	if config.DataDir == "" {
		config.DataDir, config.Store = t.TempDir(), coracle.Memory
	}
	server := must(coracle.Start(t.Context(), config))(t)
	t.Cleanup(func() { _ = server.Close() })
	return newBed(t, &testbed.Server{Config: server.RESTConfig(), Kubeconfig: filepath.Join(config.DataDir, "kubeconfig")}), server
}

func ownReference(t *testing.T) *bed {
	t.Helper()
	binaries := testbed.Folder(t, "CORACLE_REFERENCE")
	server := must(testbed.Reference{Binaries: binaries, Controllers: true, NoSync: true}.Start(t.Context(), t.TempDir()))(t)
	t.Cleanup(server.Kill)
	return newBed(t, server)
}

// onOwnServers is onEachServer for a test that needs a whole server.
func onOwnServers(t *testing.T, test func(*bed)) {
	t.Parallel()
	t.Run("coracle", func(t *testing.T) {
		b, _ := ownCoracle(t, coracle.Config{})
		test(b)
	})
	t.Run("reference", func(t *testing.T) { test(ownReference(t)) })
}

// kindCRD returns a CRD that takes any field. Each version is its name, and then any further settings.
func kindCRD(group, kind, scope string, versions ...string) string {
	for i, version := range versions {
		versions[i] = fmt.Sprintf("{name: %s, served: true, storage: %v, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}", version, i == 0)
	}
	plural := strings.ToLower(kind) + "s"
	return fmt.Sprintf("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s}, spec: {group: %[2]s, scope: %s, names: {kind: %s, plural: %[1]s}, versions: [%[5]s]}}",
		plural, group, scope, kind, strings.Join(versions, ", "))
}

const scalable = ", subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}"

func appreg(name, resources string) string {
	return "{apiVersion: coracle.dev/v1alpha1, kind: ApplicationRegistration, metadata: {name: " + name + "}, resources: [" + resources + "]}"
}

// named returns the client and the name of the object that a manifest names.
func (b *bed) named(text string) (dynamic.ResourceInterface, string) {
	b.Helper()
	object := b.objects(text)[0]
	return must(b.client.Resource(b.ctx, object))(b), object.GetName()
}

func (b *bed) patch(text, operations string, subresource ...string) {
	b.Helper()
	objects, name := b.named(text)
	must(objects.Patch(b.ctx, name, types.JSONPatchType, []byte(b.expand(operations)), metav1.PatchOptions{}, subresource...))(b)
}

// field returns a part of a stored object as JSON, or "gone".
func (b *bed) field(text, path string) string {
	b.Helper()
	object, err := b.get(text)
	if apierrors.IsNotFound(err) {
		return "gone"
	}
	return gjson.GetBytes(must(must(object, err)(b).MarshalJSON())(b), path).Raw
}

func (b *bed) register() []registration.Outcome {
	b.Helper()
	return must(must(registration.NewController(b.server.Config, registration.Options{}))(b).Sync(b.ctx))(b)
}

func (b *bed) runController(config *rest.Config) {
	controller := must(registration.NewController(config, registration.Options{}))(b)
	ctx, cancel := context.WithCancel(b.ctx)
	var running sync.WaitGroup
	running.Go(func() { controller.Run(ctx) })
	b.Cleanup(func() { cancel(); running.Wait() })
}

func (b *bed) awaitRegistered(name, versions string) {
	b.Helper()
	b.eventually(name+" has "+versions, func() bool {
		data, err := b.client.Typed().Discovery().RESTClient().Get().AbsPath("/apis/coracle.dev/v1alpha1/applicationregistrations", name).DoRaw(b.ctx)
		return gjson.GetBytes(data, "resources.#.version").Raw == versions || versions == "gone" && apierrors.IsNotFound(err)
	})
}

func TestRegistration(t *testing.T) {
	onOwnServers(t, func(b *bed) {
		b.install(kindCRD("a.example.com", "Boat", "Namespaced", "v1"+scalable, "v2"), kindCRD("stork.libopenstorage.org", "Rule", "Cluster", "v1"))
		b.want("first", b.register(), "[{boat a.example.com Boat created }]")
		b.want("from scale", b.field(appreg("boat", ""), "resources"),
			`[{"group":"a.example.com","kind":"Boat","suspendOptions":{"path":"spec.size","type":"int"},"version":"v1"},{"group":"a.example.com","kind":"Boat","version":"v2"}]`)

		// This one is as Stork prints it.
		own := appreg("raft", `{group: a.example.com, version: v1, kind: Raft, keepStatus: false, podsPath: "", customSuspendOptions: [],
			suspendOptions: {path: "", type: "", value: ""}, stashStrategy: {stashCR: false}}`)
		b.apply(own)
		before := b.field(own, "metadata.resourceVersion")
		b.install(kindCRD("b.example.com", "Boat", "Cluster", "v1"), kindCRD("a.example.com", "Raft", "Cluster", "v1", "v2"))
		b.want("second", b.register(), "[{boat a.example.com Boat unchanged } {boat.b.example.com b.example.com Boat created } {raft a.example.com Raft unchanged }]")
		objects, _ := b.named(own)
		b.wantError(errorOf(objects.Create(b.ctx, b.objects(appreg("x", "{kind: X, suspendOptions: {path: spec.x}}"))[0], metav1.CreateOptions{})), "a path needs a type")

		b.runController(b.server.Config)
		b.patch(appreg("boat", ""), `[{"op": "add", "path": "/resources/0/keepStatus", "value": true}]`)
		b.install(kindCRD("a.example.com", "Boat", "Namespaced", "v1", "v3"))
		b.awaitRegistered("boat", `["v1","v3"]`)
		b.want("the edit stays, and carries over", b.field(appreg("boat", ""), "resources.#.keepStatus"), "[true,true]")

		b.check(objects.Delete(b.ctx, "boat.b.example.com", metav1.DeleteOptions{}))
		b.awaitRegistered("boat.b.example.com", `["v1"]`)
		for _, name := range []string{"boats.a.example.com", "rafts.a.example.com", "boats.b.example.com"} {
			b.check(b.factory.Remove(b.ctx, name))
		}
		b.awaitRegistered("boat.b.example.com", "gone")
		b.want("edits outlast the CRD", b.field(appreg("boat", ""), "resources.#.keepStatus"), "[true,true]")
		b.want("a user's own", b.field(own, "metadata.resourceVersion"), before)

		b.install(kindCRD("a.example.com", "Punt", "Cluster", "v1"))
		b.check(b.factory.Remove(b.ctx, "applicationregistrations.coracle.dev"))
		b.awaitRegistered("punt", `["v1"]`)
	})
}

func TestBuiltinRules(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	const replicas = `[{"path":"spec.replicas","type":"int"}]`
	for name, want := range map[string]string{
		"Prometheus.monitoring.coreos.com": replicas, "RabbitmqCluster.rabbitmq.com": replicas,
		"IBPCA.ibp.com": replicas, "IBPConsole.ibp.com": replicas, "IBPOrderer.ibp.com": replicas, "IBPPeer.ibp.com": replicas,
		"Kafka.kafka.strimzi.io":                        `[{"path":"spec.kafka.replicas","type":"int"}]`,
		"postgresql.acid.zalan.do":                      `[{"path":"spec.numberOfInstances","type":"int"}]`,
		"MongoDBCommunity.mongodbcommunity.mongodb.com": `[{"path":"spec.members","type":"int"}]`,
		"CouchbaseCluster.couchbase.com":                `[{"path":"spec.paused","type":"bool"},"status.members.ready"]`,
		"CassandraDatacenter.cassandra.datastax.com":    `[{"path":"spec.stopped","type":"bool"}]`,
		"PerconaXtraDBCluster.pxc.percona.com":          `[{"path":"spec.pause","type":"bool"}]`,
		"Domain.weblogic.oracle":                        `[{"path":"spec.serverStartPolicy","type":"string","value":"NEVER"}]`,
		"VirtualMachine.kubevirt.io":                    `[{"path":"spec.runStrategy","type":"string","value":"Halted"}]`,
	} {
		kind, group, _ := strings.Cut(name, ".")
		b.install(kindCRD(group, kind, "Namespaced", "v7"+scalable))
		b.register()
		b.want(name, b.field(appreg(strings.ToLower(kind), ""), "resources.0.[suspendOptions,podsPath]"), want)
	}
}

func TestRegistrationOutlastsRefusalsAndARestart(t *testing.T) {
	t.Parallel()
	config := coracle.Config{DataDir: t.TempDir(), Listen: must(testbed.FreeAddresses(1))(t)[0]}
	b, server := ownCoracle(t, config)
	tap := b.tap()
	var refusal atomic.Int64
	tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if code := refusal.Load(); code != 0 && (code != http.StatusGone || r.URL.Query().Has("watch")) {
			return answer(int(code), fmt.Sprintf(`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": %d}`, code)), nil
		}
		return next.RoundTrip(r)
	})
	b.runController(tap.config)
	for _, code := range []int64{0, 401, 403, 404, 410, 500} {
		refusal.Store(code)
		b.check(server.Close())
		asked := tap.count("/")
		b, server = ownCoracle(t, config)
		b.install(kindCRD("example.com", fmt.Sprint("K", code), "Cluster", "v1"))
		b.eventually("the controller has asked again", func() bool { return tap.count("/") > asked+1 })
		refusal.Store(0)
		b.awaitRegistered(fmt.Sprint("k", code), `["v1"]`)
	}
}

func TestRegistrationWithOnlyV1beta1(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	b.install(kindCRD("example.com", "Boat", "Namespaced", "v1"))
	const old = `{"apiVersion": "apiextensions.k8s.io/v1beta1", "kind": "CustomResourceDefinition", "metadata": {"name": "boats.example.com"},
		"spec": {"group": "example.com", "version": "v1", "names": {"kind": "Boat", "plural": "boats"}, "subresources": {"scale": {"specReplicasPath": ".spec.oars"}}}}`
	tap := b.tap()
	tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		rest, isDefinitions := strings.CutPrefix(r.URL.Path, "/apis/apiextensions.k8s.io/v1")
		rest, isBeta := strings.CutPrefix(rest, "beta1")
		switch {
		case !isDefinitions:
			return next.RoundTrip(r)
		case !isBeta:
			return answer(http.StatusNotFound, ""), nil
		case strings.HasSuffix(rest, "/boats.example.com"):
			return answer(http.StatusOK, old), nil
		}
		r = r.Clone(r.Context())
		r.URL.Path = "/apis/apiextensions.k8s.io/v1" + rest
		if r.Method == http.MethodPost {
			var object unstructured.Unstructured
			b.check(object.UnmarshalJSON(must(io.ReadAll(r.Body))(b)))
			b.want("the version written", object.GetAPIVersion(), "apiextensions.k8s.io/v1beta1")
			must(oldcrd.Convert(&object))(b)
			body := must(object.MarshalJSON())(b)
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		}
		return next.RoundTrip(r)
	})
	must(must(registration.NewController(tap.config, registration.Options{}))(b).Sync(b.ctx))(b)
	b.want("rules", b.field(appreg("boat", ""), "resources.0.[version,suspendOptions.path]"), `["v1","spec.oars"]`)
}

func TestServeRegisters(t *testing.T) {
	t.Parallel()
	server := must(testbed.StartCoracle(t.Context(), must(shared.binary())(t), t.TempDir(), "--register", "--register-skip-groups", "b.example.com"))(t)
	t.Cleanup(server.Kill)
	b := newBed(t, server)
	b.install(kindCRD("b.example.com", "Raft", "Cluster", "v1"), kindCRD("a.example.com", "Boat", "Cluster", "v1"))
	b.awaitRegistered("boat", `["v1"]`)
	b.awaitRegistered("applicationregistration", `["v1alpha1"]`)
	b.awaitRegistered("raft", "gone")
}

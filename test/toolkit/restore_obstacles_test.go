package toolkit

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/backup"
)

func restoreKeepsFreeNodePorts(b *bed) {
	service := object("v1 Service", "lb", `spec: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30055, ports: [
		{name: a, port: 53, nodePort: 30053}, {name: b, port: 53, protocol: UDP, nodePort: 30053}, {name: c, port: 80, nodePort: 30080}, {name: d, port: 81}]}`)
	b.apply(service)
	snapshot := b.take(b.server.Config, b.mine())
	b.deleteObjects(service)
	rival := object("v1 Service", "rival", "spec: {type: NodePort, ports: [{name: a, port: 1, nodePort: 30053}, {name: b, port: 2, nodePort: 30055}]}")
	b.apply(rival)
	b.wantText(fmt.Sprintf("%#v", b.restore(snapshot, backup.RestoreOptions{})), "another node port for 30053", "another node port for 30055")
	b.want("the free port", b.field(service, "spec.ports.2.nodePort"), "30080")
	b.want("one port for both protocols", b.field(service, "spec.ports.0.nodePort"), b.field(service, "spec.ports.1.nodePort"))
	version := b.field(service, "metadata.resourceVersion")
	for _, update := range []bool{false, true} {
		b.want("a second run", changes(b.restore(snapshot, backup.RestoreOptions{Update: update})), "[]")
	}
	b.want("its version", b.field(service, "metadata.resourceVersion"), version)

	// An update meets a taken port too.
	b.patch(service, `[{"op": "replace", "path": "/spec/ports/2/nodePort", "value": 30081}, {"op": "add", "path": "/metadata/labels", "value": {"a": "b"}}]`)
	b.patch(rival, `[{"op": "add", "path": "/spec/ports/-", "value": {"name": "c", "port": 3, "nodePort": 30080}}]`)
	b.want("an update", changes(b.restore(snapshot, backup.RestoreOptions{Update: true})), "[Service lb updated]")
	b.want("the port that it had", b.field(service, "[spec.ports.2.nodePort,metadata.labels]"), "[30081]")
	b.want("after the update", changes(b.restore(snapshot, backup.RestoreOptions{})), "[]")
}

// The server's random choice for the first Service is made to be the port that the second has chosen.
func TestRestoreGivesNoServiceAnothersNodePort(t *testing.T) {
	t.Parallel()
	source, _ := ownCoracle(t, coracle.Config{})
	first := object("v1 Service", "a", "spec: {type: NodePort, ports: [{name: a, port: 80, nodePort: 30001}, {name: b, port: 81}]}")
	second := object("v1 Service", "b", "spec: {type: NodePort, ports: [{port: 80, nodePort: 30002}]}")
	source.apply(second)
	source.apply(first)
	b := source.emptyCoracle()
	tap := b.tap()
	var once sync.Once
	tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/services") {
			once.Do(func() {
				body := strings.Replace(string(must(io.ReadAll(r.Body))(b)), `"port":81`, `"port":81,"nodePort":30002`, 1)
				r.Body, r.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
			})
		}
		return next.RoundTrip(r)
	})
	must(backup.Restore(b.ctx, tap.config, source.take(source.server.Config, source.mine()), backup.RestoreOptions{}))(b)
	b.want("the chosen ports", b.field(first, "spec.ports.0.nodePort")+" "+b.field(second, "spec.ports.0.nodePort"), "30001 30002")
	b.want("deletes", tap.count("DELETE ") > 0, "true")
}

// webhookOfOperator guards the claims and the Boats of the namespaces with the test's label.
// It answers only while that of the copy has an operator with replicas, and once it has failed a call since.
func (b *bed) webhookOfOperator(operator string) (configuration string) {
	var calls atomic.Int64
	hook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if b.field(inCopy(operator), "spec.replicas") != "1" {
			calls.Store(0)
		}
		var review admissionv1.AdmissionReview
		if calls.Add(1) < 3 || json.NewDecoder(r.Body).Decode(&review) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	b.Cleanup(hook.Close)
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw}))
	// The test's names are filled in later, and must not be found in the certificate.
	authority = strings.NewReplacer("N", `\x4e`, "G", `\x47`).Replace(authority)
	return object("admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration", "/NS", `webhooks: [{name: a.GROUP,
		admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "`+hook.URL+`", caBundle: "`+authority+`"},
		namespaceSelector: {matchLabels: {guarded: NS}},
		rules: [{apiGroups: ["", GROUP], apiVersions: [v1], operations: [CREATE], resources: [persistentvolumeclaims, boats]},
			{apiGroups: [GROUP], apiVersions: [v1], operations: [UPDATE], resources: [boats]}]}]`)
}

func restoreAwaitsAWebhook(b *bed) {
	b.install(kindCRD("GROUP", "Boat", "Namespaced", "v1"+scalable))
	b.register()
	operator := object("apps/v1 Deployment", "operator", "spec: {replicas: 1, "+podTemplate+"}")
	claim, database, password := claimWithVolume("data-db-0", "disk"), statefulSetWithClaims("db"), object("v1 Secret", "password", "")
	b.apply(object("v1 Namespace", "/NS, labels: {guarded: NS}", ""), operator, claim, boat("a", "size: 1"), password)
	b.apply(database)
	b.own(boat("a", ""), true, password)
	snapshot := b.take(b.server.Config, backup.Selection{Namespaces: []string{b.namespace}, ExcludeKinds: []string{"sa"}})
	configuration := b.webhookOfOperator(operator)
	b.apply(configuration)
	defer b.deleteObjects(configuration)
	boats, _ := b.named(boat("b", ""))
	b.eventually("the webhook is in force", func() bool {
		return errorOf(boats.Create(b.ctx, b.objects(boat("b", ""))[0], metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})) != nil
	})

	options := b.toCopy()
	options.WebhookTimeout, options.Only.ExcludeKinds = -1, []string{"deploy"}
	outcomes, err := backup.Restore(b.ctx, b.server.Config, snapshot, options)
	b.wantError(err, "failed calling webhook")
	b.wantText(fmt.Sprintf("%#v", outcomes), "it needs PersistentVolumeClaim NS-copy/data-db-0, which was not restored")
	b.want("the set, without its claim", b.field(inCopy(database), "kind"), "gone")

	b.want("with the operator", changes(b.restore(snapshot, b.toCopy())),
		"[Boat a created Deployment operator created PersistentVolumeClaim data-db-0 created StatefulSet db created]")
	b.want("the claim", b.field(inCopy(claim), "spec.volumeName"), `"disk"`)
	b.want("the password's owner", b.field(inCopy(password), "metadata.ownerReferences.0.uid"), b.field(inCopy(boat("a", "")), "metadata.uid"))

	copied := backup.Selection{Namespaces: []string{b.namespace + "-copy"}}
	must(backup.Suspend(b.ctx, b.server.Config, copied))(b)
	b.wantError(errorOf(boats.Create(b.ctx, b.objects(boat("b", ""))[0], metav1.CreateOptions{})), "failed calling webhook")
	b.want("an activation", changes(must(backup.Activate(b.ctx, b.server.Config, copied))(b)),
		"[Boat a activated Deployment operator activated StatefulSet db activated]")
}

func TestRestoreWritesDataBeforeItsOwner(t *testing.T) {
	t.Parallel()
	source, _ := ownCoracle(t, coracle.Config{})
	source.install(kindCRD("GROUP", "Boat", "Namespaced", "v1"))
	source.register()
	password, web := object("v1 Secret", "password", "data: {a: b2xk}"), object("apps/v1 Deployment", "web", "spec: {replicas: 3, "+podTemplate+"}")
	source.apply(boat("a", ""), password, web)
	source.own(boat("a", ""), true, password, web)
	b := source.emptyCoracle()
	b.apply(object("v1 Namespace", "/NS", ""))
	tap := b.tap()
	// This operator makes what a Boat lacks, before the restore's next request.
	tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		response, err := next.RoundTrip(r)
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/boats") {
			b.want("the password that the operator finds", b.field(password, "data.a"), `"b2xk"`)
			b.apply(strings.Replace(web, "replicas: 3", "replicas: 1", 1))
			b.own(boat("a", ""), true, web)
		}
		return response, err
	})
	must(backup.Restore(b.ctx, tap.config, source.take(source.server.Config, source.mine()), backup.RestoreOptions{}))(b)
	b.want("what the operator made first", b.field(web, "spec.replicas"), "3")
}

func TestRestoreReportsWhatDiffers(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	volume := object("v1 PersistentVolume", "/disk",
		"spec: {accessModes: [ReadWriteOnce], capacity: {storage: 50Gi}, hostPath: {path: /a}, claimRef: {namespace: NS, name: data-db-0}}")
	binding := object("rbac.authorization.k8s.io/v1 ClusterRoleBinding", "/crew",
		"roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: a, namespace: NS}]")
	b.apply(settings("a", "k: old"), claimWithVolume("data-db-0", "disk"), statefulSetWithClaims("db"), volume, binding)
	snapshot := b.take(b.server.Config, b.mine())

	options := b.toCopy()
	options.Update = true
	b.restore(snapshot, options)
	b.want("the original's volume", b.field(volume, "spec.claimRef.namespace"), `"NS"`)
	b.want("the original's rights", b.field(binding, "subjects.#.namespace"), `["NS","NS-copy"]`)

	b.deleteObjects(claimWithVolume("data-db-0", ""), statefulSetWithClaims("db"))
	b.apply(settings("a", "k: new"), claimWithVolume("data-db-0", ""))
	outcomes, err := backup.Restore(b.ctx, b.server.Config, snapshot, backup.RestoreOptions{})
	b.wantError(err, "it exists, and differs from the backup: it does not claim the volume disk")
	b.want("the set", b.field(statefulSetWithClaims("db"), "kind"), "gone")
	b.wantText(string(must(json.Marshal(outcomes))(b)), `"name":"a","action":"skipped","notes":["it exists, and differs from the backup","in data.k"],"differs":true`)
}

func TestRestoreNeedsOnlyTheRightToCreate(t *testing.T) {
	t.Parallel()
	b, server := ownCoracle(t, coracle.Config{})
	b.apply(settings("a", "k: v"))
	snapshot := b.take(b.server.Config, b.mine())
	b.deleteObjects(settings("a", ""))
	b.apply(object("rbac.authorization.k8s.io/v1 Role", "ann", "rules: [{apiGroups: [''], resources: [configmaps, namespaces], verbs: [get, create]}]"),
		object("rbac.authorization.k8s.io/v1 RoleBinding", "ann", "roleRef: {kind: Role, name: ann}, subjects: [{kind: User, name: ann}]"))
	outcomes := must(backup.Restore(b.ctx, must(server.RESTConfigFor("ann"))(b), snapshot, backup.RestoreOptions{}))(b)
	b.want("outcomes", changes(outcomes), "[ConfigMap a created]")
	b.wantText(fmt.Sprintf("%#v", outcomes), "its field managers could not be put back", "cannot update")
	b.want("a run with more rights", changes(b.restore(snapshot, backup.RestoreOptions{})), "[ConfigMap a updated]")
	b.applyGently(settings("a", "k: other"))
}

package toolkit

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/backup"
)

// The docs' recipe for a scheduled backup must pass on what a cluster of kubeadm has.
func TestArchiveOfAllIsVerifiedWithStaticPodsAndRequests(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	job := object("batch/v1 Job", "long", "spec: {template: {spec: "+podSpec+"}}")
	pod := object("v1 Pod", "long-1", "spec: "+podSpec)
	b.apply(job, pod, object("v1 Pod", "etcd, annotations: {kubernetes.io/config.mirror: a}",
		"spec: {nodeName: a, containers: [{name: a, image: a}]}"))
	b.own(job, true, pod)
	_, key, err := ed25519.GenerateKey(rand.Reader)
	b.check(err)
	request := must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key))(b)
	must(b.client.Typed().CertificatesV1().CertificateSigningRequests().Create(b.ctx, &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: "a"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			SignerName: "example.com/a", Usages: []certificatesv1.KeyUsage{certificatesv1.UsageClientAuth},
			Request: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request}),
		},
	}, metav1.CreateOptions{}))(b)
	archive := filepath.Join(t.TempDir(), "all.tar.gz")
	b.backupCommand(true, "backup --all --strict "+archive)
	b.wantText(b.backupCommand(true, "backup verify "+archive), " 0 failed", "1 object: it mirrors a static Pod",
		"1 object: its Job makes it again", "1 object: it would be a new request")
}

// A kind whose CRD is hidden from the backup looks to it like that of an aggregated API.
func TestAggregatedObjectsAreRestoredButNotVerified(t *testing.T) {
	t.Parallel()
	source, _ := ownCoracle(t, coracle.Config{})
	boats := kindCRD("GROUP", "Boat", "Namespaced", "v1")
	source.install(boats)
	source.apply(boat("a", "size: 1"))
	tap := source.tap()
	tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "/customresourcedefinitions") {
			r.URL.RawQuery += "&labelSelector=absent"
		}
		return next.RoundTrip(r)
	})
	snapshot := must(backup.Take(source.ctx, tap.config, backup.TakeOptions{All: true, Strict: true}))(t)
	defer func() { source.check(snapshot.Close()) }()
	archive := filepath.Join(t.TempDir(), "all.tar.gz")
	source.check(snapshot.WriteFile(source.ctx, archive))
	source.wantText(source.backupCommand(true, "backup verify "+archive), "1 object: it belongs to an aggregated API")

	b := source.emptyCoracle()
	b.wantError(errorOf(backup.Restore(b.ctx, b.server.Config, snapshot, backup.RestoreOptions{})),
		"the server does not serve Boat.GROUP")
	b.install(boats)
	b.restore(snapshot, backup.RestoreOptions{})
	b.want("once it is served", b.field(boat("a", ""), "spec.size"), "1")
}

func TestRestoreNotesWhatTheServerChanges(t *testing.T) {
	t.Parallel()
	source, _ := ownCoracle(t, coracle.Config{})
	source.apply(object("v1 Pod", "a", "spec: {containers: [{name: a, image: a, imagePullPolicy: Never}]}"))
	b, _ := ownCoracle(t, coracle.Config{EnableAdmissionPlugins: []string{"AlwaysPullImages"}})
	outcomes := source.alias(b).restore(source.take(source.server.Config, source.mine()), backup.RestoreOptions{})
	b.wantText(fmt.Sprintf("%#v", outcomes), `"the server changed or dropped spec.containers[0].imagePullPolicy"`)
}

func TestRestoreOfAKindBringsWhatItsObjectsName(t *testing.T) {
	t.Parallel()
	source, _ := ownCoracle(t, coracle.Config{})
	source.team()
	b, only := source.emptyCoracle(), source.mine()
	only.Kinds = []string{"deploy"}
	b.want("outcomes", changes(b.restore(source.take(source.server.Config, source.mine()), backup.RestoreOptions{Only: only})),
		"[Deployment web created Namespace NS created PriorityClass urgent created]")
}

// Controllers copy the annotations of a workload to its revisions, and some operators those of their objects.
func TestCopiedAnnotationsSpoilNoRestoreAndNoActivation(t *testing.T) {
	t.Parallel()
	source := simulatedBed(t)
	web, database := object("apps/v1 Deployment", "web", "spec: {"+podTemplate+"}"), statefulSetWithClaims("db")
	database = strings.ReplaceAll(database, "{a: b}", "{a: db}")
	source.apply(web, database)
	source.eventually("both are ready", func() bool {
		return source.field(web, "status.readyReplicas")+source.field(database, "status.readyReplicas") == "11"
	})
	snapshot := source.takeWith(backup.TakeOptions{Selection: source.mine(), All: true})

	idle := source.emptyCoracle()
	tap := idle.tap()
	tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "/deployments/web/status") {
			idle.want("annotations for a controller to copy", idle.field(web, "metadata.annotations"), "")
			return nil, context.Canceled
		}
		return next.RoundTrip(r)
	})
	idle.wantError(errorOf(backup.Restore(idle.ctx, tap.config, snapshot, backup.RestoreOptions{})), "canceled")
	idle.restore(snapshot, backup.RestoreOptions{})
	idle.want("the status, after a second run", idle.field(web, "status.readyReplicas"), "1")

	b := simulatedBed(t)
	source.alias(b).restore(source.take(source.server.Config, source.mine()), backup.RestoreOptions{Suspend: true})
	b.eventually("the set has a revision", func() bool { return b.field(database, "status.updateRevision") != "" })
	copied := settings("copied, annotations: "+b.field(database, "metadata.annotations"), "")
	b.apply(copied)
	b.own(database, true, copied)
	b.want("an activation", changes(must(backup.Activate(b.ctx, b.server.Config, b.mine()))(b)),
		"[Deployment web activated StatefulSet db activated]")
	b.want("the copy's annotations", b.field(copied, "metadata.annotations"), "")
}

func TestDryRunOfARestoreMasksSecrets(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	const name = "password, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}"
	b.apply(object("v1 Secret", name, "data: {a: b2xk, b: c2FtZQ==}"))
	archive := filepath.Join(t.TempDir(), "a.tar.gz")
	b.backupCommand(true, "backup -n NS "+archive)
	b.apply(object("v1 Secret", name, "data: {a: bmV3, b: c2FtZQ==}"))
	updated := b.backupCommand(true, "restore --update --dry-run "+archive)
	b.wantText(updated, "-   a: (masked value 1)\n+   a: (masked value 4)\n")
	created := b.backupCommand(true, "restore --map-namespace NS=other --dry-run "+archive)
	for _, value := range []string{"b2xk", "bmV3", "c2FtZQ", "hunter2"} {
		b.want(value+" is shown", strings.Contains(updated+created, value), "false")
	}
	b.wantText(b.backupCommand(true, "restore --update --dry-run --show-secrets "+archive), "+   a: b2xk\n")
}

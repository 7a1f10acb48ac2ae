package toolkit

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/backup"
)

func diskOfClaims(policy string) string {
	return object("v1 PersistentVolume", "/NS-disk", "spec: {accessModes: [ReadWriteOnce], capacity: {storage: 50Gi}, "+
		"storageClassName: NS, hostPath: {path: /a}, persistentVolumeReclaimPolicy: "+policy+"}")
}

func simulatedBed(t *testing.T) *bed {
	b, _ := ownCoracle(t, coracle.Config{Simulate: true})
	return b
}

// boundDisk lets the cluster choose a volume for a claim. A simulated one provisions any further volume.
func (b *bed) boundDisk(policy string) (claim string, snapshot *backup.Snapshot) {
	claim = strings.Replace(claimWithVolume("data-db-0", ""), "volumeName: ''", "storageClassName: NS", 1)
	b.apply(diskOfClaims(policy), object("storage.k8s.io/v1 StorageClass", "/NS", "provisioner: example.com/a"))
	b.awaitPhaseOf(diskOfClaims(policy), "Available")
	b.apply(claim)
	b.awaitPhaseOf(claim, "Bound")
	b.want("the original's volume", b.field(claim, "spec.volumeName"), `"NS-disk"`)
	return claim, b.take(b.server.Config, b.mine())
}

func (b *bed) awaitPhaseOf(text, phase string) {
	b.Helper()
	b.eventually(text+" is "+phase, func() bool { return b.field(text, "status.phase") == `"`+phase+`"` })
}

func restoredClaimGetsItsRetainedVolume(b *bed) (claim string, snapshot *backup.Snapshot) {
	claim, snapshot = b.boundDisk("Retain")
	b.deleteObjects(claim)
	b.awaitPhaseOf(diskOfClaims("Retain"), "Released")
	claims := backup.RestoreOptions{Only: backup.Selection{Kinds: []string{"pvc"}}}
	b.want("outcomes", changes(b.restore(snapshot, claims)),
		"[PersistentVolume NS-disk updated PersistentVolumeClaim data-db-0 created]")
	b.awaitPhaseOf(claim, "Bound")
	b.want("its volume", b.field(claim, "spec.volumeName"), `"NS-disk"`)
	b.want("a second run", changes(b.restore(snapshot, backup.RestoreOptions{})), "[]")
	b.wantText(fmt.Sprintf("%#v", b.restore(snapshot, b.toCopy())), "it does not get the volume NS-disk, which another claim has")
	return claim, snapshot
}

func TestRestoredClaimGetsItsRetainedVolume(t *testing.T) {
	t.Parallel()
	b := simulatedBed(t)
	claim, snapshot := restoredClaimGetsItsRetainedVolume(b)
	options := backup.RestoreOptions{Only: backup.Selection{ExcludeKinds: []string{"pv"}}}
	b.wantText(fmt.Sprintf("%#v", b.emptyCoracle().restore(snapshot, options)), "a new volume, without the data of NS-disk")

	// Somebody has made the claim again, and the cluster has given it an empty volume.
	b.deleteObjects(claim)
	b.apply(claim)
	b.awaitPhaseOf(claim, "Bound")
	b.wantError(errorOf(backup.Restore(b.ctx, b.server.Config, snapshot, backup.RestoreOptions{})),
		"it does not claim the volume NS-disk")
}

func TestRestoreErasesNoReleasedVolume(t *testing.T) {
	t.Parallel()
	b := simulatedBed(t)
	claim, snapshot := b.boundDisk("Delete")
	disk := diskOfClaims("Retain")
	b.apply(disk)
	b.deleteObjects(claim)
	b.awaitPhaseOf(disk, "Released")
	outcomes := b.restore(snapshot, backup.RestoreOptions{Only: backup.Selection{Kinds: []string{"pv"}}, Update: true})
	b.wantText(fmt.Sprintf("%#v", outcomes), "it keeps the reclaim policy Retain")
	b.want("its policy", b.field(disk, "spec.persistentVolumeReclaimPolicy"), `"Retain"`)
}

func TestRestoredClaimAwaitsItsVolume(t *testing.T) {
	t.Parallel()
	source := simulatedBed(t)
	claim, snapshot := source.boundDisk("Retain")
	b := source.emptyCoracle()
	tap, refusals := b.tap(), 0
	tap.handle(func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/persistentvolumes") && refusals < 2 {
			refusals++
			b.want("the claim, without its volume", b.field(claim, "kind"), "gone")
			return answer(http.StatusInternalServerError,
				`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 500, "message": "failed calling webhook"}`), nil
		}
		return next.RoundTrip(r)
	})
	must(backup.Restore(b.ctx, tap.config, snapshot, backup.RestoreOptions{}))(b)
	b.want("its volume", b.field(claim, "spec.volumeName"), `"NS-disk"`)
	b.want("a second run", changes(b.restore(snapshot, backup.RestoreOptions{})), "[]")
}

func TestRestoreLeavesOutTheClaimOfAPodThatIsMadeAgain(t *testing.T) {
	t.Parallel()
	source := simulatedBed(t)
	const volumes = `volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec:
		{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}], `
	pod := object("v1 Pod", "db-0", "")
	source.apply(object("apps/v1 StatefulSet", "db", "spec: {"+strings.Replace(podTemplate, "spec: {", "spec: {"+volumes, 1)+"}"))
	source.awaitPhaseOf(pod, "Running")
	b := simulatedBed(t)
	source.alias(b).restore(source.take(source.server.Config, source.mine()), backup.RestoreOptions{})
	b.awaitPhaseOf(pod, "Running")
	b.want("the claim's owner", b.field(claimWithVolume("db-0-scratch", ""), "metadata.ownerReferences.0.uid"),
		b.field(pod, "metadata.uid"))
}

func TestNamespaceIsRestoredWithoutTheRightToSeeItsVolumes(t *testing.T) {
	t.Parallel()
	source := simulatedBed(t)
	claim, _ := source.boundDisk("Retain")
	database := strings.Replace(statefulSetWithClaims("db"), "accessModes", "storageClassName: NS, accessModes", 1)
	source.apply(database)
	b, server := ownCoracle(t, coracle.Config{})
	source.alias(b).apply(object("v1 Namespace", "/NS", ""), object("rbac.authorization.k8s.io/v1 RoleBinding", "ann",
		"roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: ann}]"))
	snapshot := source.take(source.server.Config, source.mine())
	_, err := backup.Restore(b.ctx, must(server.RESTConfigFor("ann"))(b), snapshot, backup.RestoreOptions{})
	b.wantError(err, "2 of ", "forbidden")
	b.want("the claim's volume", b.field(claim, "spec.volumeName"), `"NS-disk"`)
	b.want("the set", b.field(database, "kind"), `"StatefulSet"`)
}

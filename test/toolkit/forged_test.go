package toolkit

import (
	"encoding/json"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/backup"
	"github.com/coracle/coracle/client"
)

// forgeStash writes the ConfigMap that would hold an object, as any user of the namespace can.
func (b *bed) forgeStash(name, held string) {
	manifest := must(json.Marshal(b.objects(held)[0].Object))(b)
	b.apply(settings(name+", labels: {coracle.dev/stash: 'true'}", "object.json: '"+string(manifest)+"'"))
}

func TestActivateCreatesOnlyKindsThatAreRegisteredToBeStashed(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	b.install(kindCRD("GROUP", "Punt", "Namespaced", "v1"+scalable))
	b.register()
	pod, lease := object("v1 Pod", "pod", "spec: "+podSpec), object("coordination.k8s.io/v1 Lease", "lease", "")
	punt := object("GROUP/v1 Punt", "punt", "spec: {size: 1}, status: {approved: true}")
	b.apply(pod, appreg("punts", "{group: GROUP, kind: Punt, stashStrategy: {stashCR: true}}"))
	b.forgeStash("lease", lease)
	b.forgeStash("binding", object("v1 Binding", "pod", "target: {kind: Node, name: chosen}"))
	b.forgeStash("punt", punt)

	outcomes, err := backup.Activate(b.ctx, b.server.Config, b.mine())
	b.wantError(err, "no registration says stashCR")
	b.want("outcomes", changes(outcomes), "[Binding pod failed Lease lease failed Punt punt activated]")
	b.want("the Lease", b.field(lease, "kind"), "gone")
	b.want("the Pod's node", b.field(pod, "spec.nodeName"), "")
	b.want("the Punt, whose status is not kept", b.field(punt, "[spec.size,status]"), "[1]")
}

func TestActivatePutsBackOnlyFieldsThatCanBeSuspended(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	suspended := func(name, field string) string {
		return fmt.Sprintf(`%s, annotations: {coracle.dev/suspended: '{"version": "v1", "fields": [%s]}'}`, name, field)
	}
	deployment := func(name, field string) string {
		return object("apps/v1 Deployment", suspended(name, field), "spec: {replicas: 0, "+podTemplate+"}")
	}
	role := object("rbac.authorization.k8s.io/v1 Role",
		suspended("mine", `{"path": "rules", "value": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]}`), "")
	honest := deployment("honest", `{"path": "spec.replicas", "value": 2}`)
	b.apply(role, honest,
		deployment("beside", `{"path": "spec.template.spec.hostNetwork", "value": true}`),
		deployment("above", `{"path": "spec", "parent": true, "value": {"replicas": 1}}`),
		// A name that no request can hold must not stop the activation of the rest.
		settings(`waits, annotations: {coracle.dev/pending-owners: '[{"apiVersion": "v1", "kind": "Secret", "name": "a/b"}]'}`, ""))

	outcomes, err := backup.Activate(b.ctx, b.server.Config, b.mine())
	b.wantError(err, "which no rule for its kind suspends")
	b.want("outcomes", changes(outcomes), "[Deployment above failed Deployment beside failed Deployment honest activated Role mine failed]")
	b.want("the Role's rules", b.field(role, "rules.0"), "")
	b.want("replicas", b.field(honest, "spec.replicas"), "2")
}

func TestSuspendLosesNothingToAConfigMapThatWasMadeForIt(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	b.install(kindCRD("GROUP", "Punt", "Namespaced", "v1"))
	b.register()
	punt := object("GROUP/v1 Punt", "punt", "spec: {size: 1}")
	b.apply(punt, appreg("punts", "{group: GROUP, kind: Punt, stashStrategy: {stashCR: true}}"))
	must(backup.Suspend(b.ctx, b.server.Config, b.mine()))(b)
	configMaps := b.client.Typed().CoreV1().ConfigMaps(b.namespace)
	stash := must(configMaps.List(b.ctx, metav1.ListOptions{LabelSelector: "coracle.dev/stash"}))(b).Items[0]
	must(backup.Activate(b.ctx, b.server.Config, b.mine()))(b)

	stash.ObjectMeta, stash.Data["uid"] = metav1.ObjectMeta{Name: stash.Name}, string(must(b.get(punt))(b).GetUID())
	must(configMaps.Create(b.ctx, &stash, metav1.CreateOptions{}))(b)
	b.want("suspend", changes(must(backup.Suspend(b.ctx, b.server.Config, b.mine()))(b)), "[Punt punt stashed]")
	b.want("activate", changes(must(backup.Activate(b.ctx, b.server.Config, b.mine()))(b)), "[Punt punt activated]")
}

func TestRestoreGivesASavedStatusOnlyToTheSavedContent(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	b.install(kindCRD("GROUP", "Boat", "Namespaced", "v1"+scalable))
	b.register()
	b.apply(boat("same", "size: 1"), boat("other", "size: 1"), appreg("boats", "{group: GROUP, kind: Boat, keepStatus: true}"))
	for _, name := range []string{"same", "other"} {
		b.patch(boat(name, ""), `[{"op": "add", "path": "/status", "value": {"approved": true}}]`, "status")
	}
	snapshot := b.take(b.server.Config, b.mine())
	for name, spec := range map[string]string{"same": "size: 1", "other": "size: 99"} {
		b.patch(boat(name, ""), `[{"op": "remove", "path": "/status"}]`, "status")
		b.apply(boat(name+", annotations: {coracle.dev/pending-status: 'true'}", spec))
	}
	b.want("outcomes", changes(b.restore(snapshot, backup.RestoreOptions{})), "[Boat other skipped Boat same updated]")
	b.want("the same content", b.field(boat("same", ""), "status.approved"), "true")
	b.want("other content", b.field(boat("other", ""), "status.approved"), "")
}

func TestApplySendsCharactersThatYAMLAllowsOnlyAsEscapes(t *testing.T) {
	onEachServer(t, func(b *bed) {
		const text = "it\u0092s \x7f \ufffe \u0085 😀"
		_, boats := b.boats()
		objects := b.objects(boat("a", ""))
		objects[0].SetAnnotations(map[string]string{"note": text})
		outcomes := must(b.client.Apply(b.ctx, objects, client.ApplyOptions{FieldManager: "test"}))(b)
		b.want("through the client", outcomes[0].Object.GetAnnotations()["note"], text)
		value := b.boat("b")
		value.Annotations = map[string]string{"note": text}
		b.want("through a store", must(boats.Apply(b.ctx, value, metav1.ApplyOptions{}))(b).Annotations["note"], text)
	})
}

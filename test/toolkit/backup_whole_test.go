package toolkit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/backup"
)

// team sets up a namespace that has rights and classes, and cluster-scoped objects that have nothing to do with it.
func (b *bed) team() {
	const rbac = "rbac.authorization.k8s.io/v1 "
	const rules = "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]"
	b.apply(object("scheduling.k8s.io/v1 PriorityClass", "/urgent", "value: 10"),
		object("apps/v1 Deployment", "web, labels: {app: web}",
			"spec: {replicas: 0, "+strings.Replace(podTemplate, "spec: {", "spec: {priorityClassName: urgent, serviceAccountName: web, ", 1)+"}"),
		object(rbac+"ClusterRole", "/bound", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: bound}}]}"),
		object(rbac+"ClusterRole", "/part, labels: {part: bound}", rules),
		object(rbac+"ClusterRole", "/viewing, labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}", rules),
		object(rbac+"ClusterRole", "/stranger", rules),
		object(rbac+"ClusterRoleBinding", "/web", "roleRef: {kind: ClusterRole, name: bound}, subjects: [{kind: ServiceAccount, name: web, namespace: NS}]"),
		object(rbac+"ClusterRoleBinding", "/stranger", "roleRef: {kind: ClusterRole, name: stranger}, subjects: [{kind: User, name: bob}]"),
		object(rbac+"RoleBinding", "crew", "roleRef: {kind: ClusterRole, name: edit}, subjects: [{kind: User, name: bob}]"),
		object("storage.k8s.io/v1 StorageClass", "/unused", "provisioner: example.com/a"))
}

// clusterScoped lists the objects of a snapshot that are in no namespace, and are none.
func (b *bed) clusterScoped(snapshot *backup.Snapshot) (names []string) {
	for o, err := range snapshot.Objects() {
		if must(o, err)(b).GetNamespace() == "" && o.GetKind() != "Namespace" {
			names = append(names, o.GetKind()+"/"+o.GetName())
		}
	}
	slices.Sort(names)
	return names
}

const rightsOfWeb = "ClusterRole/bound ClusterRole/part ClusterRoleBinding/web PriorityClass/urgent"

// It must be the first case on its server.
func backupIsWholeOrSaysSo(b *bed) {
	b.team()
	b.want("of everything", b.clusterScoped(b.take(b.server.Config, backup.Selection{})),
		"[ClusterRole/bound ClusterRole/part ClusterRole/stranger ClusterRole/viewing ClusterRoleBinding/stranger "+
			"ClusterRoleBinding/web PriorityClass/urgent StorageClass/unused]")
	ofNamespace := b.takeWith(backup.TakeOptions{Selection: backup.Selection{Namespaces: []string{b.namespace}, ExcludeKinds: []string{"events", "rs"}}, Strict: true})
	b.want("of a namespace", b.clusterScoped(ofNamespace),
		"[ClusterRole/bound ClusterRole/part ClusterRole/viewing ClusterRoleBinding/web PriorityClass/urgent]")
	b.wantText(fmt.Sprint(ofNamespace.Report().LeftOut), "no chosen object refers to (ClusterRole.", "StorageClass.storage.k8s.io")
	b.want("by label", b.clusterScoped(b.take(b.server.Config, backup.Selection{Labels: "app=web"})), "["+rightsOfWeb+"]")

	b.install(kindCRD("GROUP", "Boat", "Namespaced", "v1"+scalable))
	lease, system := object("coordination.k8s.io/v1 Lease", "a", ""), strings.Replace(settings("mine", ""), "NS", "kube-system", 1)
	budget := object("policy/v1 PodDisruptionBudget", "a", "spec: {minAvailable: 1}")
	b.apply(boat("a", ""), lease, system, budget, object("v1 Event", "a", "involvedObject: {namespace: NS}"), object("v1 Node", "/a", ""))
	defer b.deleteObjects(object("v1 Node", "/a", ""))
	b.patch(boat("a", ""), `[{"op": "add", "path": "/status", "value": {"size": 3}}]`, "status")
	b.patch(object("v1 Node", "/a", ""), `[{"op": "add", "path": "/status/capacity", "value": {"cpu": "3"}}]`, "status")
	_, err := backup.Take(b.ctx, b.server.Config, backup.TakeOptions{Strict: true})
	b.want("strict", errors.Is(err, backup.ErrIncomplete), "true")
	b.wantError(err, "(Event, Lease.coordination.k8s.io)", "no registration (Boat.GROUP)", "system's namespaces (ConfigMap)", "machines and disks (Node)")

	all, other := b.takeWith(backup.TakeOptions{All: true, Strict: true}), b.emptyCoracle()
	b.want("left out of all", all.Report().LeftOut, "[]")
	other.restore(all, backup.RestoreOptions{})
	b.want("statuses", other.field(boat("a", ""), "status.size")+other.field(object("v1 Node", "/a", ""), "status.capacity.cpu"), `3"3"`)
	b.want("the rest", other.field(lease, "kind")+other.field(system, "kind"), `"Lease""ConfigMap"`)
	for _, outcome := range other.restore(all, backup.RestoreOptions{}) {
		if outcome.Differs || outcome.Action != backup.Unchanged && outcome.Action != backup.Skipped {
			b.Errorf("a second run: %#v", outcome)
		}
	}
	archive := filepath.Join(b.TempDir(), "all.tar.gz")
	b.check(all.WriteFile(b.ctx, archive))
	b.wantText(b.backupCommand(true, "backup verify "+archive), " verified, 0 failed", "every cluster makes its own")
}

// backupCommand runs coracle, and wants it to succeed or to fail.
func (b *bed) backupCommand(succeeds bool, args string) string {
	b.Helper()
	output, err := b.run("", must(shared.binary())(b), strings.Fields(b.expand(args))...)
	if (err == nil) != succeeds {
		b.Fatalf("%s: %v\n%s", args, err, output)
	}
	return output
}

func backupWarnsOfRefusedObjects(b *bed) {
	b.install(boatsCRD(version("v1", true, seats)))
	b.apply(boat("large", "seats: 9"), boat("small", "seats: 2"))
	b.patch(boatsCRD(), `[{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/seats/maximum", "value": 4}]`)
	archive := filepath.Join(b.TempDir(), "a.tar.gz")
	output := b.backupCommand(true, "backup "+archive+" -n NS --kind boats.GROUP")
	b.wantText(output, "Warning: its own CRD would refuse to restore Boat.GROUP NS/large: spec.seats: should be less than or equal to 4\n")
	b.want("the valid one is named", strings.Contains(output, "small"), "false")
	b.wantText(b.backupCommand(false, "backup verify "+archive), "Boat.GROUP NS/large failed", "4 objects: 3 verified, 1 failed, 0 not checked.")
}

func TestBackupWithoutClusterWideRightsSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	b, server := ownCoracle(t, coracle.Config{})
	const rbac = "rbac.authorization.k8s.io/v1 "
	b.team()
	b.apply(object(rbac+"ClusterRole", "/lister", "rules: [{apiGroups: ['*'], resources: [namespaces, customresourcedefinitions], verbs: [list]}]"),
		object(rbac+"ClusterRoleBinding", "/ann", "roleRef: {kind: ClusterRole, name: lister}, subjects: [{kind: User, name: ann}]"),
		object(rbac+"RoleBinding", "ann", "roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: ann}]"))
	ann := must(server.RESTConfigFor("ann"))(b)
	b.want("what it takes", b.take(ann, b.mine()).Report().Kinds["Deployment.apps"], "1")
	b.wantError(errorOf(backup.Take(b.ctx, ann, backup.TakeOptions{Selection: b.mine(), Strict: true})),
		"lack kinds that could not be listed (ClusterRole.rbac.authorization.k8s.io, ClusterRoleBinding.rbac.authorization.k8s.io, PriorityClass.scheduling.k8s.io)")
}

func TestRestoreSelects(t *testing.T) {
	t.Parallel()
	source, _ := ownCoracle(t, coracle.Config{})
	source.team()
	source.install(kindCRD("GROUP", "Boat", "Namespaced", "v1"), kindCRD("GROUP", "Raft", "Namespaced", "v1"))
	source.register()
	source.apply(boat("a", ""), strings.Replace(settings("other", ""), "NS", "default", 1), statefulSetWithClaims("db"), claimWithVolume("data-db-0", "disk"))
	snapshot, b := source.take(source.server.Config, backup.Selection{}), source.emptyCoracle()
	chosen := func(only backup.Selection) (names []string) {
		for _, outcome := range b.restore(snapshot, backup.RestoreOptions{Only: only, DryRun: true}) {
			names = append(names, outcome.Kind+"/"+outcome.Name)
		}
		slices.Sort(names)
		return names
	}
	b.want("by namespace", chosen(backup.Selection{Namespaces: []string{metav1.NamespaceDefault}}), "[ConfigMap/other Namespace/default]")
	b.want("by label", chosen(backup.Selection{Labels: "app=web"}),
		"["+strings.Replace(rightsOfWeb, "Priority", "Deployment/web Namespace/NS Priority", 1)+"]")
	b.want("by kind", chosen(backup.Selection{Kinds: []string{"boats"}}),
		"[ApplicationRegistration/boat Boat/a CustomResourceDefinition/applicationregistrations.coracle.dev CustomResourceDefinition/boats.GROUP Namespace/NS]")
	for want, only := range map[string]backup.Selection{
		`no namespace "absent"`: {Namespaces: []string{"absent"}}, `no kind "secrts"`: {ExcludeKinds: []string{"secrts"}},
		"no object of the backup matches": {Labels: "a=b"}, "label selector": {Labels: "a in"},
		"an empty claim in place of PersistentVolumeClaim NS/data-db-0": {Kinds: []string{"sts"}},
	} {
		b.wantError(errorOf(backup.Restore(b.ctx, b.server.Config, snapshot, backup.RestoreOptions{Only: only})), want)
	}

	// What a namespace shares with others is not rolled back with it.
	source.patch(object("scheduling.k8s.io/v1 PriorityClass", "/urgent", ""), `[{"op": "add", "path": "/description", "value": "new"}]`)
	b.want("an update", changes(source.restore(snapshot, backup.RestoreOptions{Only: source.mine(), Update: true})), "[PriorityClass urgent skipped]")
}

func TestVerifyFindsWhatARestoreChanges(t *testing.T) {
	t.Parallel()
	source, _ := ownCoracle(t, coracle.Config{})
	source.apply(object("v1 Pod", "a", "spec: {containers: [{name: a, image: a, imagePullPolicy: Never}]}"))
	snapshot := source.take(source.server.Config, source.mine())
	source.wantError(errorOf(backup.Verify(source.ctx, source.server.Config, snapshot, backup.VerifyOptions{})), "needs a new server")
	server := must(coracle.Start(t.Context(), coracle.Config{EnableAdmissionPlugins: []string{"AlwaysPullImages"}}))(t)
	defer server.Close()
	source.wantError(errorOf(backup.Verify(source.ctx, server.RESTConfig(), snapshot, backup.VerifyOptions{})),
		"Pod NS/a: it came back different in spec.containers[0].imagePullPolicy")
}

func TestBackupCommandsFailWhenAskedTo(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	archive, key := filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "key")
	b.apply(settings("a", "k: old"), object("coordination.k8s.io/v1 Lease", "a", ""))
	b.wantText(b.backupCommand(false, "backup --strict "+archive), "would not be whole", "Lease", "--all")
	b.want("a file", errors.Is(errorOf(os.Stat(archive)), os.ErrNotExist), "true")
	b.wantText(b.backupCommand(true, "backup "+archive), "Warning: left out objects that mean nothing at a later time (Lease.")
	b.apply(settings("a", "k: new"))
	b.wantText(b.backupCommand(true, "restore -n NS "+archive), "Warning: left 1 existing object different from the backup; --update")
	b.wantText(b.backupCommand(false, "restore --strict "+archive), "coracle: left 1 existing object different")
	b.wantText(b.backupCommand(true, "backup verify ../../backup/testdata/format-1.tar.gz"), "no field managers", "7 verified")

	const secret = "1QQQQQQQQQQQQQQ"
	b.check(os.WriteFile(key, []byte("# serial: 1\nAGE-PLUGIN-YUBIKEY-"+secret+"\n"), 0o600))
	output := b.backupCommand(false, "restore -i "+key+" "+archive)
	b.wantText(output, "the key of an age plugin", "age -d -i")
	b.want("the key is shown", strings.Contains(output, secret), "false")
	b.wantText(b.backupCommand(false, "backup -r age1yubikey1qqqqqqqqqq "+archive), "the key of an age plugin", "| age -r")
}

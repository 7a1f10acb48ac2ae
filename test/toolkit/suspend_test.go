package toolkit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/backup"
)

func TestSuspendAndActivate(t *testing.T) {
	onOwnServers(t, func(b *bed) {
		b.install(kindCRD("GROUP", "Boat", "Namespaced", "v1"+scalable), kindCRD("GROUP", "Raft", "Namespaced", "v1"), kindCRD("GROUP", "Port", "Cluster", "v1"+scalable),
			kindCRD("GROUP", "Punt", "Namespaced", "v1"+scalable))
		b.register()
		raft, punt, port := object("GROUP/v1 Raft", "a", "spec: {mode: 7, open: null, crew: [rower]}"), object("GROUP/v1 Punt", "a, finalizers: [example.com/sink]", "spec: {size: 4}"),
			object("GROUP/v1 Port", "/home", "spec: {size: 2}")
		web, database := object("apps/v1 Deployment", "web", "spec: {replicas: 3, "+podTemplate+"}"), object("apps/v1 StatefulSet", "db", "spec: {replicas: 0, "+podTemplate+"}")
		nightly, rower := object("batch/v1 CronJob", "nightly", "spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: "+podSpec+"}}}}"), object("v1 Pod", "rower", "spec: "+podSpec)
		all := []string{boat("a", "size: 5"), object("GROUP/v1 Boat", "bare", ""), raft, punt, port, web, database, nightly}
		b.apply(append(all, rower, appreg("punts", "{group: GROUP, kind: Punt, keepStatus: true, stashStrategy: {stashCR: true}}"),
			appreg("rafts", `{group: GROUP, version: v1, kind: Raft, podsPath: spec.crew, suspendOptions: {path: spec.mode, type: string, value: "off"},
				customSuspendOptions: [{path: spec.open, type: bool, value: "false"}, {path: spec.deep.down.paused, type: bool}]}`))...)
		b.own(punt, true, web)
		b.own(raft, true, punt)
		b.patch(punt, `[{"op": "add", "path": "/status", "value": {"size": 4}}]`, "status")
		objects := b.objects(all...)
		want := b.stored(objects)
		wantSuspended := func(b *bed) {
			b.Helper()
			b.want("sizes", b.field(all[0], "spec.size")+b.field(all[1], "spec.size")+b.field(web, "spec.replicas")+b.field(nightly, "spec.suspend"), "000true")
			b.want("rules", b.field(raft, "spec.[mode,open,deep]"), `["off",false,{"down":{"paused":true}}]`)
			b.want("the Pod and the stashed object", b.field(rower, "kind")+b.field(punt, "kind"), "gonegone")
		}

		other := b.emptyCoracle()
		for range 2 {
			_, _, err := backup.Migrate(b.ctx, b.server.Config, other.server.Config, backup.TakeOptions{Selection: b.mine()}, backup.RestoreOptions{Suspend: true})
			b.check(err)
			wantSuspended(other)
		}
		b.wantText(strings.Join(changes(must(backup.Activate(b.ctx, other.server.Config, b.mine()))(b)), ","), "Port home skipped", "Punt a activated")
		b.want("the rest", changes(must(backup.Activate(b.ctx, other.server.Config, backup.Selection{}))(b)), "[Port home activated]")
		b.wantSame(other.stored(objects), want)

		b.want("suspend", changes(must(backup.Suspend(b.ctx, b.server.Config, b.mine()))(b)),
			"[Boat a suspended Boat bare suspended CronJob nightly suspended Deployment web suspended Punt a stashed Raft a suspended StatefulSet db suspended]")
		b.patch(web, `[{"op": "add", "path": "/spec/replicas", "value": 1}]`)
		b.want("twice", changes(must(backup.Suspend(b.ctx, b.server.Config, b.mine()))(b)), "[Deployment web suspended]")
		wantSuspended(b)

		// A backup of a suspended application can be activated too.
		third := b.emptyCoracle()
		third.restore(b.take(b.server.Config, b.mine()), backup.RestoreOptions{Suspend: true})
		for _, b := range []*bed{b, third} {
			must(backup.Activate(b.ctx, b.server.Config, backup.Selection{}))(b)
			b.wantSame(b.stored(objects), want)
			b.want("again", must(backup.Activate(b.ctx, b.server.Config, backup.Selection{}))(b), "[]")
		}

		b.apply(settings("forged, labels: {coracle.dev/stash: 'true'}", `object.json: '{"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "NS", "name": "a"}}'`))
		b.wantError(errorOf(backup.Activate(b.ctx, b.server.Config, b.mine())), "no registration says stashCR")
		b.apply(appreg("rafts", "{group: GROUP, kind: Raft, suspendOptions: {path: spec.mode.size, type: int}}"))
		b.wantError(errorOf(backup.Suspend(b.ctx, b.server.Config, backup.Selection{Kinds: []string{"raft"}})), "leads through mode, which is not an object")
	})
}

func TestBackupCommands(t *testing.T) {
	t.Parallel()
	b, _ := ownCoracle(t, coracle.Config{})
	other, dir := b.emptyCoracle(), t.TempDir()
	run := func(b *bed, succeeds bool, args string) string {
		b.Helper()
		output, err := b.run("", must(shared.binary())(b), strings.Fields(strings.ReplaceAll(b.expand(args), "DIR", dir))...)
		if (err == nil) != succeeds {
			b.Fatalf("%s: %v\n%s", args, err, output)
		}
		return output
	}
	b.install(kindCRD("GROUP", "Boat", "Namespaced", "v1"+scalable))
	b.apply(boat("a", `size: 2, note: "\e[2J"`))
	b.wantText(run(b, true, "backup DIR/a -n NS"), "Warning: left out Boat.GROUP, which has objects and no registration")
	b.want("register", run(b, true, "register --once"), "boat created (Boat.GROUP)\n")

	key := must(age.GenerateX25519Identity())(b)
	asWindowsSavesIt := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("# mine\r\n" + key.String() + " \r\n"))(b)
	b.check(os.WriteFile(filepath.Join(dir, "key"), []byte(asWindowsSavesIt), 0o600))
	b.wantText(run(b, true, "backup DIR/a -n NS -r "+key.Recipient().String()), "1 Boat.GROUP\n", "at resourceVersion")
	b.want("mode", must(os.Stat(filepath.Join(dir, "a")))(b).Mode(), "-rw-------")
	for args, want := range map[string]string{
		"backup DIR/a -n absent": "no namespace", "backup DIR/a --namespace=": "is empty", "backup DIR": "is a folder", "backup DIR/a -r " + key.String(): "public key",
		"restore DIR/a": "pass --identity", "restore DIR/key": "not a Coracle backup", "restore DIR/a -i DIR/key --max-size 1Ki": "raise --max-size",
		"restore DIR/a -i DIR/key --map-namespace NS": "OLD=NEW", "restore DIR/a -i DIR/key --map-namespace NS=A": "not the name of a namespace",
		"migrate": "--to-context", "migrate --to-context absent": "absent", "migrate --to-kubeconfig " + b.server.Kubeconfig: "are both", "suspend -n absent": "not found",
	} {
		b.wantText(run(b, false, args), want)
	}
	b.want("files", len(must(os.ReadDir(dir))(b)), "2")

	dry := run(other, true, "restore DIR/a -i DIR/key --dry-run")
	b.wantText(dry, "Boat.GROUP NS/a would be created\n", "+   size: 2\n")
	b.want("escapes", strings.Contains(dry, "\x1b"), "false")
	b.wantText(run(b, true, "migrate -n NS --to-kubeconfig "+other.server.Kubeconfig), "Boat.GROUP NS/a created\n", "coracle activate")
	b.want("sizes", b.field(boat("a", ""), "spec.size")+other.field(boat("a", ""), "spec.size"), "20")
	b.want("activate", run(other, true, "activate"), "Boat.GROUP NS/a activated\n1 object: 1 activated.\n")
	var outcomes []backup.Outcome
	b.check(json.Unmarshal([]byte(run(other, true, "suspend -n NS -o json")), &outcomes))
	b.want("suspend", changes(outcomes), "[Boat a suspended]")
	b.wantText(run(other, true, "restore DIR/a -i DIR/key --update --dry-run"), "NS/a would be updated\n", "-   size: 0\n+   size: 2\n")
}

package test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
)

// spoiledStore is a store whose bytes a test changes between two runs of a server.
type spoiledStore struct {
	*client
	dir string
	// url is empty for SQLite.
	url      string
	database *testbed.Postgres
	running  *coracle.Server
}

// onSpoiledStores runs a test on a new store of each durable kind, with a server running.
func onSpoiledStores(t *testing.T, test func(t *testing.T, s *spoiledStore)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, startSpoiledStore(t, &spoiledStore{})) })
	t.Run("postgres", func(t *testing.T) {
		url := emptyDatabase(t)
		test(t, startSpoiledStore(t, &spoiledStore{database: must(shared.database())(t), url: url}))
	})
}

func startSpoiledStore(t *testing.T, s *spoiledStore) *spoiledStore {
	s.dir, s.client = t.TempDir(), &client{t: t, id: "team"}
	s.start()
	return s
}

func (s *spoiledStore) start() {
	s.t.Helper()
	log := must(os.OpenFile(filepath.Join(s.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600))(s.t)
	s.t.Cleanup(func() { check(s.t, log.Close()) })
	running, c := ownServer(s.t, coracle.Config{DataDir: s.dir, Store: s.url, Logger: slog.New(slog.NewTextHandler(log, nil))})
	s.running, s.server = running, c.server
}

func (s *spoiledStore) stop() { check(s.t, s.running.Close()) }

func (s *spoiledStore) logged() string {
	return string(must(os.ReadFile(filepath.Join(s.dir, "log")))(s.t))
}

func (s *spoiledStore) address() string {
	if s.url != "" {
		return s.url
	}
	return s.dir
}

// flip stops the server, and flips one bit in the quote before a text, in every value that has it.
func (s *spoiledStore) flip(text string) {
	s.t.Helper()
	s.stop()
	sound, flipped := `"`+text, `#`+text
	if s.url != "" {
		s.replaceInTable(sound, flipped)
		return
	}
	s.editFile(func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(sound), []byte(flipped)) })
}

func (s *spoiledStore) replaceInTable(old, replacement string) {
	const update = `UPDATE coracle_log SET value = convert_to(replace(convert_from(value, 'UTF8'), '%s', '%s'), 'UTF8')`
	check(s.t, s.database.Exec(s.t.Context(), s.url, fmt.Sprintf(update, old, replacement)))
}

func (s *spoiledStore) editFile(edit func(data []byte) []byte) {
	path := filepath.Join(s.dir, "coracle.db")
	check(s.t, os.WriteFile(path, edit(must(os.ReadFile(path))(s.t)), 0o600))
}

// rewrite stops the server, and replaces a text in every value as if it had been stored so.
func (s *spoiledStore) rewrite(old, replacement string) {
	s.t.Helper()
	s.stop()
	ctx := s.t.Context()
	if s.url != "" {
		s.replaceInTable(old, replacement)
		check(s.t, s.database.Exec(ctx, s.url, testbed.PostgresChecksum+`UPDATE coracle_log SET checksum = checksum(value)`))
		return
	}
	db := must(sql.Open("sqlite", filepath.Join(s.dir, "coracle.db")))(s.t)
	for {
		var revision int64
		var value []byte
		err := db.QueryRowContext(ctx, `SELECT revision, value FROM log WHERE instr(value, ?)`, []byte(old)).Scan(&revision, &value)
		if errors.Is(err, sql.ErrNoRows) {
			break
		}
		check(s.t, err)
		value = bytes.ReplaceAll(value, []byte(old), []byte(replacement))
		sum := int64(crc32.Checksum(value, crc32.MakeTable(crc32.Castagnoli)))
		must(db.ExecContext(ctx, `UPDATE log SET value = ?, checksum = ? WHERE revision = ?`, value, sum, revision))(s.t)
	}
	check(s.t, db.Close())
}

// storeCommand runs coracle store, which must end with the given status, and returns its standard output.
func (s *spoiledStore) storeCommand(status int, args ...string) string {
	s.t.Helper()
	command := exec.CommandContext(s.t.Context(), must(shared.binary())(s.t), append([]string{"store"}, args...)...)
	var stderr strings.Builder
	command.Dir, command.Stderr = s.dir, &stderr
	output, _ := command.Output()
	if got := command.ProcessState.ExitCode(); got != status {
		s.t.Fatalf("store %s: got the status %d, want %d:\n%s%s", args[0], got, status, output, &stderr)
	}
	return string(output)
}

func (s *spoiledStore) expectDamaged(path string) {
	s.t.Helper()
	equal(s.t, "the reason", s.expect(500, "GET", path, "").get("reason").Str, "StorageReadError")
}

func (s *spoiledStore) expectListed(path, names string) answer {
	s.t.Helper()
	list := s.expect(200, "GET", path, "")
	equal(s.t, path, strings.Trim(strings.ReplaceAll(list.get("items.#.metadata.name").Raw, `"`, ""), "[]"), names)
	return list
}

const spoiledMaps = "/api/v1/namespaces/team/configmaps"

func spoiledMap(name, metadata, value string) string {
	return fmt.Sprintf(`{metadata: {name: %s, %s}, data: {k: %s}}`, name, metadata, value)
}

func TestADamagedObjectHarmsNoOther(t *testing.T) {
	onSpoiledStores(t, func(t *testing.T, s *spoiledStore) {
		s.createNamespace("team")
		before := s.expect(201, "POST", spoiledMaps, spoiledMap("a", "", "fine")).version()
		s.expect(201, "POST", spoiledMaps, spoiledMap("b", "labels: {app: x}, finalizers: [example.com/hold]", "spoil-me"))
		s.expect(201, "POST", spoiledMaps, spoiledMap("c", "", "fine"))
		s.flip("spoil-me")
		s.start()

		s.expect(200, "GET", spoiledMaps+"/a", "")
		s.expectDamaged(spoiledMaps + "/b")
		contains(t, s.logged(), "a record is damaged", "resource=configmaps namespace=team name=b")
		const warning = `damaged objects were left out: configmaps \"team/b\"`
		list := s.expectListed(spoiledMaps, "a,c")
		contains(t, list.header.Get("Warning"), warning)
		contains(t, s.expectListed(spoiledMaps+"?labelSelector=app=x", "").header.Get("Warning"), warning)
		page := s.expectListed(spoiledMaps+"?limit=1", "a")
		contains(t, s.expectListed(spoiledMaps+"?limit=1&continue="+page.get("metadata.continue").Str, "c").header.Get("Warning"), warning)
		// Nobody learns of an object outside what they list.
		equal(t, "another namespace's warning", s.expectListed("/api/v1/namespaces/default/configmaps", "").header.Get("Warning"), "")
		equal(t, "another name's warning", s.expectListed(spoiledMaps+"?fieldSelector=metadata.name=a", "a").header.Get("Warning"), "")

		initial := must(s.open(t.Context(), "GET", spoiledMaps+"?watch=1", ""))(t) //nolint:bodyclose // it is closed below
		contains(t, initial.Header.Get("Warning"), warning)
		check(t, initial.Body.Close())
		equal(t, "a replay", s.watch(spoiledMaps+"?watch=1&resourceVersion="+before).expect("ERROR").Get("object.code").Int(), 410)
		all := s.watch(spoiledMaps + "?watch=1")
		labelled := s.watch(spoiledMaps + "?watch=1&labelSelector=app=x&resourceVersion=" + list.version())
		all.expect("ADDED a", "ADDED c")

		s.expect(500, "PATCH", spoiledMaps+"/b", `{"data":{"other":"x"}}`, mergePatch)
		s.expect(409, "POST", spoiledMaps, spoiledMap("b", "", "new"))
		s.expect(200, "DELETE", spoiledMaps+"/b?dryRun=All", "")
		s.expectDamaged(spoiledMaps + "/b")
		s.expect(200, "DELETE", spoiledMaps+"/b", "")
		equal(t, "the event's kind", all.expect("DELETED b").Get("object.kind").Str, "ConfigMap")
		labelled.expect("DELETED b")
		equal(t, "the warning afterwards", s.expectListed(spoiledMaps, "a,c").header.Get("Warning"), "")
		s.expect(201, "POST", spoiledMaps, spoiledMap("b", "", "new"))
		all.expect("ADDED b")
	})
}

func TestUnreadableObjectsKeepNoNamespaceOrCRD(t *testing.T) {
	for name, spoil := range map[string]func(s *spoiledStore){
		"damaged": func(s *spoiledStore) { s.flip("spoil-me") },
		"too deep": func(s *spoiledStore) {
			s.rewrite(`"spoil-me"`, strings.Repeat(`{"a":`, 10_000)+"1"+strings.Repeat("}", 10_000))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onSpoiledStores(t, func(_ *testing.T, s *spoiledStore) {
				widgets := s.widgets()
				elsewhere := strings.Replace(widgets, "/namespaces/team/", "/namespaces/default/", 1)
				const spec, held = `"note":"spoil-me"`, `"finalizers":["example.com/hold"]`
				for _, path := range []string{widgets, elsewhere} {
					s.expect(201, "POST", path, s.widget("plain", "", spec))
					s.expect(201, "POST", path, s.widget("held", held, spec))
					s.expect(201, "POST", path, s.widget("protected", `"annotations":{"coracle.dev/protect":"true"}`, spec))
					s.expect(201, "POST", path, s.widget("going", held, spec))
					s.expect(200, "DELETE", path+"/going", "")
				}
				s.expect(201, "POST", widgets, s.widget("single", held, spec))
				s.expect(201, "POST", spoiledMaps, spoiledMap("map", "", "spoil-me"))
				spoil(s)
				s.start()

				s.expect(200, "DELETE", widgets+"/single", "")
				s.expect(404, "GET", widgets+"/single", "")
				s.expect(200, "DELETE", spoiledMaps, "")
				s.expect(404, "GET", spoiledMaps+"/map", "")
				s.expect(200, "DELETE", "/api/v1/namespaces/team", "")
				s.expect(200, "DELETE", crdsPath+"/widgets."+s.group(), "")
				s.awaitGone(widgets + "/held")
				s.awaitGone(elsewhere + "/held")
				// Those that were terminating already wait for the next housekeeping, with which every start begins.
				s.stop()
				s.start()
				s.awaitGone("/api/v1/namespaces/team")
				s.awaitGone(crdsPath + "/widgets." + s.group())
			})
		})
	}
}

func TestDamageFailsSafe(t *testing.T) {
	onSpoiledStores(t, func(t *testing.T, s *spoiledStore) {
		const (
			mark     = "annotations: {note: spoil-me}"
			rbac     = "/apis/rbac.authorization.k8s.io/v1/"
			webhooks = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
			binding  = "{metadata: {name: %s, %s}, roleRef: {kind: ClusterRole, name: %s}, subjects: [{kind: User, name: %[1]s}]}"
		)
		widgets := s.widgets()
		s.expect(201, "POST", widgets, s.widget("w", "", ""))
		s.expect(200, "PATCH", crdsPath+"/widgets."+s.group(), "metadata: {"+mark+"}", mergePatch)
		s.expect(201, "POST", rbac+"clusterroles",
			"{metadata: {name: spoiled, "+mark+"}, rules: [{apiGroups: [''], resources: ['*'], verbs: ['*']}]}")
		s.expect(201, "POST", rbac+"clusterrolebindings", fmt.Sprintf(binding, "ann", "", "edit"))
		s.expect(201, "POST", rbac+"clusterrolebindings", fmt.Sprintf(binding, "bob", mark, "edit"))
		s.expect(201, "POST", rbac+"clusterrolebindings", fmt.Sprintf(binding, "cy", "", "spoiled"))
		s.expect(201, "POST", webhooks, "metadata: {name: gate, "+mark+"}")
		s.expect(201, "POST", "/api/v1/namespaces", "metadata: {name: tenant, "+mark+"}")
		s.expect(201, "POST", "/api/v1/namespaces/tenant/secrets", "metadata: {name: key}")
		owner := s.expect(201, "POST", spoiledMaps, spoiledMap("owner", "", "spoil-me")).get("metadata.uid").Str
		s.expect(201, "POST", spoiledMaps, spoiledMap("child",
			"ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: "+owner+"}]", "fine"))
		s.flip("spoil-me")

		s.start()
		for user, code := range map[string]int{"ann": 200, "bob": 403, "cy": 403} {
			s.expect(code, "GET", spoiledMaps, "", "Impersonate-User: "+user)
		}
		// Repair deletes the role and the binding, and none of the four that others depend on.
		s.stop()
		report := gjson.Parse(s.storeCommand(2, "repair", s.address(), "-o", "json"))
		equal(t, "deleted", report.Get(`damaged.#(deleted==true)#.name|@ugly`).Raw, `["spoiled","bob"]`)
		equal(t, "kept", report.Get(`damaged.#(kept)#.name|@ugly`).Raw, `["widgets.team.example.com","gate","tenant","owner"]`)
		s.storeCommand(2, "check", s.address())
		s.start()

		refusal := s.expect(500, "POST", spoiledMaps, spoiledMap("new", "", "fine"))
		contains(t, refusal.get("message").Str, `"gate" is damaged`)
		s.expect(200, "DELETE", webhooks+"/gate", "")
		s.expect(201, "POST", spoiledMaps, spoiledMap("new", "", "fine"))

		s.expect(409, "DELETE", spoiledMaps+"/owner?propagationPolicy=Orphan", "")
		s.expect(200, "GET", spoiledMaps+"/child", "")

		s.expect(200, "DELETE", "/api/v1/namespaces/tenant", "")
		s.awaitGone("/api/v1/namespaces/tenant")
		s.createNamespace("tenant")
		s.expectListed("/api/v1/namespaces/tenant/secrets", "")

		s.expect(404, "GET", widgets, "")
		s.expectDamaged(crdsPath + "/widgets." + s.group())
		contains(t, s.logged(), "cannot serve a damaged definition")
		s.expect(200, "DELETE", crdsPath+"/widgets."+s.group(), "")
		s.awaitServed(s.expect(201, "POST", crdsPath, s.widgetsCRD()).get("@this"))
		s.expectListed(widgets, "")
	})
}

func TestStoreCheckRepairAndCopy(t *testing.T) {
	onSpoiledStores(t, func(t *testing.T, s *spoiledStore) {
		s.createNamespace("team")
		s.expect(201, "POST", spoiledMaps, spoiledMap("mended", "", "spoil-me"))
		s.expect(200, "PUT", spoiledMaps+"/mended", spoiledMap("mended", "", "fine"))
		s.expect(201, "POST", spoiledMaps, spoiledMap("lost", "", "spoil-me"))
		contains(t, s.storeCommand(0, "check", s.address()), "found no damage")
		s.flip("spoil-me")
		const found = `[{"name":"mended","current":false},{"name":"lost","current":true}]`
		damaged := func(output string) string { return gjson.Get(output, "damaged.#.{name,current}").Raw }
		equal(t, "check", damaged(s.storeCommand(2, "check", s.address(), "-o", "json")), found)
		contains(t, s.storeCommand(2, "check", s.address()), "configmaps/lost in team", "(current)")

		copied := t.TempDir()
		equal(t, "copy", damaged(s.storeCommand(2, "copy", s.address(), copied, "-o", "json")), found)
		_, c := ownServer(t, coracle.Config{DataDir: copied, Logger: slog.New(slog.DiscardHandler)})
		c.expect(200, "GET", spoiledMaps+"/mended", "")
		c.expect(500, "GET", spoiledMaps+"/lost", "")
		s.storeCommand(1, "repair", copied) // its server is running

		// The list of damaged records is the only one, so its loss must be reported beside the damage.
		unwritten := exec.CommandContext(t.Context(), "sh", "-c", `"$0" store copy "$1" "$2" 1</dev/null`,
			must(shared.binary())(t), s.address(), t.TempDir())
		complaint, _ := unwritten.CombinedOutput()
		contains(t, string(complaint), "write /dev/stdout")
		equal(t, "the status", unwritten.ProcessState.ExitCode(), 2)

		repaired := s.storeCommand(0, "repair", s.address(), "-o", "json", "--into", filepath.Join(s.dir, "aside"))
		equal(t, "repair", damaged(repaired), found)
		for _, file := range gjson.Get(repaired, "damaged.#.file").Array() {
			contains(t, string(must(os.ReadFile(file.Str))(t)), `#spoil-me`)
			equal(t, "the file's mode", must(os.Stat(file.Str))(t).Mode().Perm(), 0o600)
		}
		equal(t, "files", gjson.Get(repaired, "damaged.#.file|#").Int(), 2)
		s.storeCommand(0, "check", s.address())
		s.storeCommand(0, "copy", s.address(), t.TempDir())
		s.start()
		equal(t, "the warning", s.expectListed(spoiledMaps, "mended").header.Get("Warning"), "")
		s.storeCommand(1, "check", filepath.Join(s.dir, "nothing"))
	})
}

func TestRepairRebuildsABrokenFile(t *testing.T) {
	t.Parallel()
	s := startSpoiledStore(t, &spoiledStore{})
	s.createNamespace("team")
	s.expect(201, "POST", spoiledMaps, spoiledMap("large", "", strings.Repeat("w", 20_000)))
	s.expect(201, "POST", spoiledMaps, spoiledMap("sound", "", "fine"))
	s.stop()
	s.editFile(func(data []byte) []byte {
		// An overflow page begins with the number of the next one.
		data[bytes.Index(data, bytes.Repeat([]byte("w"), 4092))-4] ^= 0x40
		return data
	})
	contains(t, refusedStart(t, coracle.Config{DataDir: s.dir}), "run coracle store repair")
	s.storeCommand(1, "copy", s.dir, t.TempDir())
	contains(t, s.storeCommand(2, "check", s.dir), "configmaps/large in team", "fault: ")
	contains(t, s.storeCommand(0, "repair", s.dir), "the object was deleted", "The database was rebuilt")
	s.storeCommand(0, "check", s.dir)
	s.start()
	s.expectListed(spoiledMaps, "sound")
}

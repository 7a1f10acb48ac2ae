package test

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/storage/seal"
	"github.com/coracle/coracle/internal/testbed"
)

// vaultWord is in every part of an object that is to be encrypted. Its length is a multiple of 3, for base64.
const vaultWord = "swordfish"

// vault is a store whose files a test searches.
type vault struct {
	*client
	// url is empty for SQLite. files is the folder that has the store's files.
	dir, url, files string
	database        *testbed.Postgres
	running         *coracle.Server
}

func newSQLiteVault(t *testing.T) *vault {
	dir := t.TempDir()
	return &vault{client: &client{t: t}, dir: dir, files: dir}
}

// newPostgresVault has a PostgreSQL server to itself, so that all of its files can be searched.
func newPostgresVault(t *testing.T) *vault {
	database := testbed.OwnPostgres(t, "fsync=off")
	v := &vault{client: &client{t: t}, dir: t.TempDir(), database: database, url: must(database.NewDatabase(t.Context()))(t)}
	check(t, database.Exec(t.Context(), v.url, "SHOW data_directory", &v.files))
	return v
}

// onVaults runs a test on a new store of each durable kind. That in PostgreSQL shares its server, and so has no files.
func onVaults(t *testing.T, test func(t *testing.T, v *vault)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, newSQLiteVault(t)) })
	t.Run("postgres", func(t *testing.T) {
		url := emptyDatabase(t)
		test(t, &vault{client: &client{t: t}, dir: t.TempDir(), url: url, database: must(shared.database())(t)})
	})
}

func newVaultKey() string {
	return base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:32])
}

func vaultKeyFile(t *testing.T, lines ...string) string {
	path := filepath.Join(t.TempDir(), "keys")
	check(t, os.WriteFile(path, []byte(strings.Join(lines, "\r\n")), 0o600))
	return path
}

func (v *vault) config(keys ...string) coracle.Config {
	config := coracle.Config{DataDir: v.dir, Store: v.url, CacheBytes: noCache}
	if len(keys) > 0 {
		config.EncryptionKeyFile = vaultKeyFile(v.t, keys...)
	}
	return config
}

func (v *vault) stop() {
	if v.running != nil {
		check(v.t, v.running.Close())
	}
}

func (v *vault) restart(config coracle.Config) {
	v.t.Helper()
	v.stop()
	v.running, v.client = ownServer(v.t, config)
}

func (v *vault) expectNoStart(config coracle.Config, message ...string) {
	v.t.Helper()
	v.stop()
	contains(v.t, refusedStart(v.t, config), message...)
}

func (v *vault) address() string {
	if v.url != "" {
		return v.url
	}
	return v.dir
}

func (v *vault) store(status int, args ...string) string {
	v.t.Helper()
	output, got := coracleCommand(v.t, "", append([]string{"store"}, args...)...)
	if got != status {
		v.t.Fatalf("store %s: got the status %d, want %d:\n%s", args[0], got, status, output)
	}
	return output
}

// restartWithLog returns what the server has logged until it was ready.
func (v *vault) restartWithLog(config coracle.Config) string {
	v.t.Helper()
	t := v.t
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	t.Cleanup(func() { check(t, log.Close()) })
	config.Logger = slog.New(slog.NewTextHandler(log, nil))
	v.restart(config)
	return string(must(os.ReadFile(log.Name()))(t))
}

// sql runs a statement on a store that no server is using. LOG and KEYS stand for those tables.
func (v *vault) sql(statement string) {
	v.t.Helper()
	if v.url != "" {
		check(v.t, v.database.Exec(v.t.Context(), v.url, strings.NewReplacer("LOG", "coracle_log", "KEYS", "coracle_keys").Replace(statement)))
		return
	}
	db := must(sql.Open("sqlite", filepath.Join(v.dir, "coracle.db")))(v.t)
	must(db.ExecContext(v.t.Context(), statement))(v.t)
	check(v.t, db.Close())
}

func vaultObject(name, version string) string {
	return fmt.Sprintf(`{metadata: {name: %s, labels: {app: %[2]s-%[3]s},
		annotations: {kubectl.kubernetes.io/last-applied-configuration: %[2]s}}, data: {k: %[4]s}}`,
		name, vaultWord, version, base64.StdEncoding.EncodeToString([]byte(vaultWord+version)))
}

// fill leaves objects that are current, replaced, deleted and protected. It returns a revision before the last changes.
func (v *vault) fill(path string) (before string) {
	v.expect(201, "POST", path, vaultObject("gone", "1"))
	before = v.expect(201, "POST", path, vaultObject("kept", "1")).version()
	v.expect(200, "PUT", path+"/kept", vaultObject("kept", "2"))
	v.expect(200, "DELETE", path+"/gone", "")
	v.expect(201, "POST", path, `{metadata: {name: plain, annotations: {coracle.dev/protect: "true"}}}`)
	return before
}

// answers returns what the server says of the Secrets that fill has made, now and before.
func (v *vault) answers(before string) string {
	v.t.Helper()
	const byLabel = defaultSecrets + "?labelSelector=app%3D" + vaultWord
	now := v.expect(200, "GET", byLabel+"-2", "")
	then := v.expect(200, "GET", byLabel+"-1&resourceVersionMatch=Exact&resourceVersion="+before, "")
	equal(v.t, "the Secrets by label", now.get("items.#.metadata.name").Raw+then.get("items.#.metadata.name").Raw,
		`["kept"]["gone","kept"]`)
	v.watch(defaultSecrets+"?watch=1&resourceVersion="+before).expect("MODIFIED kept", "DELETED gone", "ADDED plain")
	history := v.expect(200, "GET", "/coracle/v1/namespaces/default/secrets/kept/history", "")
	return now.get("items").Raw + then.get("items").Raw + string(history.body)
}

// exposed returns the names of the files below a folder that have a part of a Secret or a private key, but for the kubeconfig.
func (v *vault) exposed(folder string) (names []string) {
	v.t.Helper()
	if v.url != "" {
		v.sql("CHECKPOINT")
	}
	telltales := [][]byte{[]byte(vaultWord), base64.StdEncoding.AppendEncode(nil, []byte(vaultWord)), []byte("PRIVATE KEY")}
	check(v.t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && entry.Type().IsRegular() && entry.Name() != "kubeconfig" {
			data, err = os.ReadFile(path)
		}
		if slices.ContainsFunc(telltales, func(text []byte) bool { return bytes.Contains(data, text) }) {
			names = append(names, strings.TrimPrefix(path, folder))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // a running database has removed it
		}
		return err
	}))
	return names
}

func (v *vault) expectNothingExposed(folder string) {
	v.t.Helper()
	equal(v.t, "the files with clear values", strings.Join(v.exposed(folder), " "), "")
}

func (v *vault) expectExposed(folder string) {
	v.t.Helper()
	if len(v.exposed(folder)) == 0 {
		v.t.Fatal("the search finds nothing in a store that is not encrypted")
	}
}

func TestEncryptionIsTurnedOnRotatedAndTurnedOff(t *testing.T) {
	onVaults(t, func(t *testing.T, v *vault) {
		old, current := newVaultKey(), newVaultKey()
		v.restart(v.config())
		authority, before := v.running.RESTConfig().CAData, v.fill(defaultSecrets)
		want := v.answers(before)
		restart := func(keys ...string) {
			t.Helper()
			v.restart(v.config(keys...))
			equal(t, "the answers", v.answers(before), want)
			equal(t, "the authority", string(v.running.RESTConfig().CAData), string(authority))
		}
		restart(old)
		v.expectNoStart(v.config(), "the store is encrypted", "--encryption-key-file")
		v.expectNoStart(v.config(current), "the store is encrypted", "not in the key file")
		v.expectNoStart(v.config("none"), "not in the key file")
		restart(current, old)
		contains(t, v.store(0, "check", v.address()), "needs no other key", "only against their checksums")
		restart(current)
		v.expectNoStart(v.config(old), "not in the key file")
		restart("none", current)
		restart()
		equal(t, "the report", gjson.Get(v.store(0, "check", v.address(), "-o", "json"), "encryption").Exists(), false)
	})
}

func TestEncryptionLeavesNothingInSQLitesFiles(t *testing.T) {
	t.Parallel()
	v, key := newSQLiteVault(t), newVaultKey()
	v.restart(v.config())
	v.fill(defaultSecrets)
	v.fill(defaultMaps)
	large := v.expect(201, "POST", defaultSecrets, `{metadata: {name: large}, stringData: {k: `+strings.Repeat(vaultWord, 9000)+`}}`)
	v.stop()
	// One value is damaged. Another is left in free pages, as after compaction.
	v.sql(`UPDATE LOG SET checksum = 0 WHERE revision = ` + large.version())
	v.sql(`CREATE TABLE dropped AS SELECT value FROM LOG; DROP TABLE dropped`)
	v.expectExposed(v.files)
	check(t, os.WriteFile(filepath.Join(v.dir, "coracle.db.damaged-earlier"), nil, 0o600))

	config := v.config(key)
	config.EncryptedResources = []string{"configmaps", "misspelt.example.com"}
	contains(t, v.restartWithLog(config), "coracle.db.damaged-earlier", "no CRD has the name")
	v.expectNothingExposed(v.files)
	v.expect(500, "GET", defaultSecrets+"/large", "")
	equal(t, "the file's mode", must(os.Stat(filepath.Join(v.dir, "coracle.db")))(t).Mode().Perm(), 0o600)

	// The store remembers its further resources.
	v.restart(v.config(key))
	v.expect(200, "PUT", defaultMaps+"/kept", vaultObject("kept", "3"))
	v.expect(200, "PUT", defaultSecrets+"/kept", vaultObject("kept", "3"))
	v.expectNothingExposed(v.files)
	config.EncryptedResources = []string{"-configmaps"}
	v.restart(config)
	v.expectExposed(v.files)
}

func TestEncryptionAndPostgresFiles(t *testing.T) {
	t.Parallel()
	v, key := newPostgresVault(t), newVaultKey()
	v.restart(v.config(key))
	v.fill(defaultSecrets)
	v.sql("ANALYZE")
	v.expectNothingExposed(v.files)

	// What was once in the clear stays in dead rows and statistics, until the steps of docs/encryption.md.
	v.restart(v.config("none", key))
	v.expect(200, "PUT", defaultSecrets+"/kept", vaultObject("kept", "3"))
	v.sql("ANALYZE")
	tables := filepath.Join(v.files, "base")
	v.expectExposed(tables)
	v.restart(v.config(key))
	v.stop()
	eventually(t, "the tables have no clear value", func() bool {
		// A session that is still ending can keep the dead rows from being removed.
		v.sql("ANALYZE")
		v.sql("VACUUM FULL")
		return len(v.exposed(tables)) == 0
	})
	v.expectExposed(filepath.Join(v.files, "pg_wal"))
}

func TestEncryptedCopies(t *testing.T) {
	t.Parallel()
	source, key, next := newSQLiteVault(t), newVaultKey(), newVaultKey()
	source.restart(source.config())
	before := source.fill(defaultSecrets)
	want := source.answers(before)
	copyTo := func(from, to *vault, keys []string, flags ...string) *vault {
		t.Helper()
		from.store(0, append([]string{"copy", from.address(), to.address()}, flags...)...)
		to.restart(to.config(keys...))
		equal(t, "the answers of the copy", to.answers(before), want)
		return to
	}
	const flag = "--encryption-key-file"
	sealed := copyTo(source, newPostgresVault(t), []string{key}, flag, vaultKeyFile(t, key))
	sealed.expectNothingExposed(sealed.files)
	back := copyTo(sealed, newSQLiteVault(t), []string{key})
	back.expectNothingExposed(back.files)
	copyTo(back, &vault{client: &client{t: t}, dir: t.TempDir(), url: emptyDatabase(t)}, []string{key})
	rotated := copyTo(back, newSQLiteVault(t), []string{next}, flag, vaultKeyFile(t, next, key))
	rotated.expectNothingExposed(rotated.files)
	copyTo(rotated, newSQLiteVault(t), nil, flag, vaultKeyFile(t, "none", next))
	contains(t, source.store(1, "copy", back.dir, t.TempDir(), flag, vaultKeyFile(t, next)), "not in the key file")
}

func TestAnEncryptedValueOpensOnlyInItsOwnRecord(t *testing.T) {
	onVaults(t, func(t *testing.T, v *vault) {
		old, current := newVaultKey(), newVaultKey()
		v.restart(v.config(old))
		source := v.expect(201, "POST", defaultSecrets, vaultObject("source", "1")).version()
		other := v.expect(201, "POST", defaultSecrets, vaultObject("other", "1")).version()
		later := v.expect(200, "PUT", defaultSecrets+"/source", vaultObject("source", "2")).version()
		flipped := v.expect(201, "POST", defaultSecrets, vaultObject("flipped", "1")).version()
		v.expect(201, "POST", defaultSecrets, vaultObject("sound", "1"))
		v.stop()
		v.sql(fmt.Sprintf(`UPDATE LOG SET (value, checksum) = (SELECT value, checksum FROM LOG WHERE revision = %s)
			WHERE revision IN (%s, %s)`, source, other, later))
		v.sql(`UPDATE LOG SET checksum = 0 WHERE revision = ` + flipped)
		damaged := func(flags ...string) string {
			return gjson.Get(v.store(2, append([]string{"check", v.address(), "-o", "json"}, flags...)...), "damaged.#.name|@ugly").Raw
		}
		equal(t, "the damage that shows without the key", damaged(), `["flipped"]`)
		equal(t, "the damage", damaged("--encryption-key-file", vaultKeyFile(t, old)), `["other","source","flipped"]`)
		contains(t, v.store(1, "repair", v.address(), "--encryption-key-file", vaultKeyFile(t, current)), "not in the key file")

		// Damage stops no rotation, and is still only damage once the old key has gone.
		for _, keys := range [][]string{{old}, {current, old}, {current}} {
			v.restart(v.config(keys...))
			for _, name := range []string{"source", "other", "flipped"} {
				equal(t, name, v.expect(500, "GET", defaultSecrets+"/"+name, "").get("reason").Str, "StorageReadError")
			}
		}
		v.stop()
		saved := t.TempDir()
		contains(t, v.store(0, "repair", v.address(), "--into", saved), "Objects deleted: 3", ".sealed")
		v.expectNothingExposed(saved)
		v.store(0, "check", v.address(), "--encryption-key-file", vaultKeyFile(t, current))
		v.restart(v.config(current))
		equal(t, "the Secrets left", v.expect(200, "GET", defaultSecrets, "").get("items.#.metadata.name").Raw, `["sound"]`)
	})
}

func TestARebuildWithoutTheKeyKeepsTheStoreEncrypted(t *testing.T) {
	t.Parallel()
	v, key := newSQLiteVault(t), newVaultKey()
	v.restart(v.config(key))
	v.fill(defaultSecrets)
	v.stop()
	v.sql(`DELETE FROM terms`)
	contains(t, v.store(0, "repair", v.dir), "was rebuilt")
	v.restart(v.config(key))
	v.expectNothingExposed(v.files)
	found := v.expect(200, "GET", defaultSecrets+"?labelSelector=app%3D"+vaultWord+"-2", "")
	equal(t, "the Secrets by label", found.get("items.#.metadata.name").Raw, `["kept"]`)
}

func TestReplicasFollowTheStoresEncryptionOrStop(t *testing.T) {
	t.Parallel()
	url, old, current := emptyDatabase(t), newVaultKey(), newVaultKey()
	start := func(keyFile string) *client {
		_, c := ownServer(t, coracle.Config{Store: url, EncryptionKeyFile: keyFile})
		return c
	}
	expectStopped := func(c *client) {
		t.Helper()
		for method, body := range map[string]string{"GET": "", "POST": `{"metadata":{"name":"refused"}}`} {
			// A server whose store has broken may have closed its connections.
			if got, err := c.try(method, defaultSecrets, body); err == nil && got.code != 503 {
				t.Fatalf("%s on a replica that lacks the key: %s", method, got)
			}
		}
	}
	expectKeysInUse := func(want int) {
		t.Helper()
		var headers int
		check(t, must(shared.database())(t).Exec(t.Context(), url, `
			SELECT count(DISTINCT substr(value, 1, 8)) FROM coracle_log
			WHERE collection = (SELECT id FROM coracle_collections WHERE resource = 'secrets')`, &headers))
		equal(t, "the keys in use, with none counting as one", headers, want)
	}
	growing := vaultKeyFile(t, "none", old)
	keyless, prepared, forgotten := start(""), start(growing), start(vaultKeyFile(t, "none", old))
	keyless.expect(201, "POST", defaultSecrets, vaultObject("first", "1"))

	start(vaultKeyFile(t, old))
	expectStopped(keyless)
	prepared.expect(201, "POST", defaultSecrets, vaultObject("second", "1"))
	expectKeysInUse(1)

	check(t, os.WriteFile(growing, []byte(current+"\n"+old), 0o600))
	rotated := start(growing)
	expectStopped(forgotten)
	prepared.expect(201, "POST", defaultSecrets, vaultObject("third", "1"))
	expectKeysInUse(1)
	for _, c := range []*client{prepared, rotated, start(vaultKeyFile(t, current))} {
		equal(t, "the Secrets", c.expect(200, "GET", defaultSecrets, "").get("items.#.metadata.name").Raw, `["first","second","third"]`)
	}
}

// The folder is of format 1, and was left by kill -9, so its write-ahead log has clear values.
func TestEncryptionOfAReleasedFolderSurvivesKills(t *testing.T) {
	t.Parallel()
	f := writeReleasedFolder(t, t.TempDir(), 0)
	running, c := ownProcessOf(f.t, f.released, f.dir)
	const count = 40
	for i := range count {
		c.expect(201, "POST", defaultSecrets, fmt.Sprintf(`{metadata: {name: s%d}, stringData: {k: %s}}`, i, strings.Repeat(vaultWord, 9000)))
	}
	want := c.expect(200, "GET", defaultSecrets, "").get("items").Raw
	running.Kill()
	v := &vault{client: &client{t: t}, dir: filepath.Dir(f.database())}
	v.expectExposed(v.dir)

	old, current := newVaultKey(), newVaultKey()
	isRewriting := func() bool {
		info, err := os.Stat(f.database() + "-wal")
		return err == nil && info.Size() > 2<<20 && !f.hasDraft()
	}
	killVaultServer(t, v.config(old), f.hasDraft)
	killVaultServer(t, v.config(old), isRewriting)
	killVaultServer(t, v.config(current, old), f.hasDraft)
	v.restart(v.config(current, old))
	v.expectNothingExposed(v.dir)
	v.restart(v.config(current))
	equal(t, "the Secrets are the same", v.expect(200, "GET", defaultSecrets, "").get("items").Raw == want, true)
}

// killVaultServer starts a server, and kills it once a condition holds or, if that moment is missed, once it is ready.
func killVaultServer(t *testing.T, config coracle.Config, due func() bool) {
	kubeconfig := filepath.Join(config.DataDir, "kubeconfig")
	check(t, os.RemoveAll(kubeconfig))
	binary := must(shared.binary())(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, binary, "serve", "--data-dir", config.DataDir, "--listen", "127.0.0.1:0",
		"--encryption-key-file", config.EncryptionKeyFile)
	check(t, command.Start())
	for ctx.Err() == nil && !due() {
		if _, err := os.Stat(kubeconfig); err == nil {
			break
		}
	}
	check(t, errors.Join(ctx.Err(), command.Process.Kill()))
	_ = command.Wait() // it was killed
}

func TestAnUnfinishedRotationNeedsBothKeysAndIsResumed(t *testing.T) {
	t.Parallel()
	v, old, current := newSQLiteVault(t), newVaultKey(), newVaultKey()
	v.restart(v.config(old))
	before := v.fill(defaultSecrets)
	want := v.answers(before)
	// A folder in the place of the draft makes the last step fail.
	obstacle := filepath.Join(v.dir, "coracle.db.new")
	check(t, os.MkdirAll(filepath.Join(obstacle, "full"), 0o700))
	v.expectNoStart(v.config(current, old), "the next start goes on")
	contains(t, v.store(0, "check", v.dir), "has not finished")
	v.expectNoStart(v.config(current), "not in the key file")
	check(t, os.RemoveAll(obstacle))
	// What a repair keeps of a store that is half rewritten can have values of the old key.
	check(t, os.WriteFile(filepath.Join(v.dir, "coracle.db.damaged-meanwhile"), nil, 0o600))
	contains(t, v.restartWithLog(v.config(current, old)), "coracle.db.damaged-meanwhile")
	v.restart(v.config(current))
	equal(t, "the answers", v.answers(before), want)
}

func TestARotationLeavesNothingOfTheOldKeyInSQLitesFiles(t *testing.T) {
	t.Parallel()
	v, old, current := newSQLiteVault(t), newVaultKey(), newVaultKey()
	// Each sealed value starts with a magic number and the ID of its key.
	countHeaders := func(key string) (count int) {
		ring := must(seal.Load(vaultKeyFile(t, key)))(t)
		header := ring.Keys()[0].Seal(nil, nil)[:seal.HeaderSize]
		for _, path := range must(filepath.Glob(filepath.Join(v.dir, "coracle.db*")))(t) {
			count += bytes.Count(must(os.ReadFile(path))(t), header)
		}
		return count
	}
	v.restart(v.config(old))
	v.fill(defaultSecrets)
	v.expect(200, "PUT", keysRoute+"/token-key", "overlapSeconds: 3600")
	v.stop()
	equal(t, "the search finds the old key's values", countHeaders(old) > 0, true)
	v.restart(v.config(current, old))
	v.stop()
	equal(t, "values of the old key", countHeaders(old), 0)
}

func TestRotatedCredentialsAreEncryptedAndTheirDamageStopsNoRotation(t *testing.T) {
	onVaults(t, func(t *testing.T, v *vault) {
		first, second, third := newVaultKey(), newVaultKey(), newVaultKey()
		v.restart(v.config(first))
		v.expect(200, "PUT", keysRoute+"/token-key", "overlapSeconds: 3600")
		v.expect(200, "PUT", keysRoute+"/authority", "overlapSeconds: 3600")
		v.restart(v.config(first))
		ann, robot := v.addUser("name: ann"), v.robotToken()
		v.stop()
		v.expectNothingExposed(v.dir)
		v.sql(`UPDATE KEYS SET value = substr(value, 1, 100) WHERE name LIKE 'administrator-%'`)
		v.expectNoStart(v.config(first), "coracle user recover")
		options := coracle.RecoverOptions{EncryptionKeyFile: vaultKeyFile(t, first)}
		must(coracle.RecoverAdministrator(t.Context(), v.address(), options))(t)

		copied := newSQLiteVault(t)
		v.store(0, "copy", v.address(), copied.dir, "--encryption-key-file", vaultKeyFile(t, second, first))
		v.restart(v.config(second, first))
		for _, each := range []*vault{v, copied} {
			each.restart(each.config(third, second))
			each.restart(each.config(third))
			ann.atReplica(each.client).expect(200, "GET", "/apis", "")
			robot.atReplica(each.client).expect(200, "GET", "/apis", "")
			each.expectNothingExposed(each.dir)
		}
	})
}

func TestEveryResourceCanBeEncrypted(t *testing.T) {
	onVaults(t, func(t *testing.T, v *vault) {
		config := v.config(newVaultKey())
		v.restart(v.config())
		before, ann := v.fill(defaultSecrets), v.addUser("{name: ann, role: view}")
		want := v.answers(before)
		v.fill(defaultMaps)
		config.EncryptedResources = []string{"*"}
		v.restart(config)
		equal(t, "the answers", v.answers(before), want)
		ann.atReplica(v.client).expect(200, "GET", defaultMaps+"/kept", "")
		v.createNamespace("brief")
		v.expect(201, "POST", "/api/v1/namespaces/brief/configmaps", vaultObject("inside", "1"))
		v.expect(200, "DELETE", "/api/v1/namespaces/brief", "")
		eventually(t, "the namespace has gone", func() bool { return v.do("GET", "/api/v1/namespaces/brief", "").code == 404 })
		v.expectNothingExposed(v.dir)
		v.store(0, "check", v.address())
		v.store(0, "check", v.address(), "--encryption-key-file", config.EncryptionKeyFile)

		config.EncryptedResources = []string{"-configmaps"}
		v.expectNoStart(config, "would stay encrypted")
		config.EncryptedResources = []string{"-*"}
		contains(t, v.restartWithLog(config), "resources=secrets")
		found := v.expect(200, "GET", defaultMaps+"?labelSelector=app%3D"+vaultWord+"-2", "")
		equal(t, "the ConfigMaps by label", found.get("items.#.metadata.name").Raw, `["kept"]`)
	})
}

func TestTheSQLiteFilesOfAMovedStoreAreNamed(t *testing.T) {
	t.Parallel()
	v, key, url := newSQLiteVault(t), newVaultKey(), emptyDatabase(t)
	v.restart(v.config())
	v.store(0, "copy", v.dir, url, "--encryption-key-file", vaultKeyFile(t, key))
	// The file is younger than the encryption.
	v.fill(defaultSecrets)
	v.url = url
	contains(t, v.restartWithLog(v.config(key)), `delete it" file=`+filepath.Join(v.dir, "coracle.db"))
}

func TestEncryptionRefusesWhatWouldSealNothing(t *testing.T) {
	t.Parallel()
	v := newSQLiteVault(t)
	for _, resource := range []string{"configmap", "ConfigMaps", "deployments", "deployment.apps", "events.events.k8s.io", "-secrets", ""} {
		config := v.config(newVaultKey())
		config.EncryptedResources = []string{resource}
		v.expectNoStart(config, "encrypt")
	}
	v.expectNoStart(coracle.Config{EncryptedResources: []string{"configmaps"}}, "need an encryption key file")
	v.expectNoStart(coracle.Config{EncryptionKeyFile: filepath.Join(v.dir, "missing")}, "encryption key file", "missing")
	output, status := coracleCommand(t, "", "serve", "--listen", "127.0.0.1:0", "--encryption-key-file", "")
	contains(t, output, "want the path of a key file")
	equal(t, "the status", status, 1)
}

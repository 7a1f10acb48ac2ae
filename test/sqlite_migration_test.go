package test

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
)

// releasedFolder is a data folder that the released binary has written, and that it left by kill -9.
type releasedFolder struct {
	t *testing.T
	// dir holds the folder "data".
	dir, released string
	// first is the released server, with the credentials that it gave out.
	first *testbed.Server
	// since is the revision of an object's create, before its update.
	since string
	// answers has what the released server said to some requests.
	answers map[string]string
	history string
}

// writeReleasedFolder stores a few small objects with history, and so many of diskObjectSize.
func writeReleasedFolder(t *testing.T, dir string, large int) *releasedFolder {
	t.Helper()
	released := releasedBinary(t)
	f := &releasedFolder{t: t, dir: dir, released: released, answers: map[string]string{}}
	var c *client
	f.first, c = ownProcessOf(f.t, released, dir)
	const labelled = `{"metadata":{"name":"labelled","labels":{"app":%q}},"data":{"is":%[1]q}}`
	for _, namespace := range []string{"a", "a-b"} {
		c.createNamespace(namespace)
		c.expect(201, "POST", "/api/v1/namespaces/"+namespace+"/configmaps", fmt.Sprintf(labelled, "web"))
	}
	f.since = c.expect(201, "POST", defaultMaps, fmt.Sprintf(labelled, "before")).version()
	c.expect(200, "PUT", defaultMaps+"/labelled", fmt.Sprintf(labelled, "web"))
	c.expect(201, "POST", defaultMaps, `{"metadata":{"name":"gone"}}`)
	c.expect(200, "DELETE", defaultMaps+"/gone", "")
	for i := range large {
		c.expect(201, "POST", defaultMaps, diskObject(fmt.Sprint("n", i), 0))
	}
	for _, path := range []string{"/api/v1/configmaps", "/api/v1/configmaps?labelSelector=app%3Dweb", "/api/v1/namespaces"} {
		f.answers[path] = c.expect(200, "GET", path, "").get("items").Raw
	}
	f.history = c.mustCoracle("history", "configmap/labelled", "-o", "json")
	f.first.Kill()
	return f
}

// expectWhole starts a server, and asks it what the released one was asked, with that one's credentials.
func (f *releasedFolder) expectWhole(program, dir string) (output string) {
	f.t.Helper()
	running, _ := ownProcessOf(f.t, program, dir)
	defer running.Kill()
	config := *f.first.Config
	config.Host = running.Config.Host
	c := must(newServer("coracle", &config, running.Kubeconfig))(f.t).client(f.t)
	for path, want := range f.answers {
		if got := c.expect(200, "GET", path, "").get("items").Raw; got != want {
			f.t.Fatalf("%s: got %.500s, want %.500s", path, got, want)
		}
	}
	// Format 1 had no transactions, so the migration makes each change one of its own.
	history := c.mustCoracle("history", "configmap/labelled", "-o", "json")
	equal(f.t, "the history", regexp.MustCompile(`\n *"transaction": \d+,`).ReplaceAllString(history, ""), f.history)
	c.watch(defaultMaps+"?watch=1&resourceVersion="+f.since).expect("MODIFIED labelled", "ADDED gone", "DELETED gone")
	return running.Processes[0].Output()
}

func (f *releasedFolder) database() string { return filepath.Join(f.dir, "data", "coracle.db") }

// expectFormat reads the user_version in the file's header.
func (f *releasedFolder) expectFormat(want uint32) {
	f.t.Helper()
	const userVersionAt = 60
	equal(f.t, "the format", binary.BigEndian.Uint32(must(os.ReadFile(f.database()))(f.t)[userVersionAt:]), want)
}

func (f *releasedFolder) hasDraft() bool {
	_, err := os.Stat(f.database() + ".new")
	return err == nil
}

func TestSQLiteOfTheReleaseIsMigratedWhole(t *testing.T) {
	t.Parallel()
	f, current := writeReleasedFolder(t, t.TempDir(), 0), must(shared.binary())(t)
	if must(os.Stat(f.database()+"-wal"))(t).Size() == 0 {
		t.Fatal("the released server has left nothing in its write-ahead log")
	}
	contains(t, f.expectWhole(current, f.dir), "migrating the store", "migrated the store")
	f.expectFormat(2)

	_, err := testbed.StartCoracle(t.Context(), f.released, f.dir)
	contains(t, fmt.Sprint(err), "written by a newer Coracle")
	if output := f.expectWhole(current, f.dir); strings.Contains(output, "migrat") {
		t.Errorf("the second start has migrated again:\n%s", output)
	}
	equal(t, "sound", must(coracle.CheckStore(t.Context(), f.database(), coracle.CheckOptions{}))(t).Sound(), true)
}

func TestSQLiteOfTheReleaseIsCheckedAndCopiedAsItIs(t *testing.T) {
	t.Parallel()
	f, copied := writeReleasedFolder(t, t.TempDir(), 0), t.TempDir()
	running, c := ownProcessOf(f.t, f.released, f.dir)
	equal(t, "sound", must(coracle.CheckStore(t.Context(), f.database(), coracle.CheckOptions{}))(t).Sound(), true)
	check(t, coracle.CopyStore(t.Context(), f.database(), filepath.Join(copied, "data"), nil))
	c.expect(201, "POST", defaultMaps, `{"metadata":{"name":"later"}}`)
	running.Kill()
	f.expectWhole(must(shared.binary())(t), copied)

	// A copy that is refused leaves its target as it was, too.
	contains(t, fmt.Sprint(coracle.CopyStore(t.Context(), filepath.Join(copied, "data"), f.database(), nil)), "not empty")
	f.expectFormat(1)
}

func TestSQLiteMigrationSurvivesKills(t *testing.T) {
	t.Parallel()
	const objects = 40
	original, current := writeReleasedFolder(t, t.TempDir(), objects), must(shared.binary())(t)
	for _, written := range []int64{0, objects * diskObjectSize / 4, objects * diskObjectSize} {
		f := *original
		eventually(t, "a kill leaves a draft", func() bool {
			f.dir = t.TempDir()
			check(t, os.CopyFS(filepath.Join(f.dir, "data"), os.DirFS(filepath.Join(original.dir, "data"))))
			f.killMigration(current, written)
			// A kill that comes too late for the draft has to leave a whole store just the same.
			if !f.hasDraft() {
				f.expectWhole(current, f.dir)
			}
			return f.hasDraft()
		})
		f.expectFormat(1)
		f.expectWhole(f.released, f.dir)
		f.expectWhole(current, f.dir)
		equal(t, "a draft is left", f.hasDraft(), false)
	}
}

// killMigration starts a server, and kills it once its draft has a size or has become the database.
func (f *releasedFolder) killMigration(program string, written int64) {
	old := must(os.Stat(f.database()))(f.t)
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	defer cancel()
	command := exec.CommandContext(ctx, program, "serve", "--data-dir", filepath.Dir(f.database()), "--listen", "127.0.0.1:0")
	check(f.t, command.Start())
	for ctx.Err() == nil && os.SameFile(old, must(os.Stat(f.database()))(f.t)) {
		if draft, err := os.Stat(f.database() + ".new"); err == nil && draft.Size() >= written {
			break
		}
	}
	check(f.t, errors.Join(ctx.Err(), command.Process.Kill()))
	_ = command.Wait() // it was killed
}

func TestSQLiteMigrationOnAFullDisk(t *testing.T) {
	const objects = 36
	onSmallDisks(t, func(t *testing.T, d *smallDisk) {
		f, current := writeReleasedFolder(t, d.dir, objects), must(shared.binary())(t)
		f.expectWhole(f.released, f.dir)
		// The first attempt runs out of room part of the way, and the second has none from the start.
		for _, limit := range []int64{objects * diskObjectSize * 9 / 10, objects * diskObjectSize / 4} {
			program := current
			if !d.mounted {
				// The limit would also refuse to write the old file's last pages, which a full disk does not.
				check(t, checkpointSQLite(t.Context(), f.database()))
				program = must(testbed.LimitFileSize(t.TempDir(), current, limit))(t)
			}
			_, err := testbed.StartCoracle(t.Context(), program, f.dir)
			contains(t, fmt.Sprint(err), "the disk is full", "a second file of up to about", "coracle store copy")
			equal(t, "a draft is left", f.hasDraft(), false)
			f.expectFormat(1)
			d.crowd()
		}

		// Both ways forward that the error names work. Even a reader needs room for SQLite's shared-memory file.
		check(t, os.RemoveAll(filepath.Join(f.dir, "data", "other")))
		elsewhere := t.TempDir()
		check(t, coracle.CopyStore(t.Context(), f.database(), filepath.Join(elsewhere, "data"), nil))
		f.expectWhole(current, elsewhere)
		f.expectWhole(f.released, f.dir)
		if !d.mounted {
			f.expectWhole(current, f.dir)
		}
	})
}

func checkpointSQLite(ctx context.Context, path string) error {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
	return errors.Join(err, db.Close())
}

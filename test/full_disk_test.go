package test

import (
	"database/sql"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/coracle/coracle"
	"github.com/coracle/coracle/internal/testbed"
)

const (
	smallDiskSize = 32 << 20
	// diskObjectSize makes 64 objects as large as the disk.
	diskObjectSize = smallDiskSize / 64
)

// smallDisk is a place where a server runs out of room.
type smallDisk struct {
	t           *testing.T
	dir, binary string
	// mounted is set for a real volume. Otherwise the server's files are limited in size.
	mounted bool
	running *testbed.Server
}

// onSmallDisks runs a test under a limit on the size of files, and also on a real volume where mounting is allowed.
func onSmallDisks(t *testing.T, test func(t *testing.T, d *smallDisk)) {
	t.Parallel()
	binary := must(shared.binary())(t)
	t.Run("file size limit", func(t *testing.T) {
		dir := t.TempDir()
		test(t, &smallDisk{t: t, dir: dir, binary: must(testbed.LimitFileSize(dir, binary, smallDiskSize))(t)})
	})
	dir, volume := t.TempDir(), "data"
	check(t, os.Mkdir(filepath.Join(dir, volume), 0o700))
	unmount, err := testbed.MountVolume(t.Context(), filepath.Join(dir, volume), smallDiskSize)
	if err != nil {
		t.Logf("not repeated on a real volume: %v", err)
		return
	}
	defer func() { check(t, unmount()) }()
	t.Run("volume", func(t *testing.T) { test(t, &smallDisk{t: t, dir: dir, binary: binary, mounted: true}) })
}

// restart kills the server, if there is one, and starts another.
func (d *smallDisk) restart() *client {
	d.t.Helper()
	if d.running != nil {
		d.running.Kill()
	}
	var c *client
	d.running, c = ownProcessOf(d.t, d.binary, d.dir)
	return c
}

// crowd has another file take all the free space of a real volume.
func (d *smallDisk) crowd() {
	d.t.Helper()
	if !d.mounted {
		return
	}
	file := must(os.OpenFile(filepath.Join(d.dir, "data", "other"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))(d.t)
	if _, err := file.Write(make([]byte, smallDiskSize)); err == nil {
		d.t.Fatal("the volume has not filled")
	}
	check(d.t, file.Close())
}

func diskObject(name string, version int) string {
	return fmt.Sprintf(`{"metadata":{"name":%q},"data":{"version":"%04d","bulk":%q}}`, name, version, strings.Repeat("x", diskObjectSize))
}

func TestHistoryMakesWayOnASmallDisk(t *testing.T) {
	onSmallDisks(t, func(t *testing.T, d *smallDisk) {
		c := d.restart()
		c.expect(201, "POST", defaultMaps, diskObject("quiet", 0))
		first := c.expect(201, "POST", defaultMaps, diskObject("busy", 0)).version()
		var recent string
		for version := 1; version <= 80; version++ {
			if written := c.expect(200, "PUT", defaultMaps+"/busy", diskObject("busy", version)); version == 77 {
				recent = written.version()
			}
		}
		contains(t, d.running.Processes[0].Output(), "the disk is nearly full")

		c = d.restart()
		equal(t, "the last version", c.expect(200, "GET", defaultMaps+"/busy", "").get("data.version").Str, "0080")
		c.expect(200, "GET", defaultMaps+"/quiet", "")
		// Only the oldest changes have gone, and a watch from among them is told so.
		c.watch(defaultMaps + "?watch=1&resourceVersion=" + recent).expect("MODIFIED busy")
		equal(t, "an old watch", c.watch(defaultMaps+"?watch=1&resourceVersion="+first).expect("ERROR").Get("object.code").Int(), 410)
	})
}

func TestDeletesWorkOnADiskThatObjectsHaveFilled(t *testing.T) {
	onSmallDisks(t, func(t *testing.T, d *smallDisk) {
		c := d.restart()
		c.createNamespace("full")
		const objects = "/api/v1/namespaces/full/configmaps"
		stored := 0
		for ; stored < 64; stored++ {
			if got := c.do("POST", objects, diskObject(fmt.Sprint("n", stored), 0)); got.code != 201 {
				equal(t, "the refusal", got.code, 500)
				contains(t, got.String(), "the disk is full")
				break
			}
		}
		if stored < 48 || stored == 64 {
			t.Fatalf("the disk has taken %d objects, each a 64th of its size", stored)
		}
		d.crowd()
		c.expect(200, "PUT", objects+"/n0", diskObject("n0", 1))
		d.crowd()
		c.expect(200, "DELETE", objects+"/n1", "")
		d.crowd()

		c = d.restart()
		equal(t, "the objects", c.expect(200, "GET", objects, "").get("items.#").Int(), int64(stored-1))
		c.expect(200, "DELETE", "/api/v1/namespaces/full", "")
		c.awaitGone("/api/v1/namespaces/full")
		c.expect(201, "POST", defaultMaps, diskObject("after", 0))
	})
}

// growHistoryUnchecked adds up to so many revisions of the ConfigMap busy, with no regard for the disk, and returns the last.
// It leaves the files as a server did that kept no space free.
func growHistoryUnchecked(t *testing.T, path string, value func(revision int64) []byte, most int) (last int64) {
	db := must(sql.Open("sqlite", path))(t)
	db.SetMaxOpenConns(1)
	check(t, db.QueryRowContext(t.Context(), `SELECT revision FROM position`).Scan(&last))
	for range most {
		data := value(last + 1)
		_, err := db.ExecContext(t.Context(), `BEGIN;
			INSERT INTO log SELECT ?1, collection, path, namespace_size, 2, time, uid, schema, 0, user, verb, '', ?1, '', '', '', 0, ?2, ?3
				FROM log WHERE revision = (SELECT revision FROM objects WHERE path = 'default/busy');
			INSERT INTO replaced SELECT ?1, revision, collection, 1, size, 0 FROM objects WHERE path = 'default/busy';
			UPDATE position SET revision = ?1, kept = kept + (SELECT size FROM objects WHERE path = 'default/busy');
			UPDATE objects SET revision = ?1, size = length(?3) WHERE path = 'default/busy';
			UPDATE tallies SET revision = ?1 WHERE collection = (SELECT collection FROM log WHERE revision = ?1);
			COMMIT`, last+1, int64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))), data)
		if err != nil {
			contains(t, err.Error(), "disk is full")
			break
		}
		last++
	}
	check(t, db.Close())
	return last
}

func TestStartOnADiskThatHistoryHasFilled(t *testing.T) {
	onSmallDisks(t, func(t *testing.T, d *smallDisk) {
		c := d.restart()
		created := c.expect(201, "POST", defaultMaps, diskObject("busy", 0))
		d.running.Kill()
		path := filepath.Join(d.dir, "data", "coracle.db")
		check(t, os.RemoveAll(path+"-reserve"))
		// On the volume this goes on until it fails. The test's own process is under no limit, so there it stops just short.
		most := 62
		if d.mounted {
			most = 100
		}
		last := growHistoryUnchecked(t, path, func(revision int64) []byte {
			const field = `"resourceVersion":"%v"`
			return []byte(strings.Replace(string(created.body), fmt.Sprintf(field, created.version()), fmt.Sprintf(field, revision), 1))
		}, most)
		d.crowd()

		c = d.restart()
		if d.mounted {
			contains(t, d.running.Processes[0].Output(), "moving the write-ahead log")
		}
		equal(t, "the last commit", c.expect(200, "GET", defaultMaps+"/busy", "").version(), fmt.Sprint(last))
		for i := range 10 {
			c.expect(201, "POST", defaultMaps, diskObject(fmt.Sprint("n", i), 0))
		}
		c.expect(200, "DELETE", defaultMaps+"/busy", "")
	})
}

// With no database in the folder, there is nothing whose space a start could free.
func TestKubeconfigIsRewrittenOnADiskWithNoSpace(t *testing.T) {
	onSmallDisks(t, func(t *testing.T, d *smallDisk) {
		config := coracle.Config{Store: coracle.Memory, DataDir: filepath.Join(d.dir, "data")}
		first, _ := ownServer(t, config)
		check(t, first.Close())
		d.crowd()
		second, c := ownServer(t, config)
		written := must(clientcmd.BuildConfigFromFlags("", c.kubeconfig))(t)
		equal(t, "the address", written.Host, second.RESTConfig().Host)
		equal(t, "the key", string(written.KeyData), string(second.RESTConfig().KeyData))
	})
}

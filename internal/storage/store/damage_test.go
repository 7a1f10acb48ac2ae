package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/sqlite"
	"github.com/coracle/coracle/internal/storage/store/storetest"
)

func TestVerify(t *testing.T) {
	const sound = `{"data":{"k":"text"},"metadata":{"name":"a","namespace":"ns","uid":"u","resourceVersion":"77",` +
		`"managedFields":[{"fieldsV1":{"f:x":{}}}]}}`
	for _, c := range []struct {
		resource, old, new string
		want               store.Damage
	}{
		{"configmaps", "", "", store.Sound},
		{"configmaps", `{"data"`, `z"data"`, store.Malformed},
		{"configmaps", `]}}`, `]}|`, store.Malformed},
		{"configmaps", `"text"`, `"text#`, store.Malformed},
		{"configmaps", "text", "te\x00t", store.Malformed},
		{"configmaps", "text", "te\x87t", store.Malformed},
		{"configmaps", sound, "garbage", store.Malformed},
		{"configmaps", `"a"`, `"b"`, store.Mismatched},
		{"configmaps", `"ns"`, `"nt"`, store.Mismatched},
		{"configmaps", `"u"`, `"v"`, store.Mismatched},
		{"configmaps", `"77"`, `"76"`, store.Mismatched},
		// A client can have stored these.
		{"configmaps", "f:x", "f:\x87", store.Sound},
		{"controllerrevisions.apps", "text", "te\x87t", store.Sound},
	} {
		record := store.Record{Key: store.Key{Collection: store.Collection{Resource: c.resource}, Namespace: "ns", Name: "a"}, Revision: 77}
		record.UID = "u"
		record.Value = bytes.Replace([]byte(sound), []byte(c.old), []byte(c.new), 1)
		if got := store.Verify(&record); got != c.want {
			t.Errorf("%s with %q for %q: got %q, want %q", c.resource, c.new, c.old, got, c.want)
		}
	}
}

// lostNames loads the things, of which there must be so many, and returns the names of those with no value.
func lostNames(t *testing.T, s store.Store, count int) (names []string) {
	t.Helper()
	records, err := storetest.Current(t.Context(), s, store.Collection{Resource: "things"})
	check(t, err)
	if len(records) != count {
		t.Fatalf("got %d objects, want %d", len(records), count)
	}
	for _, record := range records {
		if record.Lost() {
			names = append(names, record.Name)
		}
	}
	return names
}

func expectFaults(t *testing.T, s store.Durable, count int) {
	t.Helper()
	faults, err := s.Faults(t.Context())
	check(t, err)
	if len(faults) != count {
		t.Errorf("got the faults %q, want %d", faults, count)
	}
}

func spoilFile(t *testing.T, path string, spoil func(data []byte)) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	spoil(data)
	check(t, os.WriteFile(path, data, 0o600))
}

func TestSQLiteReadsAroundABrokenPage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s := open(t, path)
	for i := range 10 {
		next := change(fmt.Sprint("n", i), 0, 20_000)
		if i == 4 {
			next.Value.Before = bytes.Repeat([]byte("w"), 20_000)
		}
		commit(t, s, next)
	}
	check(t, s.Close())
	// An overflow page begins with the number of the next one.
	spoilFile(t, path, func(data []byte) { data[bytes.Index(data, bytes.Repeat([]byte("w"), 4092))-4] ^= 0x40 })

	damaged, err := sqlite.OpenToRead(t.Context(), path)
	check(t, err)
	if lost := lostNames(t, damaged, 10); !slices.Equal(lost, []string{"n4"}) {
		t.Errorf("got the lost objects %q, want n4", lost)
	}
	check(t, damaged.Close())

	check(t, sqlite.Rebuild(t.Context(), path, path+".old"))
	s = open(t, path)
	expectFaults(t, s, 0)
	if lost := lostNames(t, s, 10); !slices.Equal(lost, []string{"n4"}) {
		t.Errorf("after the rebuild: got the lost objects %q, want n4", lost)
	}
}

// The only damage here is that one object refers to the record of another.
func TestSQLiteRebuildKeepsEverything(t *testing.T) {
	path := filepath.Join(t.TempDir(), "db")
	s := open(t, path)
	fill(t, s)
	commit(t, s, change("other", 0, 10))
	want := dumpOf(t, s)
	want.Position.Compacted = want.Position.Revision
	check(t, s.Close())
	db, err := sql.Open("sqlite", path)
	check(t, err)
	_, err = db.ExecContext(t.Context(), `UPDATE objects SET revision = (SELECT revision FROM objects WHERE path = 'a') WHERE path = 'other'`)
	check(t, errors.Join(err, db.Close()))

	check(t, sqlite.Rebuild(t.Context(), path, path+".old"))
	if diff := cmp.Diff(want, dumpOf(t, open(t, path))); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
}

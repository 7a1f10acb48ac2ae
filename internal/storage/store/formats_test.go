package store_test

import (
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/coracle/coracle/internal/fieldpath"
	"github.com/coracle/coracle/internal/storage/fieldindex"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/memory"
	"github.com/coracle/coracle/internal/storage/store/sqlite"
)

// The samples in testdata were written by builds of their formats, and never change. Each holds what content.json says.

func checkSample(t *testing.T, s store.Durable) {
	data, err := os.ReadFile("testdata/content.json")
	check(t, err)
	var want dump
	check(t, json.Unmarshal(data, &want))
	// The content is of format 1, where each change counts as a transaction of its own.
	for i := range want.Rows {
		want.Rows[i].Transaction = want.Rows[i].Revision
	}
	if diff := cmp.Diff(want, dumpOf(t, s)); diff != "" {
		t.Errorf("(-written +read):\n%s", diff)
	}
	commit(t, s, change("a", want.Rows[1].Revision, 1))
}

// sqliteSample unpacks a sample, runs statements on it, and returns its path.
func sqliteSample(t *testing.T, name string, statements ...string) string {
	packed, err := os.Open(filepath.Join("testdata", name))
	check(t, err)
	defer func() { _ = packed.Close() }()
	unpacked, err := gzip.NewReader(packed)
	check(t, err)
	data, err := io.ReadAll(unpacked)
	check(t, err)
	path := filepath.Join(t.TempDir(), "db")
	check(t, os.WriteFile(path, data, 0o600))
	db, err := sql.Open("sqlite", path)
	check(t, err)
	for _, statement := range statements {
		_, err = db.ExecContext(t.Context(), statement)
		check(t, err)
	}
	check(t, db.Close())
	return path
}

func TestSQLiteSamplesOpen(t *testing.T) {
	for _, name := range []string{"sqlite-1.db.gz", "sqlite-2.db.gz"} {
		s := open(t, sqliteSample(t, name))
		expectFaults(t, s, 0)
		past, err := s.Get(t.Context(), change("b", 0, 0).Key, 5)
		if err != nil || past == nil || past.Revision != 5 {
			t.Errorf("%s: an object before its delete: got %+v (%v)", name, past, err)
		}
		if _, err := s.Get(t.Context(), change("a", 0, 0).Key, 2); !errors.Is(err, store.ErrCompacted) {
			t.Errorf("%s: below the floor: got %v", name, err)
		}
		checkSample(t, s)
	}
}

func TestSQLiteMigrationKeepsDamageAsItIs(t *testing.T) {
	for statement, keptFiles := range map[string]int{
		`UPDATE log SET value = CAST('spoilt' AS BLOB) WHERE revision = 4`:             0,
		`UPDATE log SET value = CAST('spoilt' AS BLOB), name = 'z' WHERE revision = 4`: 1,
	} {
		path := sqliteSample(t, "sqlite-1.db.gz", statement)
		s := open(t, path)
		rows := dumpOf(t, s).Rows
		if len(rows) != 4 {
			t.Fatalf("%s: got %d records, want 4", statement, len(rows))
		}
		if got := rows[1]; !got.Current || got.Name != "a" || got.Damage != store.BadChecksum || string(got.Remains) != "spoilt" {
			t.Errorf("%s: got %+v", statement, got)
		}
		page, err := s.Range(t.Context(), store.Query{Collection: rows[1].Collection, Terms: []string{"lany"}, Revision: s.Heard(), Limit: 9})
		if err != nil || len(page.Records) != 1 || !page.Records[0].Lost() {
			t.Errorf("%s: a query by term gives %+v (%v), want the damaged object", statement, page, err)
		}
		if kept, _ := filepath.Glob(path + ".damaged-*"); len(kept) != keptFiles {
			t.Errorf("%s: got the old files %q, want %d", statement, kept, keptFiles)
		}
	}
}

// cancelOnWrite cancels a context when something is logged.
type cancelOnWrite struct{ cancel context.CancelFunc }

func (c cancelOnWrite) Write(line []byte) (int, error) {
	c.cancel()
	return len(line), nil
}

func TestSQLiteMigrationObeysItsContext(t *testing.T) {
	path := sqliteSample(t, "sqlite-1.db.gz")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := sqlite.OpenAsOwner(ctx, path, slog.New(slog.NewTextHandler(cancelOnWrite{cancel}, nil)))
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "next start") {
		t.Fatalf("got %v", err)
	}
	if others, _ := filepath.Glob(path + "?*"); len(others) > 0 {
		t.Errorf("it has left %q", others)
	}
	checkSample(t, open(t, path))
}

func TestSQLiteMigrationLeavesAFileThatIsInUse(t *testing.T) {
	t.Parallel()
	path := sqliteSample(t, "sqlite-1.db.gz")
	reading, err := sqlite.OpenToRead(t.Context(), path)
	check(t, err)
	if _, err := sqlite.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "another program has the database open") {
		t.Errorf("got %v", err)
	}
	check(t, reading.Close())
	checkSample(t, open(t, path))
}

func TestSQLiteMigrationFollowsALink(t *testing.T) {
	path, link := sqliteSample(t, "sqlite-1.db.gz"), filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(path, link))
	checkSample(t, open(t, link))
	if target, err := os.Readlink(link); target != path {
		t.Errorf("the link leads to %q (%v), want %q", target, err, path)
	}
}

// An index outlasts an upgrade, so a build that lays one out in another way has to give it another name.
func TestFieldIndexesAreLaidOutAsInTheirSample(t *testing.T) {
	s := memory.New()
	thing := func(name string, expect int64, size string) store.Change {
		c := change(name, expect, 0)
		c.Namespace, c.Value = "ns", store.Template{Before: []byte(`{"size":` + size + `,"revision":`), After: []byte("}")}
		return c
	}
	field, err := fieldpath.Parse(".size")
	check(t, err)
	spec := fieldindex.Spec{Collection: thing("", 0, "").Collection, Version: "v1", Generation: 3, Field: field}
	render := func(_ context.Context, record *store.Record) ([]byte, error) { return record.Value, nil }
	catchUp := func() {
		for more := true; more; {
			more, err = fieldindex.Update{Store: s, Spec: spec, Render: render, Target: s.Heard()}.Step(t.Context())
			check(t, err)
		}
	}
	for i, size := range []string{"1", "null", "false", "true", "-1.5", "9007199254740993", `"a\u0000é"`, "[]"} {
		commit(t, s, thing(fmt.Sprint("n", i), 0, size))
	}
	catchUp()
	commit(t, s, thing("n0", 2, "2"))
	catchUp()

	state, entries, err := s.RangeEntries(t.Context(), store.EntryRange{Index: spec.Name(), From: "\x00", To: "\xff", Limit: 100})
	check(t, err)
	got := fmt.Sprintf("%+q %+q\n", spec.Name(), state)
	for _, entry := range entries {
		got += fmt.Sprintf("%+q %+q\n", entry.Key, entry.Value)
	}
	want, err := os.ReadFile("testdata/field-index-2.txt")
	check(t, err)
	if got != strings.ReplaceAll(string(want), "\r\n", "\n") {
		t.Errorf("the index is now:\n%s", got)
	}
}

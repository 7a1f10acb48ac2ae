package store_test

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/memory"
	"github.com/coracle/coracle/internal/storage/store/sqlite"
	"github.com/coracle/coracle/internal/storage/store/storetest"
)

func TestMemory(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Store { return memory.New() })
	storetest.RunIndex(t, func(*testing.T) store.Store { return memory.New() })
}

func TestSQLite(t *testing.T) {
	empty := func(t *testing.T) store.Store { return open(t, filepath.Join(t.TempDir(), "a b?mode=ro#%41.db")) }
	storetest.Run(t, empty)
	storetest.RunIndex(t, empty)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *sqlite.Store {
	t.Helper()
	s, err := sqlite.Open(t.Context(), path)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func change(name string, expect int64, size int) store.Change {
	c := store.Change{Key: store.Key{Collection: store.Collection{Resource: "things"}, Name: name}, Op: store.Created, Expect: expect}
	c.Value.Before = bytes.Repeat([]byte("v"), size)
	if expect > 0 {
		c.Op = store.Updated
	}
	return c
}

func commit(t *testing.T, s store.Store, batch ...store.Change) {
	t.Helper()
	outcomes, err := s.Commit(t.Context(), []store.Batch{batch})
	check(t, err)
	check(t, outcomes[0].Err)
}

func TestSQLiteRefusesAndKeepsABadFile(t *testing.T) {
	run := func(statement string) func(*testing.T, string, []byte) []byte {
		return func(t *testing.T, path string, _ []byte) []byte {
			t.Helper()
			db, err := sql.Open("sqlite", path)
			check(t, err)
			_, err = db.ExecContext(t.Context(), statement)
			check(t, errors.Join(err, db.Close()))
			data, err := os.ReadFile(path)
			check(t, err)
			return data
		}
	}
	for name, c := range map[string]struct {
		spoil func(t *testing.T, path string, data []byte) []byte
		want  error
	}{
		"newer":       {run("PRAGMA user_version = 3"), store.ErrTooNew},
		"foreign":     {run("PRAGMA application_id = 0"), sqlite.ErrForeign},
		"empty":       {func(*testing.T, string, []byte) []byte { return []byte{} }, sqlite.ErrDamaged},
		"text":        {func(*testing.T, string, []byte) []byte { return bytes.Repeat([]byte("text\n"), 999) }, sqlite.ErrDamaged},
		"cut short":   {func(_ *testing.T, _ string, data []byte) []byte { return data[:len(data)/2] }, sqlite.ErrDamaged},
		"zeroed page": {func(_ *testing.T, _ string, data []byte) []byte { clear(data[len(data)-8192:]); return data }, sqlite.ErrDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "db")
			s := open(t, path)
			for i := range 30 {
				commit(t, s, change(strconv.Itoa(i), 0, 1000))
			}
			check(t, s.Close())
			data, err := os.ReadFile(path)
			check(t, err)
			data = c.spoil(t, path, data)
			check(t, os.WriteFile(path, data, 0o600))

			if s, err = sqlite.Open(t.Context(), path); err == nil {
				_, err = storetest.Current(t.Context(), s, store.Collection{Resource: "things"})
				check(t, s.Close())
			}
			if !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(after, data) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestSQLiteFileShrinks(t *testing.T) {
	const size, updates = 100 << 10, 200
	path := filepath.Join(t.TempDir(), "db")
	s := open(t, path)
	commit(t, s, change("a", 0, size))
	for i := range int64(updates) {
		commit(t, s, change("a", i+2, size))
	}
	check(t, s.Compact(t.Context(), store.Retention{WatchSince: time.Now().Add(time.Hour)}))
	check(t, s.Close())
	info, err := os.Stat(path)
	check(t, err)
	if info.Size() > size*updates/5 {
		t.Errorf("the file takes %d bytes for one object of %d", info.Size(), size)
	}
	position, err := open(t, path).Position(t.Context())
	if want := (store.Position{Revision: updates + 2, Compacted: updates + 2}); err != nil || position != want {
		t.Errorf("after reopening: got %+v (%v), want %+v", position, err, want)
	}
}

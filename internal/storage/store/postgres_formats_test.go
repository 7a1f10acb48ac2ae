package store_test

import (
	"encoding/json"
	"log/slog"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/postgres"
)

// withSample returns a database that a script in testdata has filled.
func (d database) withSample(t *testing.T, name string) string {
	url := d.empty(t)
	script, err := os.ReadFile("testdata/" + name)
	check(t, err)
	check(t, d.Exec(t.Context(), url, string(script)))
	return url
}

func connectToRead(t *testing.T, url string) *postgres.Store {
	s, err := postgres.OpenToRead(t.Context(), url, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func (d database) expectFormat(t *testing.T, url string, want int) {
	t.Helper()
	var format int
	check(t, d.Exec(t.Context(), url, `SELECT format FROM coracle_position`, &format))
	if format != want {
		t.Fatalf("the store has format %d, want %d", format, want)
	}
}

func TestPostgresSamplesOpen(t *testing.T) {
	d := startPostgres(t)
	data, err := os.ReadFile("testdata/content.json")
	check(t, err)
	var written dump
	check(t, json.Unmarshal(data, &written))
	for format, name := range map[int]string{1: "postgres-1.sql", 2: "postgres-2.sql"} {
		url := d.withSample(t, name)
		want := dumpThrough(t, connectToRead(t, url), store.Upgrade)
		d.expectFormat(t, url, format)
		if diff := cmp.Diff(written, want, cmpopts.IgnoreFields(store.Record{}, "Transaction")); diff != "" {
			t.Errorf("%s (-written +read):\n%s", name, diff)
		}
		s := connect(t, url)
		d.expectFormat(t, url, store.Format)
		if diff := cmp.Diff(want, dumpOf(t, s)); diff != "" {
			t.Errorf("%s (-read +opened):\n%s", name, diff)
		}
		commit(t, s, change("a", want.Rows[1].Revision, 1))
	}
}

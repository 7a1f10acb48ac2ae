package store_test

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/coracle/coracle/internal/storage/store"
)

// The samples in testdata were written by builds of their formats, and never change. Each holds what content.json says.

func checkSample(t *testing.T, s store.Durable) {
	data, err := os.ReadFile("testdata/content.json")
	check(t, err)
	var want dump
	check(t, json.Unmarshal(data, &want))
	// In format 1, each change counts as a transaction of its own.
	for i := range want.Rows {
		want.Rows[i].Transaction = want.Rows[i].Revision
	}
	if diff := cmp.Diff(want, dumpOf(t, s)); diff != "" {
		t.Errorf("(-written +read):\n%s", diff)
	}
	commit(t, s, change("a", want.Rows[1].Revision, 1))
}

func TestSQLiteFormat1Opens(t *testing.T) {
	packed, err := os.Open("testdata/sqlite-1.db.gz")
	check(t, err)
	defer func() { _ = packed.Close() }()
	unpacked, err := gzip.NewReader(packed)
	check(t, err)
	data, err := io.ReadAll(unpacked)
	check(t, err)
	path := filepath.Join(t.TempDir(), "db")
	check(t, os.WriteFile(path, data, 0o600))
	checkSample(t, open(t, path))
}

package store_test

import (
	"os"
	"testing"
)

func TestPostgresFormat1Opens(t *testing.T) {
	d := startPostgres(t)
	url := d.empty(t)
	script, err := os.ReadFile("testdata/postgres-1.sql")
	check(t, err)
	check(t, d.Exec(t.Context(), url, string(script)))
	checkSample(t, connect(t, url))
}

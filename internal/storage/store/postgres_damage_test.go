package store_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/coracle/coracle/internal/storage/store"
)

// PostgreSQL refuses a whole statement that meets a broken compressed value.
func TestPostgresReadsAroundACorruptValue(t *testing.T) {
	d := startPostgres(t)
	url := d.empty(t)
	s := connect(t, url)
	for i := range 20 {
		commit(t, s, change(fmt.Sprint("n", i), 0, 20_000))
	}
	var file string
	// From version 18 on, page checksums are the default, and would refuse the whole page.
	check(t, d.Exec(t.Context(), url, `ALTER SYSTEM SET ignore_checksum_failure = on`))
	// After this no read changes the page, so recovery has no image of it to put back.
	check(t, d.Exec(t.Context(), url, `VACUUM FREEZE coracle_log`))
	check(t, d.Exec(t.Context(), url, `CHECKPOINT`))
	check(t, d.Exec(t.Context(), url, `SELECT current_setting('data_directory') || '/' || pg_relation_filepath('coracle_log')`, &file))
	d.Stop()
	// A compressed value begins with its length before compression. That is 20,001 for several of them.
	spoilFile(t, file, func(data []byte) { data[bytes.LastIndex(data, []byte{0x21, 0x4e, 0, 0})+1] ^= 0x10 })
	check(t, d.Start(t.Context()))

	s = connect(t, url)
	lost := lostNames(t, s, 20)
	if len(lost) != 1 {
		t.Fatalf("got the lost objects %q, want one", lost)
	}
	var damaged []store.Record
	check(t, s.Inspect(t.Context(), func(row *store.Row) error {
		if row.Damage != store.Sound {
			damaged = append(damaged, row.Record)
		}
		return nil
	}))
	if len(damaged) != 1 || damaged[0].Name != lost[0] || damaged[0].Damage != store.Unreadable {
		t.Fatalf("got the damaged records %+v, want only %s as unreadable", damaged, lost[0])
	}
	check(t, s.Erase(t.Context(), &damaged[0]))
	if rows := dumpOf(t, s).Rows; len(rows) != 20 {
		t.Errorf("after the erasure, the export has %d rows, want 20", len(rows))
	}
}

func TestPostgresNoticesARecordUnderAnotherName(t *testing.T) {
	d := startPostgres(t)
	url := d.empty(t)
	s := connect(t, url)
	commit(t, s, change("a", 0, 10), change("b", 0, 10), change("c", 0, 10))
	check(t, d.Exec(t.Context(), url, `UPDATE coracle_log SET path = 'z' WHERE path = 'a'; DELETE FROM coracle_log WHERE path = 'b'`))
	if lost := slices.Sorted(slices.Values(lostNames(t, s, 3))); !slices.Equal(lost, []string{"a", "b"}) {
		t.Errorf("got the lost objects %q, want a and b", lost)
	}
	expectFaults(t, s, 2)
	check(t, s.Inspect(t.Context(), func(row *store.Row) error {
		if row.Damage == store.Sound {
			return nil
		}
		return s.Erase(t.Context(), &row.Record)
	}))
	expectFaults(t, s, 0)
}

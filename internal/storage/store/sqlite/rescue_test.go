package sqlite

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/coracle/coracle/internal/storage/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exported(t *testing.T, s *Store) (rows []store.Row) {
	t.Helper()
	check(t, s.Export(t.Context(), func(content store.Content) error {
		for row, err := range content.Rows {
			check(t, err)
			rows = append(rows, row)
		}
		return nil
	}))
	return rows
}

// A rescue is cut off with more and more of the log moved. The next start must finish it, and find every commit.
func TestRescueSurvivesACrashAtAnyPoint(t *testing.T) {
	ctx, source := t.Context(), filepath.Join(t.TempDir(), "db")
	live, err := Open(ctx, source)
	check(t, err)
	defer func() { check(t, live.Close()) }()
	for i := range 6 {
		_, err := live.Commit(ctx, []store.Batch{{{
			Key: store.Key{Name: fmt.Sprint(i)}, Op: store.Created, Value: store.Template{Before: bytes.Repeat([]byte{byte('a' + i)}, 9000)},
		}}})
		check(t, err)
	}
	want := exported(t, live)
	tx := live.writer.connection.session(ctx)
	extent := tx.walExtent()
	check(t, tx.err)
	if extent.frames < 30 {
		t.Fatalf("the log has only %d frames", extent.frames)
	}

	for left := int(extent.frames); left >= 0; left -= 3 {
		crashed := &Store{path: filepath.Join(t.TempDir(), "db")}
		// Past the last commit there is a frame of a transaction that found no room.
		for suffix, tail := range map[string][]byte{"": nil, "-wal": bytes.Repeat([]byte{0, 0, 0, 2}, 1500)} {
			data, err := os.ReadFile(source + suffix)
			check(t, err)
			check(t, os.WriteFile(crashed.path+suffix, append(data, tail...), 0o600))
		}
		check(t, crashed.beginRescue(extent))
		moveAllBut(t, crashed, left)

		if _, err := Open(ctx, crashed.path); err == nil {
			t.Fatalf("with %d frames left, a reader has opened half a database", left)
		}
		s, err := OpenAsOwner(ctx, crashed.path, slog.New(slog.DiscardHandler))
		check(t, err)
		faults, err := s.Faults(ctx)
		check(t, err)
		if diff := cmp.Diff(want, exported(t, s)); diff != "" || len(faults) > 0 {
			t.Fatalf("with %d frames left: faults %q, and (-committed +found):\n%.2000s", left, faults, diff)
		}
		check(t, s.Close())
	}
}

// moveAllBut leaves the files as a rescue does that has got as far as the given frame.
func moveAllBut(t *testing.T, s *Store, left int) {
	t.Helper()
	file, err := os.OpenFile(s.rescuePath(), os.O_RDWR, 0)
	check(t, err)
	database, err := os.OpenFile(s.path, os.O_RDWR, 0)
	check(t, err)
	log, err := readRescuedLog(file)
	check(t, err)
	clear(log.pages[:left])
	check(t, log.copyLastFrames(database))
	check(t, file.Truncate(log.offset(left)))
	check(t, file.Close())
	check(t, database.Close())
}

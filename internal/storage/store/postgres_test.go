package store_test

import (
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/postgres"
	"github.com/coracle/coracle/internal/storage/store/storetest"
	"github.com/coracle/coracle/internal/testbed"
)

// database is a PostgreSQL server for one test.
type database struct{ *testbed.Postgres }

func startPostgres(t *testing.T) database {
	t.Parallel()
	server := testbed.OwnPostgres(t, "fsync=off")
	return database{server}
}

func (d database) empty(t *testing.T) string {
	url, err := d.NewDatabase(t.Context())
	check(t, err)
	return url
}

func connect(t *testing.T, url string) *postgres.Store {
	s, err := postgres.Open(t.Context(), url, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func TestPostgres(t *testing.T) {
	d := startPostgres(t)
	storetest.Run(t, func(t *testing.T) store.Store { return connect(t, d.empty(t)) })
	storetest.RunIndex(t, func(t *testing.T) store.Store { return connect(t, d.empty(t)) })
}

func TestPostgresReplicas(t *testing.T) {
	d := startPostgres(t)
	url := d.empty(t)
	replicas := make([]*postgres.Store, 4)
	var starting errgroup.Group
	for i := range replicas {
		starting.Go(func() (err error) {
			if replicas[i], err = postgres.Open(t.Context(), url, slog.New(slog.DiscardHandler)); err == nil {
				t.Cleanup(func() { _ = replicas[i].Close() })
			}
			return err
		})
	}
	check(t, starting.Wait())
	a, b := replicas[0], replicas[1]

	changed := b.Changed()
	commit(t, a, change("x", 0, 1))
	<-changed
	// A change with no notification is found all the same.
	changed = b.Changed()
	check(t, d.Exec(t.Context(), url, "UPDATE coracle_position SET latest = 3"))
	<-changed
	if b.Heard() != 3 {
		t.Errorf("heard of %d, want 3", b.Heard())
	}

	lost, err := a.Lead(t.Context())
	check(t, err)
	var followed errgroup.Group
	followed.Go(func() error {
		_, err := b.Lead(t.Context())
		select {
		case <-lost:
			return err
		default:
			return errors.New("two servers have the lead")
		}
	})
	// By the time that b has heard of this in a heartbeat, it has tried for the lead too.
	changed = b.Changed()
	check(t, d.Exec(t.Context(), url, "UPDATE coracle_position SET latest = 4"))
	<-changed
	check(t, a.Close())
	check(t, followed.Wait())

	check(t, d.Exec(t.Context(), url, "UPDATE coracle_position SET latest = 2"))
	if _, err := b.Position(t.Context()); !errors.Is(err, store.ErrUnavailable) || !strings.Contains(err.Error(), "gone back") {
		t.Errorf("after a restore: got %v", err)
	}
	check(t, d.Exec(t.Context(), url, "UPDATE coracle_position SET format = 3"))
	if _, err := postgres.Open(t.Context(), url, slog.New(slog.DiscardHandler)); !errors.Is(err, store.ErrTooNew) {
		t.Errorf("with a newer format: got %v", err)
	}
}

func TestPostgresErrorsShowNoPassword(t *testing.T) {
	d := startPostgres(t)
	url := d.empty(t)
	for _, bad := range []string{
		strings.Replace(url, "coracle:", "stranger:", 1), strings.Replace(url, "/db", "/none", 1), url + "&connect_timeout=x",
		strings.Replace(url, "@", "%@", 1), strings.Replace(url, "@", "/x@", 1), strings.Replace(url, "disable", "require", 1),
	} {
		if _, err := postgres.Open(t.Context(), bad, slog.New(slog.DiscardHandler)); err == nil || strings.Contains(err.Error(), testbed.PostgresPassword) {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}

// dump is a store's content, in a form to compare.
type dump struct {
	Position store.Position
	Reach    store.Reach
	Secrets  map[string][]byte
	Rows     []store.Row
}

func dumpOf(t *testing.T, s store.Durable) dump {
	return dumpThrough(t, s, func(content store.Content) store.Content { return content })
}

func dumpThrough(t *testing.T, s store.Durable, convert func(store.Content) store.Content) (d dump) {
	check(t, s.Export(t.Context(), func(content store.Content) error {
		content = convert(content)
		d = dump{Position: content.Position, Reach: content.Reach, Secrets: content.Secrets}
		for row, err := range content.Rows {
			check(t, err)
			row.Replaces.Time = time.Time{} // no store keeps it apart from the time of the row
			d.Rows = append(d.Rows, row)
		}
		return nil
	}))
	return d
}

// fill gives a store some of everything that it can hold.
func fill(t *testing.T, s store.Store) {
	_, err := s.Secret(t.Context(), "key", func() ([]byte, error) { return []byte("secret"), nil })
	check(t, err)
	commit(t, s, change("a", 0, 10), change("a", 2, 20))
	check(t, s.Compact(t.Context(), store.Retention{WatchSince: time.Now().Add(time.Hour)}))
	rich, gone := change("a", 3, 30), change("b", 5, 5)
	rich.Owners, rich.Claims, rich.Expires = []string{"o,1"}, []string{"c"}, time.Unix(2e9, 0)
	rich.Attributes, rich.Origin = store.Attributes{UID: "u", Schema: 7, Terminating: true}, store.Origin{User: "ann", Verb: "delete", Cause: "why"}
	gone.Op = store.Deleted
	commit(t, s, rich, change("b", 0, 5), gone)
}

func TestCopyToPostgresAndBack(t *testing.T) {
	d := startPostgres(t)
	stores := []store.Durable{open(t, filepath.Join(t.TempDir(), "db")), connect(t, d.empty(t)), open(t, filepath.Join(t.TempDir(), "db"))}
	fill(t, stores[0])
	want := dumpThrough(t, stores[0], store.Upgrade)
	if len(want.Rows) != 4 || !want.Rows[1].Current || want.Rows[1].Owners[0] != "o,1" || want.Rows[1].Replaces.Revision != 3 || want.Reach.Forgotten.IsZero() {
		t.Fatalf("the export lacks something: %+v", want)
	}
	for i, target := range stores[1:] {
		transfer := func() error {
			return stores[i].Export(t.Context(), func(content store.Content) error { return target.Import(t.Context(), content) })
		}
		failure := errors.New("the source broke")
		if err := target.Import(t.Context(), store.Content{Rows: func(yield func(store.Row, error) bool) {
			_ = yield(want.Rows[0], nil) && yield(store.Row{}, failure)
		}}); !errors.Is(err, failure) {
			t.Errorf("a broken copy: got %v", err)
		}
		check(t, transfer())
		if diff := cmp.Diff(want, dumpThrough(t, target, store.Upgrade)); diff != "" {
			t.Errorf("copy %d (-source +target):\n%s", i, diff)
		}
		if err := transfer(); !errors.Is(err, store.ErrNotEmpty) {
			t.Errorf("a second copy: got %v", err)
		}
	}
}

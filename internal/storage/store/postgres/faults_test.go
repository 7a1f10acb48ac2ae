package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/postgres"
	"github.com/coracle/coracle/internal/testbed"
)

// database is an empty one, which a role without privileges reaches directly or through a proxy.
type database struct {
	*testing.T
	server *testbed.Postgres
	proxy  *testbed.Proxy
	url    string
}

func newDatabase(t *testing.T) *database {
	t.Parallel()
	server, err := testbed.StartPostgres(t.Context(), "fsync=off")
	if errors.Is(err, testbed.ErrNoPostgres) {
		t.Skip(err)
	}
	d := &database{T: t, server: server}
	d.expect(err, nil)
	t.Cleanup(func() { d.expect(server.Close(), nil) })
	d.url, err = server.NewDatabase(t.Context())
	d.expect(err, nil)
	d.exec(`CREATE ROLE plain LOGIN PASSWORD '` + testbed.PostgresPassword + `'; GRANT CREATE ON SCHEMA public TO plain`)
	d.url = strings.Replace(d.url, "coracle:", "plain:", 1)
	d.proxy, err = testbed.StartProxy(server.Address)
	d.expect(err, nil)
	t.Cleanup(d.proxy.Close)
	return d
}

func (d *database) expect(got, want error) {
	d.Helper()
	if !errors.Is(got, want) {
		d.Fatalf("got the error %v, want %v", got, want)
	}
}

func (d *database) open(url string) *postgres.Store {
	d.Helper()
	s, err := postgres.Open(d.Context(), url, slog.New(slog.DiscardHandler))
	d.expect(err, nil)
	d.Cleanup(func() { d.expect(s.Close(), nil) })
	return s
}

func (d *database) exec(sql string) {
	d.Helper()
	d.expect(d.server.Exec(d.Context(), d.url, sql), nil)
}

func (d *database) create(s store.Store, name string) error {
	key := store.Key{Collection: store.Collection{Resource: "things"}, Name: name}
	outcomes, err := s.Commit(d.Context(), []store.Batch{{{Key: key, Op: store.Created}}})
	if err != nil {
		return err
	}
	return outcomes[0].Err
}

func TestACutCommitHasAnUnknownOutcome(t *testing.T) {
	d := newDatabase(t)
	s := d.open(d.proxy.URL(d.url))
	d.proxy.Trap("^commit$", func() testbed.Verdict { return testbed.CutAnswer })
	empty := store.Content{Position: store.Position{Revision: 7, Compacted: 7}, Rows: func(func(store.Row, error) bool) {}}
	d.expect(s.Import(t.Context(), empty), store.ErrUnknownOutcome)
	d.expect(s.Import(t.Context(), empty), store.ErrNotEmpty)

	for verdict, again := range map[testbed.Verdict]error{testbed.CutRequest: nil, testbed.CutAnswer: store.ErrExists} {
		d.proxy.Trap("pg_notify", func() testbed.Verdict { return verdict })
		d.expect(d.create(s, fmt.Sprint(verdict)), store.ErrUnknownOutcome)
		d.expect(d.create(s, fmt.Sprint(verdict)), again)
	}
	d.proxy.Trap("FOR UPDATE", func() testbed.Verdict { return testbed.CutAnswer })
	d.expect(d.create(s, "cut before anything was written"), nil)
}

func TestASilentServerLosesTheLock(t *testing.T) {
	for moment, statement := range map[string]string{"locking": "WITH ORDINALITY", "between the two": "INSERT INTO coracle_log", "writing": "pg_notify"} {
		t.Run(moment, func(t *testing.T) {
			d := newDatabase(t)
			silent, other := d.open(d.proxy.URL(d.url)), d.open(d.url)
			others := make(chan error, 1)
			d.proxy.Trap(statement, func() testbed.Verdict {
				others <- d.create(other, "a")
				return testbed.Pass
			})
			if err := d.create(silent, "a"); err == nil {
				t.Error("the silent server kept the lock")
			}
			d.expect(<-others, nil)
		})
	}
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	d := newDatabase(t)
	s := d.open(d.url)
	d.exec(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE USING ERRCODE = TG_ARGV[0]; END'`)
	for condition, want := range map[string]error{
		"disk_full": store.ErrDiskFull, "read_only_sql_transaction": store.ErrUnavailable, "deadlock_detected": store.ErrUnavailable,
		"serialization_failure": store.ErrUnavailable, "out_of_memory": store.ErrUnavailable, "lock_not_available": store.ErrUnavailable, "query_canceled": store.ErrUnavailable,
	} {
		d.exec(`CREATE TRIGGER refuse BEFORE INSERT ON coracle_log EXECUTE FUNCTION refuse(` + condition + `)`)
		d.expect(d.create(s, condition), want)
		d.exec(`DROP TRIGGER refuse ON coracle_log`)
		d.expect(d.create(s, condition), nil)
	}
}

func TestALogThatWasRewoundAndHasGrownAgainIsNotFollowed(t *testing.T) {
	d := newDatabase(t)
	writer, reader := d.open(d.proxy.URL(d.url)), d.open(d.proxy.URL(d.url))
	d.expect(d.create(writer, "lost"), nil)
	_, err := reader.Changes(t.Context(), store.Span{After: store.FirstRevision, Through: writer.Heard()})
	d.expect(err, nil)

	release := d.proxy.Hold()
	defer release()
	d.exec(`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = 'coracle';
		TRUNCATE coracle_log, coracle_objects; UPDATE coracle_position SET latest = 1`)
	fresh := d.open(d.url)
	d.expect(errors.Join(d.create(fresh, "a"), d.create(fresh, "b")), nil)
	release()

	for _, s := range []*postgres.Store{writer, reader} {
		<-s.Broken()
		d.expect(d.create(s, "c"), store.ErrUnavailable)
		if _, err := s.Position(t.Context()); err == nil || !strings.Contains(err.Error(), "gone back") {
			t.Errorf("got %v", err)
		}
	}
	// With the lead, it would keep the others from the background work.
	asking, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	_, err = writer.Lead(asking)
	d.expect(err, context.DeadlineExceeded)
}

func TestNoPartOfAnUnescapedPasswordIsShown(t *testing.T) {
	d := newDatabase(t)
	for _, url := range []string{"postgres://u:x@secret@" + d.server.Address + "/db", "postgres://" + d.server.Address + "/secret@host/db"} {
		if _, err := postgres.Open(t.Context(), url, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "percent-encoded") {
			t.Errorf("%s: got %v", url, err)
		}
	}
	d.open(d.url + "&application_name=me@here")
}

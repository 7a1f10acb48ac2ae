package postgres_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/postgres"
	"github.com/coracle/coracle/internal/testbed"
)

// eventually repeats try until it succeeds.
func (d *database) eventually(what string, try func() error) {
	d.Helper()
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	deadline := time.Now().Add(time.Minute)
	for err := try(); err != nil; err = try() {
		if now := <-ticker.C; now.After(deadline) {
			d.Fatalf("gave up waiting until %s: %v", what, err)
		}
	}
}

// insist creates an object, or finds that an earlier try has.
func (d *database) insist(s store.Store, name string) {
	d.Helper()
	d.eventually(name+" is created", func() error {
		if err := d.create(s, name); !errors.Is(err, store.ErrExists) {
			return err
		}
		return nil
	})
}

func (d *database) expectText(err error, want string) {
	d.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		d.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func (d *database) expectOpenToFail(url, want string) {
	d.Helper()
	s, err := postgres.Open(d.Context(), url, slog.New(slog.DiscardHandler))
	if err == nil {
		d.expect(s.Close(), nil)
	}
	d.expectText(err, want)
}

// expectObjects checks the number of objects that create has made, and that the store still works.
func (d *database) expectObjects(s *postgres.Store, want int) {
	d.Helper()
	var tally store.Tally
	d.eventually("the store can be read", func() error {
		// Every request begins with this.
		position, err := s.Position(d.Context())
		if err == nil {
			tally, err = s.Count(d.Context(), store.Query{Collection: things(), Revision: position.Revision})
		}
		return err
	})
	if tally.Objects != int64(want) {
		d.Fatalf("got %d objects, want %d", tally.Objects, want)
	}
}

func (d *database) synchronousStandby() *testbed.Postgres {
	d.Helper()
	standby, err := d.server.StartStandby(d.Context())
	d.expect(err, nil)
	d.Cleanup(func() { d.expect(standby.Close(), nil) })
	d.expect(d.server.RequireStandby(d.Context(), true), nil)
	return standby
}

// urlOf returns the database's URL with a list of hosts.
func (d *database) urlOf(servers ...*testbed.Postgres) string {
	var addresses []string
	for _, server := range servers {
		addresses = append(addresses, server.Address)
	}
	return strings.Replace(d.url, d.server.Address, strings.Join(addresses, ","), 1)
}

// awaitStandbyWait returns once a commit waits for a standby.
func (d *database) awaitStandbyWait() {
	d.Helper()
	ctx, cancel := context.WithTimeout(d.Context(), time.Minute)
	defer cancel()
	d.expect(d.server.Await(ctx, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep')`), nil)
}

func TestThePrimaryIsFoundAnywhereInTheList(t *testing.T) {
	d := newDatabase(t)
	standby := d.synchronousStandby()
	d.expect(d.create(d.open(d.urlOf(standby, d.server)), "a"), nil)
	d.expectOpenToFail(d.urlOf(standby), "it is a standby")

	release := d.proxy.Hold()
	defer release()
	silentFirst := strings.Replace(d.url, d.server.Address, d.proxy.Address+","+d.server.Address, 1)
	d.expect(d.create(d.open(silentFirst), "b"), nil)
	d.server.Stop()
	d.expectOpenToFail(d.urlOf(d.server, standby), standby.Address+": it is a standby")
}

func TestAFrozenPrimaryIsLeftForGood(t *testing.T) {
	d := newDatabase(t)
	standby := d.synchronousStandby()
	url := d.urlOf(d.server, standby)
	writer, idle, stranded := d.open(url), d.open(url), d.open(d.url)
	d.expect(d.create(writer, "before"), nil)
	d.expectObjects(stranded, 1)
	lost, err := stranded.Lead(t.Context())
	d.expect(err, nil)

	d.expect(d.server.Freeze(t.Context()), nil)
	d.expect(standby.Promote(t.Context()), nil)
	d.insist(writer, "after")
	d.eventually("the idle store hears of the write", func() error {
		if idle.Heard() < writer.Heard() {
			return errors.New("it is behind")
		}
		return nil
	})
	<-lost

	// The old primary does not know that it is deposed, and is first in the list.
	d.server.Thaw()
	d.expect(d.create(d.open(url), "from a new server"), nil)
	d.expectObjects(writer, 3)
	d.eventually("a store that knows only the old primary says why it gives no stale answer", func() error {
		position, err := stranded.Position(t.Context())
		if err == nil {
			t.Fatalf("got the stale position %+v", position)
		}
		if strings.Contains(err.Error(), "no synchronous standby") {
			return nil
		}
		return err
	})

	// While only the old primary answers, the log looks rewound, but no write has been lost.
	standby.Stop()
	d.eventually("the store tries the old primary", func() error {
		_, err := writer.Position(t.Context())
		d.expect(err, store.ErrUnavailable)
		if strings.Contains(err.Error(), "no synchronous standby") {
			return nil
		}
		return err
	})
	d.expect(standby.Start(t.Context()), nil)
	d.expectObjects(writer, 3)
}

func TestACommitWaitsForTheStandbyWhateverTheDefault(t *testing.T) {
	d := newDatabase(t)
	standby := d.synchronousStandby()
	d.open(d.url)
	d.exec(`CREATE TABLE levels (level text);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
			$$BEGIN INSERT INTO levels VALUES (current_setting('synchronous_commit')); RETURN NULL; END$$;
		CREATE TRIGGER note AFTER INSERT ON coracle_log EXECUTE FUNCTION note()`)
	levels := map[string]string{"off": "on", "local": "on", "remote_write": "on", "remote_apply": "remote_apply"}
	for level, want := range levels {
		d.exec(`ALTER ROLE plain SET synchronous_commit = ` + level)
		d.expect(d.create(d.open(d.url), level), nil)
		var got string
		d.expect(d.server.Exec(t.Context(), d.url, `DELETE FROM levels RETURNING level`, &got), nil)
		if got != want {
			t.Errorf("under %s, a commit was made with %s, want %s", level, got, want)
		}
	}

	d.exec(`ALTER ROLE plain SET synchronous_commit = local`)
	s := d.open(d.url)
	standby.Stop()
	result := make(chan error, 1)
	go func() { result <- d.create(s, "waiting") }()
	d.awaitStandbyWait()
	d.expect(standby.Start(t.Context()), nil)
	d.expect(<-result, nil)
}

func TestACommitThatNoStandbyHasIsNeitherAcknowledgedNorRead(t *testing.T) {
	const waiting = ` FROM pg_stat_activity WHERE wait_event = 'SyncRep'`
	for name, endWait := range map[string]func(*database){
		"timed out":  func(*database) {},
		"cancelled":  func(d *database) { d.exec(`SELECT pg_cancel_backend(pid)` + waiting) },
		"terminated": func(d *database) { d.exec(`SELECT pg_terminate_backend(pid, 10000)` + waiting) },
		"primary restarted": func(d *database) {
			d.server.Stop()
			d.expect(d.server.Start(d.Context()), nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t)
			d.exec(`ALTER ROLE plain SET client_min_messages = error`)
			standby := d.synchronousStandby()
			url := d.urlOf(d.server, standby)
			writer, reader := d.open(url), d.open(url)
			d.expect(d.create(writer, "safe"), nil)
			safe := writer.Heard()
			for _, s := range []*postgres.Store{writer, reader} {
				_, err := s.Position(t.Context())
				d.expect(err, nil)
			}

			standby.Stop()
			result := make(chan error, 1)
			go func() { result <- d.create(writer, "unconfirmed") }()
			d.awaitStandbyWait()
			d.expectObjects(reader, 1)
			endWait(d)
			d.expect(<-result, store.ErrUnknownOutcome)
			var visible int64
			d.expect(d.server.Exec(t.Context(), d.url, `SELECT latest FROM coracle_position`, &visible), nil)
			if visible != safe+1 {
				t.Fatalf("the primary is at revision %d, want %d", visible, safe+1)
			}

			_, err := writer.Position(t.Context())
			d.expect(err, store.ErrUnavailable)
			_, err = d.open(url).Position(t.Context())
			d.expectText(err, "no synchronous standby")
			_, err = reader.CollectionsIn(t.Context(), "")
			d.expect(err, store.ErrUnavailable)
			_, err = reader.Search(t.Context(), store.Filter{Owned: true}, 0, 1)
			d.expect(err, store.ErrUnavailable)
			// A read as of a confirmed revision needs no standby.
			page, err := reader.Range(t.Context(), store.Query{Collection: things(), Revision: safe, Limit: 10})
			if err != nil || len(page.Records) != 1 {
				t.Fatalf("at the confirmed revision: got %d objects (%v), want 1", len(page.Records), err)
			}
			d.expect(d.create(reader, "unconfirmed"), store.ErrUnavailable) // and not ErrExists
			if writer.Heard() != safe || reader.Heard() != safe {
				t.Fatalf("heard of the revisions %d and %d, want %d", writer.Heard(), reader.Heard(), safe)
			}

			// Nobody was told of the write, so it may as well be lost as kept.
			want := 2
			if name == "cancelled" {
				want = 1
				d.server.Stop()
				d.expect(standby.Start(t.Context()), nil)
				d.expect(standby.Promote(t.Context()), nil)
			} else {
				d.expect(standby.Start(t.Context()), nil)
			}
			d.expectObjects(writer, want)
			d.expectObjects(reader, want)
		})
	}
}

func TestAReadWaitsForACommitOfUnknownOutcome(t *testing.T) {
	d := newDatabase(t)
	s := d.open(d.proxy.URL(d.url))
	// The transaction lingers in its COMMIT, and outlasts a request to cancel it, until the gate is opened.
	d.exec(`CREATE TABLE gate ();
		CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
			WHILE NOT EXISTS (SELECT FROM gate) LOOP
				BEGIN PERFORM pg_sleep(1); EXCEPTION WHEN query_canceled THEN END;
			END LOOP;
			RETURN NULL;
		END$$;
		CREATE CONSTRAINT TRIGGER linger AFTER INSERT ON coracle_log INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION linger()`)
	d.expect(d.create(s, "late"), store.ErrUnknownOutcome)
	_, err := s.Position(t.Context())
	d.expect(err, store.ErrUnavailable)
	d.exec(`INSERT INTO gate DEFAULT VALUES`)
	d.expectObjects(s, 1)
}

func TestAnIdleStoreFindsThatItsLogWasRewound(t *testing.T) {
	for name, restore := range map[string]string{
		"shorter":     `DELETE FROM coracle_log WHERE revision = 3; UPDATE coracle_position SET latest = 2`,
		"grown again": `UPDATE coracle_log SET time = time + 1 WHERE revision = 3`,
		"emptied":     `DROP TABLE coracle_position, coracle_log`,
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t)
			writer := d.open(d.url)
			d.expect(errors.Join(d.create(writer, "a"), d.create(writer, "b")), nil)
			newcomer := d.open(d.url) // it is given no record
			_, err := newcomer.Position(t.Context())
			d.expect(err, nil)
			d.exec(restore)
			for _, s := range []*postgres.Store{writer, newcomer} {
				select {
				case <-s.Broken():
				case <-time.After(time.Minute):
					t.Fatal("the store has not noticed")
				}
				d.expectText(d.create(s, "c"), "gone back")
			}
		})
	}
}

func TestADamagedLatestRecordIsNoRewind(t *testing.T) {
	d := newDatabase(t)
	running := d.open(d.url)
	d.expect(d.create(running, "a"), nil)
	var file string
	d.expect(d.server.Exec(t.Context(), d.url, `SELECT pg_relation_filepath('coracle_log')`, &file), nil)
	// Hint bits are set now, so that recovery has nothing to restore the page from.
	d.asSuperuser(`VACUUM FREEZE coracle_log`)
	d.asSuperuser(`CHECKPOINT`)
	d.server.Stop()
	_, err := d.server.WriteFile("data/"+file, []byte(strings.Repeat("x", 8192)))
	d.expect(err, nil)
	d.expect(d.server.Start(t.Context()), nil)
	d.expectText(d.server.Exec(t.Context(), d.url, `SELECT time FROM coracle_log`), "invalid page")
	for _, s := range []*postgres.Store{running, d.open(d.url)} {
		d.eventually("the store answers", func() error {
			_, err := s.Position(t.Context())
			return err
		})
	}
}

package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/postgres"
	"github.com/coracle/coracle/internal/testbed"
)

// format1Objects is how many objects withFormat1 makes: several steps of a migration.
const format1Objects = 6001

// withFormat1 returns a database with the sample of format 1, and further objects from revision 7 on.
func withFormat1(t *testing.T) *database {
	d := newDatabase(t)
	script, err := os.ReadFile("../testdata/postgres-1.sql")
	d.expect(err, nil)
	d.exec(string(script) + fmt.Sprintf(`
		INSERT INTO coracle_log
		SELECT i, 'things', '', '', convert_to('n' || i, 'UTF8'), 1, 1798182956993505342, '', 0, false, '', '', '',
			convert_to(repeat('v', 1000) || i, 'UTF8')
		FROM generate_series(7, %[1]d) i;
		INSERT INTO coracle_objects
		SELECT revision, resource, definition, namespace, name, uid, false, length(value), 0 FROM coracle_log WHERE revision > 6;
		UPDATE coracle_position SET revision = %[1]d`, format1Objects+5))
	return d
}

func (d *database) openLogged(ctx context.Context, url string, log *testbed.Log) (*postgres.Store, error) {
	s, err := postgres.Open(ctx, url, slog.New(slog.NewTextHandler(log, nil)))
	if err == nil {
		d.Cleanup(func() { d.expect(s.Close(), nil) })
	}
	return s, err
}

// expectWhole checks the store's format, and that an export has all its objects.
func (d *database) expectWhole(format int) {
	d.Helper()
	s, err := postgres.OpenToRead(d.Context(), d.url, slog.New(slog.DiscardHandler))
	d.expect(err, nil)
	defer func() { d.expect(s.Close(), nil) }()
	d.expect(s.Export(d.Context(), func(content store.Content) error {
		objects := 0
		for row, err := range content.Rows {
			d.expect(err, nil)
			if row.Current && !row.Lost() {
				objects++
			}
		}
		if content.Format != format || objects != format1Objects {
			d.Errorf("got format %d with %d objects, want %d with %d", content.Format, objects, format, format1Objects)
		}
		return nil
	}), nil)
}

func TestReplicasThatStartTogetherMigrateOnceAfterABackup(t *testing.T) {
	d := withFormat1(t)
	backup, err := pgx.Connect(t.Context(), d.url)
	d.expect(err, nil)
	_, err = backup.Exec(t.Context(), `BEGIN; LOCK coracle_log IN ACCESS SHARE MODE`)
	d.expect(err, nil)
	var log testbed.Log
	var starting errgroup.Group
	for range 3 {
		starting.Go(func() error {
			s, err := d.openLogged(t.Context(), d.url, &log)
			if err != nil {
				return err
			}
			_, err = s.Get(t.Context(), thing("", 0), s.Heard())
			return err
		})
	}
	d.eventually("a replica says that it waits", func() error {
		if strings.Count(log.String(), "waiting for the store's tables") == 0 {
			return errors.New("not yet")
		}
		return nil
	})
	d.expect(backup.Close(t.Context()), nil)
	d.expect(starting.Wait(), nil)
	if strings.Count(log.String(), "migrated the store") != 1 || strings.Count(log.String(), "migrating the store") == 0 {
		t.Errorf("got the log %s", log.String())
	}
	d.expectWhole(store.Format)
}

func TestAnInterruptedMigrationLeavesTheStoreWhole(t *testing.T) {
	d := withFormat1(t)
	for _, statement := range []string{
		"RENAME TO", "CREATE TABLE", "FETCH", "INSERT INTO coracle_objects", "DROP TABLE coracle_1", "^commit$",
	} {
		d.proxy.Trap(statement, func() testbed.Verdict { return testbed.CutRequest })
		d.expectOpenToFail(d.proxy.URL(d.url), "the next start tries again")
		d.expectWhole(1)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	d.proxy.Trap("INSERT INTO coracle_objects", func() testbed.Verdict {
		cancel()
		return testbed.Pass
	})
	_, err := d.openLogged(ctx, d.proxy.URL(d.url), &testbed.Log{})
	d.expect(err, context.Canceled)
	d.expectWhole(1)

	d.exec(`CREATE VIEW report AS SELECT count(*) FROM coracle_log`)
	d.expectOpenToFail(d.url, "view report depends on")
	d.exec(`DROP VIEW report`)
	d.expectOpenToFail(d.url+"&default_transaction_read_only=on", "default_transaction_read_only is on")

	d.proxy.Trap("^commit$", func() testbed.Verdict { return testbed.CutAnswer })
	d.expectOpenToFail(d.proxy.URL(d.url), "the store is whole")
	d.expectWhole(store.Format)
}

func TestAMigrationSurvivesAFullDisk(t *testing.T) {
	d := withFormat1(t)
	// PostgreSQL reports a table that cannot grow with this code.
	d.asSuperuser(`
		CREATE FUNCTION refuse() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE EVENT TRIGGER refuse ON ddl_command_end WHEN TAG IN ('CREATE INDEX') EXECUTE FUNCTION refuse()`)
	_, err := d.openLogged(t.Context(), d.url, &testbed.Log{})
	d.expect(err, store.ErrDiskFull)
	d.expectText(err, "free as much space")
	d.asSuperuser(`DROP EVENT TRIGGER refuse`)

	// Here its writes really fail, those of the write-ahead log too, which it does not survive.
	filled := make(chan error, 1)
	d.proxy.Trap("INSERT INTO coracle_objects", func() testbed.Verdict {
		filled <- d.server.FillDisk(t.Context())
		return testbed.Pass
	})
	d.expectOpenToFail(d.proxy.URL(d.url), "cannot migrate")
	d.expect(<-filled, nil)
	d.server.Stop()
	d.expect(d.server.Start(t.Context()), nil)
	d.expectWhole(1)
	d.open(d.url)
	d.expectWhole(store.Format)
}

func TestAMigrationKeepsDamagedRecordsAsTheyAre(t *testing.T) {
	d := withFormat1(t)
	d.exec(`UPDATE coracle_log SET value = 'garbage' WHERE name = 'n10';
		UPDATE coracle_log SET name = 'other' WHERE name = 'n11';
		DELETE FROM coracle_log WHERE name = 'n12' OR revision = 3`)
	s := d.open(d.url)
	d.expectObjects(s, format1Objects)
	var damaged []string
	d.expect(s.Inspect(t.Context(), func(row *store.Row) error {
		if row.Damage != store.Sound {
			damaged = append(damaged, fmt.Sprintf("%d %s %.7s", row.Revision, row.Name, row.Remains))
		}
		return nil
	}), nil)
	if got, want := strings.Join(damaged, ","), "3  ,10 n10 garbage,11 n11 vvvvvvv,12 n12 "; got != want {
		t.Errorf("got the damaged records %q, want %q", got, want)
	}
	// Their labels are unknown, so a query for any must not pass over them.
	page, err := s.Range(t.Context(), store.Query{Collection: things(), Terms: []string{"lany"}, Revision: s.Heard(), Limit: 10})
	if err != nil || len(page.Records) != 3 {
		t.Errorf("a query found %d damaged objects (%v), want 3", len(page.Records), err)
	}
}

func TestARunningStoreNoticesANewerFormat(t *testing.T) {
	for name, migration := range map[string]string{
		"the same tables": ``,
		"other tables":    `ALTER TABLE coracle_position RENAME latest TO newest; DROP TABLE coracle_objects`,
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t)
			ctx := t.Context()
			revision := d.apply(d.open(d.url), store.Change{Key: thing("", 0), Op: store.Created},
				store.Change{Key: thing("", 0), Op: store.Updated, Expect: store.Preceding})
			uses := []func(*postgres.Store) error{
				func(s *postgres.Store) error { return d.create(s, "a") },
				func(s *postgres.Store) error { return s.Compact(ctx, store.Retention{WatchSince: time.Now()}) },
				func(s *postgres.Store) error {
					return s.Erase(ctx, &store.Record{Key: thing("", 0), Revision: revision})
				},
				func(s *postgres.Store) error {
					_, err := s.Secret(ctx, "key", func() ([]byte, error) { return []byte("secret"), nil })
					return err
				},
				func(s *postgres.Store) error {
					_, err := s.Get(ctx, thing("", 0), revision)
					return err
				},
				func(s *postgres.Store) error {
					<-s.Broken() // with no request
					_, err := s.Position(ctx)
					return err
				},
			}
			var stores []*postgres.Store
			for range uses {
				stores = append(stores, d.open(d.url))
			}
			d.exec(`UPDATE coracle_position SET format = 3; ` + migration)
			for i, use := range uses {
				err := use(stores[i])
				d.expect(err, store.ErrTooNew)
				d.expect(err, store.ErrUnavailable)
				<-stores[i].Broken()
			}
			var rows int
			const count = `SELECT count(*) + (SELECT count(*) FROM coracle_keys) FROM coracle_log`
			d.expect(d.server.Exec(ctx, d.url, count, &rows), nil)
			if rows != 2 {
				t.Errorf("the log and the keys have %d rows, want 2", rows)
			}
			d.expectOpenToFail(d.url, "newer Coracle")
		})
	}
}

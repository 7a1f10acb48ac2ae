package postgres_test

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"k8s.io/client-go/util/cert"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/postgres"
	"github.com/coracle/coracle/internal/testbed"
)

// asSuperuser runs statements in the test's database.
func (d *database) asSuperuser(sql string) {
	d.Helper()
	d.expect(d.server.Exec(d.Context(), d.superuserURL(), sql), nil)
}

func (d *database) superuserURL() string { return strings.Replace(d.url, "plain:", "coracle:", 1) }

// churn creates, updates and deletes an object with an owner and a claim, and compacts, so that every table loses a row.
func (d *database) churn(s store.Store) error {
	change := store.Change{
		Key:    store.Key{Collection: store.Collection{Resource: "churned"}, Name: fmt.Sprint(s.Heard())},
		Owners: []string{"owner"}, Claims: []string{fmt.Sprint("claim", s.Heard())},
	}
	for _, change.Op = range []store.Op{store.Created, store.Updated, store.Deleted} {
		outcomes, err := s.Commit(d.Context(), []store.Batch{{change}})
		if err != nil {
			return err
		}
		d.expect(outcomes[0].Err, nil)
		change.Expect = outcomes[0].Records[0].Revision
	}
	return s.Compact(d.Context(), store.Retention{WatchSince: time.Now().Add(time.Hour)})
}

func TestAPublicationOfAllTablesStopsNoWrite(t *testing.T) {
	const publish = `CREATE PUBLICATION everything FOR ALL TABLES`
	t.Run("a new store", func(t *testing.T) {
		d := newDatabase(t)
		d.asSuperuser(publish)
		d.expect(d.churn(d.open(d.url)), nil)
	})
	t.Run("the sample of format 1", func(t *testing.T) {
		d := newDatabase(t)
		script, err := os.ReadFile("../testdata/postgres-1.sql")
		d.expect(err, nil)
		d.exec(string(script))
		d.asSuperuser(publish)
		d.expect(d.churn(d.open(d.url)), nil)
	})
}

func TestEachSchemaHasItsOwnStore(t *testing.T) {
	d := newDatabase(t)
	withPath := func(path string) string { return d.url + "&search_path=" + url.PathEscape(path) }
	first := d.open(d.url)
	d.expect(d.create(first, "a"), nil)

	d.expectOpenToFail(withPath("second,public"), `the schema "second", which does not exist`)
	d.expectOpenToFail(withPath("second"), "no schema that exists")
	d.asSuperuser(`CREATE SCHEMA second AUTHORIZATION plain; CREATE SCHEMA "Odd, ""one""" AUTHORIZATION plain`)
	for _, paths := range [][2]string{{"second,public", " SECOND"}, {`"Odd, ""one""",second`, `"Odd, ""one"""`}} {
		s := d.open(withPath(paths[0]))
		d.expectObjects(s, 0)
		d.expect(errors.Join(d.create(s, "a"), d.create(s, "b")), nil)
		d.expectObjects(d.open(withPath(paths[1])), 2)
		_, err := s.Lead(t.Context())
		d.expect(err, nil)
	}

	// A role keeps its store when "$user" comes to mean a schema, but does not take over another role's.
	d.asSuperuser(`CREATE SCHEMA plain AUTHORIZATION plain; CREATE SCHEMA coracle`)
	d.expectObjects(d.open(d.url), 1)
	d.expectObjects(d.open(d.superuserURL()), 0)

	// A running server stays with its tables.
	d.exec(`ALTER ROLE plain SET search_path = second`)
	d.endSessions()
	d.expectObjects(first, 1)
}

func (d *database) endSessions() {
	d.Helper()
	d.asSuperuser(`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = 'coracle'`)
}

func TestARotatedPasswordFileIsRead(t *testing.T) {
	d := newDatabase(t)
	file := filepath.Join(t.TempDir(), "pgpass")
	dead, err := testbed.FreeAddresses(1)
	d.expect(err, nil)
	write := func(password string) {
		lines := fmt.Sprintf("%s:*:plain:for-another-host\n%s:*:plain:%s\n", dead[0], d.server.Address, password)
		d.expect(os.WriteFile(file, []byte(lines), 0o600), nil)
	}
	write(testbed.PostgresPassword)
	withFile := strings.Replace(d.url, ":"+testbed.PostgresPassword, "", 1) + "&passfile=" + file
	stores := []*postgres.Store{d.open(withFile), d.open(strings.Replace(withFile, "@", "@"+dead[0]+",", 1))}

	d.expect(os.Remove(file), nil)
	d.endSessions()
	d.insist(stores[0], "while the file is away")

	d.asSuperuser(`ALTER ROLE plain PASSWORD 'rotated'`)
	write("rotated")
	d.endSessions()
	for i, s := range stores {
		d.insist(s, fmt.Sprint(i))
	}
}

func TestARotatedRootCertificateIsRead(t *testing.T) {
	d := newDatabase(t)
	var root string
	issue := func() {
		chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
		d.expect(err, nil)
		root, err = d.server.WriteFile("data/server.crt", chain)
		d.expect(err, nil)
		_, err = d.server.WriteFile("data/server.key", key)
		d.expect(err, nil)
		d.server.Stop()
		d.expect(d.server.Start(t.Context()), nil)
	}
	d.asSuperuser(`ALTER SYSTEM SET ssl = on`)
	issue()
	s := d.open(strings.Replace(d.url, "sslmode=disable", "sslmode=verify-full&sslrootcert="+root, 1))
	d.expect(d.create(s, "a"), nil)
	issue()
	d.insist(s, "b")
}

func (d *database) pgBouncer(settings ...string) *testbed.PgBouncer {
	d.Helper()
	pooler, err := d.server.StartPgBouncer(d.Context(), settings...)
	if errors.Is(err, testbed.ErrNoPgBouncer) {
		d.Skip(err)
	}
	d.expect(err, nil)
	d.Cleanup(pooler.Close)
	return pooler
}

func TestAPoolerThatSharesSessionsIsRefused(t *testing.T) {
	d := newDatabase(t)
	d.expectOpenToFail(d.pgBouncer("pool_mode=statement").URL(d.superuserURL()), "session pooling")
	for _, order := range []string{"server_round_robin=0", "server_round_robin=1"} {
		pooled := d.pgBouncer("pool_mode=transaction", order).URL(d.superuserURL())
		d.expectOpenToFail(pooled, "session pooling")

		// With exactly two server connections in turn, two clients can each seem to keep their own.
		other, err := pgx.Connect(t.Context(), pooled)
		d.expect(err, nil)
		_, err = other.Exec(t.Context(), `BEGIN`)
		d.expect(err, nil)
		d.expect(d.server.Exec(t.Context(), pooled, `SELECT`), nil)
		_, err = other.Exec(t.Context(), `COMMIT`)
		d.expect(errors.Join(err, other.Close(t.Context())), nil)
		d.expectOpenToFail(pooled, "session pooling")
	}
}

func TestSessionPoolingWorksWhileItLasts(t *testing.T) {
	d := newDatabase(t)
	pooler := d.pgBouncer("pool_mode=session")
	writer, reader := d.open(pooler.URL(d.superuserURL())), d.open(pooler.URL(d.superuserURL()))
	changed := reader.Changed()
	d.expect(d.create(writer, "a"), nil)
	<-changed

	d.expect(pooler.Reload("pool_mode=transaction", "server_round_robin=1"), nil)
	d.eventually("the store notices", func() error {
		_, err := writer.Position(t.Context())
		if errors.Is(err, store.ErrUnavailable) && strings.Contains(err.Error(), "session pooling") {
			return nil
		}
		return fmt.Errorf("got %w", err)
	})
	d.expect(pooler.Reload("pool_mode=session"), nil)
	d.endSessions()
	d.insist(writer, "b")
}

// copyInto copies a store into a new one in the schema "target". It calls pause while both transactions are open.
func (d *database) copyInto(source *postgres.Store, pause func()) (*postgres.Store, error) {
	target := d.open(d.url + "&search_path=target")
	return target, source.Export(d.Context(), func(content store.Content) error {
		rows := content.Rows
		content.Rows = func(yield func(store.Row, error) bool) {
			pause()
			rows(yield)
		}
		return target.Import(d.Context(), content)
	})
}

func TestACopyInheritsNoTimeLimit(t *testing.T) {
	const objects = 32
	d := newDatabase(t)
	d.asSuperuser(`CREATE SCHEMA target AUTHORIZATION plain`)
	// The source is larger than the sockets' buffers, so that its query lasts as long as the copy.
	filler := d.open(d.url)
	for i := range objects {
		key := store.Key{Collection: store.Collection{Resource: "things"}, Name: fmt.Sprint(i)}
		change := store.Change{Key: key, Op: store.Created}
		change.Value.Before = make([]byte, 1<<20)
		_, err := filler.Commit(t.Context(), []store.Batch{{change}})
		d.expect(err, nil)
	}
	d.open(d.url + "&search_path=target")
	d.asSuperuser(`DO $$DECLARE setting text; BEGIN
			FOR setting IN SELECT name FROM pg_settings WHERE name IN
				('statement_timeout', 'lock_timeout', 'idle_in_transaction_session_timeout',
				'idle_session_timeout', 'transaction_timeout')
			LOOP EXECUTE format('ALTER ROLE plain SET %I = 1000', setting); END LOOP;
		END$$;
		ALTER ROLE plain SET default_transaction_isolation = serializable`)

	// The target's first statement waits for this transaction, whose update would fail a serializable one.
	holder, err := pgx.Connect(t.Context(), d.superuserURL())
	d.expect(err, nil)
	_, err = holder.Exec(t.Context(), `BEGIN; UPDATE target.coracle_position SET replaced_bytes = 0`)
	d.expect(err, nil)
	released := make(chan error, 1)
	go func() {
		err := d.server.Await(t.Context(), `
			SELECT EXISTS (SELECT FROM pg_stat_activity
				WHERE wait_event_type = 'Lock' AND query_start < now() - interval '2s')`)
		if err == nil {
			_, err = holder.Exec(t.Context(), `COMMIT`)
		}
		released <- errors.Join(err, holder.Close(t.Context()))
	}()
	target, err := d.copyInto(d.open(d.url), func() {
		d.expect(d.server.Await(t.Context(), `
			SELECT NOT EXISTS (SELECT FROM pg_stat_activity
				WHERE state = 'idle in transaction' AND state_change > now() - interval '6s')`), nil)
	})
	d.expect(err, nil)
	d.expect(<-released, nil)
	d.expectObjects(target, objects)
}

func TestAReadOnlyDefaultIsObeyed(t *testing.T) {
	d := newDatabase(t)
	d.asSuperuser(`CREATE SCHEMA target AUTHORIZATION plain; CREATE SCHEMA empty AUTHORIZATION plain`)
	d.expect(d.create(d.open(d.url), "a"), nil)
	d.synchronousStandby()
	const readOnly = "&default_transaction_read_only=on"
	frozen := d.open(d.url + readOnly)
	_, err := frozen.Position(t.Context())
	d.expect(err, nil)
	d.expect(d.create(frozen, "b"), store.ErrUnavailable)
	d.expectText(d.create(frozen, "b"), "default_transaction_read_only is on")
	d.expectOpenToFail(d.url+readOnly+"&search_path=empty", "default_transaction_read_only is on")
	target, err := d.copyInto(frozen, func() {})
	d.expect(err, nil)
	d.expectObjects(target, 1)
}

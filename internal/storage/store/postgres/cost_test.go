package postgres_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/store/postgres"
)

func things() store.Collection { return store.Collection{Resource: "things"} }

func thing(namespace string, i int) store.Key {
	return store.Key{Collection: things(), Namespace: namespace, Name: fmt.Sprintf("o%06d", i)}
}

// apply commits a batch, and returns its last revision.
func (d *database) apply(s store.Store, batch ...store.Change) int64 {
	d.Helper()
	outcomes, err := s.Commit(d.Context(), []store.Batch{batch})
	d.expect(err, nil)
	d.expect(outcomes[0].Err, nil)
	return outcomes[0].Records[len(batch)-1].Revision
}

// pagesRead waits for the sessions with a name to end, which reports their statistics, and returns the tables' total.
func (d *database) pagesRead(sessions string) (pages int64) {
	d.Helper()
	ended := `SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = '` + sessions + `')`
	d.expect(d.server.Await(d.Context(), ended), nil)
	d.expect(d.server.Exec(d.Context(), d.url, `
		SELECT sum(heap_blks_hit + heap_blks_read + idx_blks_hit + idx_blks_read)::bigint
		FROM pg_statio_user_tables WHERE relname <> 'coracle_position'`, &pages), nil)
	return pages
}

// Each store makes its plans while the tables are empty, and uses them once they are full.
// A read that went through the collection, an object's history or the deleted objects would take thousands of pages.
func TestReadsCostWhatTheyReturn(t *testing.T) {
	const objects, limit = 30_000, 10
	d := newDatabase(t)
	d.asSuperuser(`ALTER SYSTEM SET autovacuum = off`)
	d.asSuperuser(`SELECT pg_reload_conf()`)
	ctx := t.Context()
	open := func(name string) *postgres.Store {
		s, err := postgres.Open(ctx, d.url+"&pool_max_conns=1&application_name="+name, slog.New(slog.DiscardHandler))
		d.expect(err, nil)
		return s
	}
	filler := open("filler")
	d.exec(`VACUUM ANALYZE`)

	old, recent, latest := int64(store.FirstRevision), int64(store.FirstRevision), int64(store.FirstRevision)
	page := func(revision *int64, namespace string, terms ...string) func(*postgres.Store) (int, error) {
		return func(s *postgres.Store) (int, error) {
			query := store.Query{Collection: things(), Namespace: namespace, Terms: terms, Revision: *revision, Limit: limit}
			page, err := s.Range(ctx, query)
			return len(page.Records), err
		}
	}
	get := func(revision *int64, key store.Key) func(*postgres.Store) (int, error) {
		return func(s *postgres.Store) (int, error) {
			record, err := s.Get(ctx, key, *revision)
			if record == nil {
				return 0, err
			}
			return 1, err
		}
	}
	search := func(filter store.Filter) func(*postgres.Store) (int, error) {
		return func(s *postgres.Store) (int, error) {
			found, err := s.Search(ctx, filter, 0, limit)
			return len(found), err
		}
	}
	cases := []struct {
		name string
		read func(*postgres.Store) (int, error)
		want int
	}{
		{"the latest page, past deleted objects", page(&latest, ""), limit},
		{"a recent page", page(&recent, ""), limit},
		{"an old page", page(&old, ""), limit},
		{"an old page with a busy object", page(&old, "busy"), 1},
		{"a rare term", page(&latest, "", "lcommon", "lrare"), 3},
		{"an old page of a common term", page(&old, "kept", "lcommon"), limit},
		{"an object", get(&latest, thing("kept", 7)), 1},
		{"no object", get(&latest, thing("none", 7)), 0},
		{"a busy object as it was", get(&old, thing("busy", 0)), 1},
		{"dependents", search(store.Filter{Owner: "rare"}), 3},
		{"terminating objects", search(store.Filter{Terminating: true}), 0},
		{"expired objects", search(store.Filter{ExpiredAt: time.Now()}), 0},
		{"a count", func(s *postgres.Store) (int, error) {
			tally, err := s.Count(ctx, store.Query{Collection: things(), Revision: recent})
			return int(tally.Objects), err
		}, objects + 1},
		{"history", func(s *postgres.Store) (int, error) {
			query := store.HistoryQuery{Resource: "things", Namespace: "kept", Name: "o000007", Through: latest, Limit: limit}
			records, err := s.History(ctx, query)
			return len(records), err
		}, 1},
		{"the changes of another collection", func(s *postgres.Store) (int, error) {
			others := store.Collection{Resource: "others"}
			records, err := s.Changes(ctx, store.Span{After: 1, Through: latest, Collection: &others})
			return len(records), err
		}, 0},
	}
	readers := make([]*postgres.Store, len(cases))
	for i, c := range cases {
		readers[i] = open(fmt.Sprint("reader", i))
		_, err := c.read(readers[i])
		d.expect(err, nil)
	}
	writer := open("writer")
	churn := func() {
		created := store.Change{Key: thing("new", 0), Op: store.Created}
		created.Terms, created.Owners, created.Claims = []string{"la"}, []string{"a"}, []string{"a"}
		updated := store.Change{Key: created.Key, Op: store.Updated, Expect: d.apply(writer, created), Terms: []string{"lb"}}
		d.apply(writer, store.Change{Key: created.Key, Op: store.Deleted, Expect: d.apply(writer, updated)})
	}
	churn()

	value := store.Template{Before: []byte(strings.Repeat("v", 500))}
	inSteps := func(changes func(i int) []store.Change) (revision int64) {
		const step = 1000
		for first := 0; first < objects; first += step {
			var batch store.Batch
			for i := first; i < first+step; i++ {
				batch = append(batch, changes(i)...)
			}
			revision = d.apply(filler, batch...)
		}
		return revision
	}
	busy := store.Change{Key: thing("busy", 0), Op: store.Created, Value: value}
	created := d.apply(filler, busy)
	busy.Op, busy.Expect = store.Updated, created
	old = inSteps(func(i int) []store.Change {
		kept := store.Change{Key: thing("kept", i), Op: store.Created, Value: value}
		kept.Terms, kept.Owners = []string{"lcommon"}, []string{"common"}
		if i%(objects/3) == objects/3-1 {
			kept.Terms, kept.Owners = []string{"lcommon", "lrare"}, []string{"rare"}
		}
		return []store.Change{{Key: thing("gone", i), Op: store.Created, Value: value}, kept}
	})
	recent = inSteps(func(i int) []store.Change {
		update := busy
		busy.Expect = old + 1 + 2*int64(i)
		return []store.Change{update, {Key: thing("gone", i), Op: store.Deleted, Expect: created + 1 + 2*int64(i), Value: value}}
	})
	latest = d.apply(filler, busy)
	// The first read marks the index entries of the deleted objects as dead.
	_, err := page(&latest, "")(filler)
	d.expect(err, nil)
	d.expect(filler.Close(), nil)

	// Idle sessions report their statistics within seconds, so a case may be charged with the others' warm-up.
	const mostPages = 1500
	before := d.pagesRead("filler")
	charge := func(name, sessions string, s *postgres.Store) {
		d.expect(s.Close(), nil)
		after := d.pagesRead(sessions)
		t.Logf("%s: %d pages", name, after-before)
		if after-before > mostPages {
			t.Errorf("%s took %d pages, want at most %d", name, after-before, mostPages)
		}
		before = after
	}
	for i, c := range cases {
		got, err := c.read(readers[i])
		if err != nil || got != c.want {
			t.Errorf("%s: got %d objects (%v), want %d", c.name, got, err, c.want)
		}
		charge(c.name, fmt.Sprint("reader", i), readers[i])
	}
	churn()
	charge("a create, an update and a delete", "writer", writer)
}

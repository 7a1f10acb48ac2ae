package sqlite

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"modernc.org/sqlite"

	"github.com/coracle/coracle/internal/storage/store"
)

// things is a store with one collection, and the revision of each of its objects.
type things struct {
	*Store
	t         *testing.T
	revisions map[int]int64
}

func openThings(t *testing.T) *things {
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return &things{Store: s, t: t, revisions: map[int]int64{}}
}

func thing(i int) store.Key {
	custom := store.Collection{Resource: "things", Definition: "crd"}
	return store.Key{Collection: custom, Namespace: "ns", Name: fmt.Sprintf("%0100d", i)}
}

func numbers(from, to, step int) (all []int) {
	for i := from; i < to; i += step {
		all = append(all, i)
	}
	return all
}

// write changes objects in one batch, and returns the last revision.
func (s *things) write(op store.Op, which []int, terms ...string) int64 {
	s.t.Helper()
	batch := make(store.Batch, len(which))
	for n, i := range which {
		batch[n] = store.Change{Key: thing(i), Op: op, Expect: s.revisions[i], Terms: terms}
		batch[n].Value.Before = []byte("at ")
		s.revisions[i] = s.Heard() + int64(n) + 1
	}
	outcomes, err := s.Commit(s.t.Context(), []store.Batch{batch})
	check(s.t, err)
	check(s.t, outcomes[0].Err)
	return s.Heard()
}

// list returns the names and revisions of all of a query's pages.
func (s *things) list(revision int64, terms ...string) (found []string) {
	s.t.Helper()
	query := store.Query{Collection: thing(0).Collection, Revision: revision, Terms: terms, Limit: 300}
	for {
		page, err := s.Range(s.t.Context(), query)
		check(s.t, err)
		for _, record := range page.Records {
			found = append(found, fmt.Sprint(record.Name, "@", record.Revision))
		}
		if page.Next == "" {
			return found
		}
		query.From = page.Next
	}
}

// sql runs statements behind the store's back.
func (s *things) sql(script string) {
	s.t.Helper()
	check(s.t, s.writer.connection.run(s.t.Context(), script))
}

// More departures than fewDepartures are read in another way than the contract's tests reach.
func TestThePastOutlastsManyDeparturesAndACopy(t *testing.T) {
	const count = 6000
	s := openThings(t)
	s.write(store.Created, numbers(0, count, 2), "leven")
	then := s.write(store.Created, numbers(1, count, 2))
	all, even := s.list(then), s.list(then, "leven")
	if len(all) != count || len(even) != count/2 {
		t.Fatalf("got %d objects, and %d even ones", len(all), len(even))
	}
	s.write(store.Updated, numbers(0, count, 3), "lthird")
	s.write(store.Deleted, numbers(500, count-500, 1))
	s.write(store.Created, numbers(1000, 3000, 1), "leven")
	s.write(store.Created, numbers(count, count+1000, 1), "leven")
	s.write(store.Deleted, numbers(count, count+1000, 2))

	copied := openThings(t)
	check(t, s.Export(t.Context(), func(content store.Content) error { return copied.Import(t.Context(), content) }))
	for name, s := range map[string]*things{"source": s, "copy": copied} {
		if diff := cmp.Diff(all, s.list(then)); diff != "" {
			t.Errorf("%s (-then +now):\n%.1000s", name, diff)
		}
		// A store may add objects that lacked the term.
		odd := func(object string) bool {
			_, wasEven := slices.BinarySearch(even, object)
			_, existed := slices.BinarySearch(all, object)
			return existed && !wasEven
		}
		if diff := cmp.Diff(even, slices.DeleteFunc(s.list(then, "leven"), odd)); diff != "" {
			t.Errorf("%s, by term (-then +now):\n%.1000s", name, diff)
		}
		for _, from := range []string{"", "ns/"} {
			tally, err := s.Count(t.Context(), store.Query{Collection: thing(0).Collection, From: from, Revision: then})
			if err != nil || tally.Objects != count {
				t.Errorf("%s, from %q: counted %d (%v), want %d", name, from, tally.Objects, err, count)
			}
		}
		faults, err := s.Faults(t.Context())
		if err != nil || len(faults) > 0 {
			t.Errorf("%s: got the faults %q (%v)", name, faults, err)
		}
	}

	s.write(store.Deleted, slices.Concat(numbers(0, 500, 1), numbers(1000, 3000, 1)))
	s.write(store.Deleted, slices.Concat(numbers(count-500, count, 1), numbers(count+1, count+1000, 2)))
	check(t, s.Compact(t.Context(), store.Retention{WatchSince: time.Now().Add(time.Hour)}))
	tx := s.writer.connection.session(t.Context())
	for _, table := range []string{"log", "objects", "terms", "departures", "tallies", "collections"} {
		if left := tx.integer(`SELECT count(*) FROM ` + table); left != 0 || tx.err != nil {
			t.Errorf("with no record left, %s has %d rows (%v)", table, left, tx.err)
		}
	}
}

// pagesFor counts the pages that SQLite fetches for a read, whether it has them cached or not.
func (s *things) pagesFor(read func() error) (pages int) {
	s.t.Helper()
	for range 2 { // the first run prepares the statements
		check(s.t, read())
		pages = 0
		for _, counter := range []sqlite.DBStatusOp{sqlite.DBStatusCacheHit, sqlite.DBStatusCacheMiss} {
			count, _, err := s.readers.idle[0].conn.(sqlite.DBStatus).Status(counter, true)
			check(s.t, err)
			pages += count
		}
	}
	return pages
}

// Each table and index has hundreds of pages here, so a read that scans one cannot stay within the bound.
func TestReadsCostWhatTheirResultsDo(t *testing.T) {
	const count, most = 8000, 120
	s, ctx := openThings(t), t.Context()
	expectCheap := func(state string, revision int64) {
		query := store.Query{Collection: thing(0).Collection, Namespace: "ns", Revision: revision, Limit: 3}
		byTerm := query
		byTerm.Terms = []string{"lcommon", "lrare"}
		for name, read := range map[string]func() error{
			"get":     func() error { _, err := s.Get(ctx, thing(count), revision); return err },
			"page":    func() error { _, err := s.Range(ctx, query); return err },
			"by term": func() error { _, err := s.Range(ctx, byTerm); return err },
			"count":   func() error { _, err := s.Count(ctx, query); return err },
		} {
			if name == "count" && s.Heard()-revision > 100 {
				continue // that has to look at the changes, or at the paths
			}
			if pages := s.pagesFor(read); pages > most {
				t.Errorf("%s, %s: %d pages were fetched, want at most %d", state, name, pages, most)
			}
		}
	}
	last := numbers(count, count+3, 1)
	s.write(store.Created, numbers(0, count, 1), "lcommon")
	created := s.write(store.Created, last, "lcommon", "lrare")
	expectCheap("at the latest revision", created)
	s.write(store.Updated, slices.Repeat([]int{count}, count), "lcommon", "lrare")
	expectCheap("before many revisions of one object", created)
	deleted := s.write(store.Deleted, numbers(0, count, 1))
	expectCheap("after many deletes", deleted)
	s.write(store.Deleted, last[1:])
	expectCheap("after many deletes, and before a few", deleted)
}

func TestAnUpdateWritesOnlyTheTermsThatDiffer(t *testing.T) {
	s := openThings(t)
	s.write(store.Created, []int{0}, "lkept", "lold")
	s.sql(`CREATE TRIGGER added BEFORE INSERT ON terms WHEN NEW.term = 'lkept' BEGIN SELECT RAISE(ROLLBACK, 'written'); END;
		CREATE TRIGGER removed BEFORE DELETE ON terms WHEN OLD.term = 'lkept' BEGIN SELECT RAISE(ROLLBACK, 'removed'); END`)
	now := s.write(store.Updated, []int{0}, "lkept", "lnew")
	for term, want := range map[string]int{"lkept": 1, "lnew": 1, "lold": 0} {
		if got := s.list(now, term); len(got) != want {
			t.Errorf("%s: got %q, want %d objects", term, got, want)
		}
	}
}

func TestTimesNeverGoBack(t *testing.T) {
	s, future := openThings(t), time.Now().Add(time.Hour)
	s.sql(fmt.Sprint(`UPDATE position SET time = `, future.UnixNano()))
	check(t, s.Close())
	reopened, err := Open(t.Context(), s.path)
	check(t, err)
	s.Store = reopened
	defer func() { check(t, reopened.Close()) }()
	s.write(store.Created, []int{0})
	if got := exported(t, reopened)[0].Time; !got.Equal(future) {
		t.Errorf("got the time %v, want %v", got, future)
	}
}

func TestAnUnknownEncodingIsRefused(t *testing.T) {
	s, ctx := openThings(t), t.Context()
	revision := s.write(store.Created, []int{0})
	s.sql(`UPDATE log SET encoding = 7; INSERT INTO keys VALUES ('key', 1, 7, x'00')`)
	_, getErr := s.Get(ctx, thing(0), revision)
	_, rangeErr := s.Range(ctx, store.Query{Collection: thing(0).Collection, Revision: revision, Limit: 1})
	_, keyErr := s.Secret(ctx, "key", nil)
	s.sql(`DELETE FROM keys`)
	for i, err := range []error{getErr, rangeErr, keyErr, s.Inspect(ctx, func(*store.Row) error { return nil })} {
		if !errors.Is(err, store.ErrTooNew) || !strings.Contains(err.Error(), "encoding 7") {
			t.Errorf("read %d: got %v", i, err)
		}
	}
}

func TestFaultsOfDerivedTablesAreFoundAndRebuilt(t *testing.T) {
	for script, want := range map[string]string{
		`UPDATE terms SET path = 'ns/other'`:                    "index of labels",
		`UPDATE tallies SET objects = 2 WHERE namespace = 'ns'`: "stored counts",
	} {
		s := openThings(t)
		s.write(store.Created, []int{0}, "l")
		s.sql(script)
		faults, err := s.Faults(t.Context())
		if err != nil || len(faults) != 1 || !strings.Contains(faults[0], want) {
			t.Errorf("%s: got the faults %q (%v)", script, faults, err)
		}
		check(t, s.Close())
		check(t, Rebuild(t.Context(), s.path, DamagedName(s.path)))
		rebuilt, err := Open(t.Context(), s.path)
		check(t, err)
		faults, err = rebuilt.Faults(t.Context())
		check(t, errors.Join(err, rebuilt.Close()))
		if len(faults) > 0 {
			t.Errorf("%s: after the rebuild, got the faults %q", script, faults)
		}
	}
}

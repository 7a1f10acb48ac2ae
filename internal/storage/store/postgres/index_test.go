package postgres_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/coracle/coracle/internal/storage/store"
)

// expectListing reads a query to its end, and compares it with the paths of the objects and their revisions.
func (d *database) expectListing(s store.Index, query store.Query, state map[string]int64) {
	d.Helper()
	var got, want []int64
	for _, path := range slices.Sorted(maps.Keys(state)) {
		if path >= query.From && strings.HasPrefix(path, store.Path(query.Namespace, "")) {
			want = append(want, state[path])
		}
	}
	tally, err := s.Count(d.Context(), query)
	d.expect(err, nil)
	for more := true; more; more = query.From != "" {
		page, err := s.Range(d.Context(), query)
		d.expect(err, nil)
		if page.Next != "" && len(page.Records) != query.Limit {
			d.Fatalf("a page that is not the last has %d objects, want %d", len(page.Records), query.Limit)
		}
		for _, record := range page.Records {
			got = append(got, record.Revision)
		}
		query.From = page.Next
	}
	if !slices.Equal(got, want) || tally.Objects != int64(len(want)) {
		d.Fatalf("at %d: got %v and the count %d, want %v", query.Revision, got, tally.Objects, want)
	}
}

// The names lie on both sides of the length at which keys are hashed.
// Every state is read while it is recent, and again once so much has changed that reads walk the log.
func TestPastStatesOfLongAndShortPaths(t *testing.T) {
	d := newDatabase(t)
	s := d.open(d.url)
	seed := rand.Uint64()
	t.Logf("seed %d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	anyKey := func() store.Key {
		name := strings.Repeat(pick("m", "\xff"), 1021) + pick("", "a", "\xff") + pick("", "\x00", "b", "\xff\xff")
		return store.Key{Collection: things(), Namespace: pick("a", "b"), Name: pick(name, name, name, "c", "z")}
	}
	current, states := map[string]int64{}, map[int64]map[string]int64{}
	for range 120 {
		change := store.Change{Key: anyKey(), Op: store.Created, Terms: []string{"la"}}
		path := store.Path(change.Namespace, change.Name)
		if current[path] != 0 {
			change.Op, change.Expect = store.Updated+store.Op(random.IntN(2)), current[path]
		}
		revision := d.apply(s, change)
		current[path] = revision
		if change.Op == store.Deleted {
			delete(current, path)
		}
		states[revision] = maps.Clone(current)
	}
	readAll := func() {
		for revision, state := range states {
			key := anyKey()
			path := store.Path(key.Namespace, key.Name)
			d.expectListing(s, store.Query{
				Collection: things(), Namespace: pick("", "a"), From: pick("", path), Terms: strings.Fields(pick("", "la")),
				Revision: revision, Limit: 1 + random.IntN(20),
			}, state)
			record, err := s.Get(t.Context(), key, revision)
			d.expect(err, nil)
			if (record == nil) != (state[path] == 0) || (record != nil && record.Revision != state[path]) {
				t.Fatalf("at %d: got %+v, want the revision %d", revision, record, state[path])
			}
		}
	}
	readAll()
	var many store.Batch
	for i := range 4001 {
		many = append(many, store.Change{Key: thing("a", i), Op: store.Created})
	}
	d.apply(s, many...)
	readAll()
}

func TestARareTermNarrowsAReadOfAnOldRevision(t *testing.T) {
	d := newDatabase(t)
	s := d.open(d.url)
	var creates store.Batch
	for i := range 100 {
		creates = append(creates, store.Change{Key: thing("", i), Op: store.Created})
	}
	creates[50].Terms, creates[99].Terms = []string{"lrare"}, []string{"lrare"}
	old := d.apply(s, creates...)
	updates := slices.Repeat(store.Batch{{Key: thing("", 99), Op: store.Updated, Expect: store.Preceding}}, 5000)
	updates[0].Expect = old
	d.apply(s, updates...)
	page, err := s.Range(t.Context(), store.Query{Collection: things(), Terms: []string{"lrare"}, Revision: old, Limit: 500})
	if err != nil || len(page.Records) != 2 || page.Records[1].Revision != old {
		t.Errorf("got %d objects (%v), want the 2 that had the term", len(page.Records), err)
	}
}

func TestAChangedValueFailsItsChecksum(t *testing.T) {
	d := newDatabase(t)
	s := d.open(d.url)
	revision := d.apply(s, store.Change{Key: thing("", 0), Op: store.Created, Value: store.Template{Before: []byte("a")}})
	d.exec(`UPDATE coracle_log SET value = 'b2'`)
	got, err := s.Get(t.Context(), thing("", 0), revision)
	d.expect(err, nil)
	changes, err := s.Changes(t.Context(), store.Span{After: store.FirstRevision, Through: revision})
	d.expect(err, nil)
	for _, record := range []store.Record{*got, changes[0]} {
		if !record.Lost() || record.Damage != store.BadChecksum {
			t.Errorf("got %+v", record)
		}
	}
}

func TestAnUnknownEncodingIsRefused(t *testing.T) {
	d := newDatabase(t)
	s := d.open(d.url)
	revision := d.apply(s, store.Change{Key: thing("", 0), Op: store.Created})
	generate := func() ([]byte, error) { return []byte("secret"), nil }
	_, err := s.Secret(t.Context(), "key", generate)
	d.expect(err, nil)
	d.exec(`UPDATE coracle_log SET encoding = 9; UPDATE coracle_keys SET encoding = 9`)
	_, getErr := s.Get(t.Context(), thing("", 0), revision)
	_, changesErr := s.Changes(t.Context(), store.Span{After: store.FirstRevision, Through: revision})
	_, secretErr := s.Secret(t.Context(), "key", generate)
	for _, err := range []error{getErr, changesErr, secretErr} {
		d.expect(err, store.ErrTooNew)
		d.expectText(err, "encoding 9")
	}
}

func TestTimeDoesNotGoBack(t *testing.T) {
	d := newDatabase(t)
	s := d.open(d.url)
	// As if a replica whose clock is far ahead had written last.
	const ahead = 4_000_000_000_000_000_000
	d.exec(`UPDATE coracle_position SET time = 4000000000000000000`)
	revision := d.apply(s, store.Change{Key: thing("", 0), Op: store.Created})
	records, err := s.Changes(t.Context(), store.Span{After: store.FirstRevision, Through: revision})
	d.expect(err, nil)
	if got := records[0].Time.UnixNano(); got != ahead {
		t.Errorf("got the time %d, want %d", got, int64(ahead))
	}
}

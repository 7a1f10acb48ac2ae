package storetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"time"

	"github.com/coracle/coracle/internal/fieldpath"
	"github.com/coracle/coracle/internal/storage/fieldindex"
	"github.com/coracle/coracle/internal/storage/store"
)

// followedIndex writes objects at random, and lets an index follow them at its own pace.
type followedIndex struct {
	*fixture
	random *rand.Rand
	spec   fieldindex.Spec
	// revisions has that of each current object, by name.
	revisions map[string]int64
	// positions has each object's place in the index, by path, and past has the same after each commit.
	positions map[string]string
	past      []indexMoment
}

type indexMoment struct {
	revision  int64
	positions map[string]string
}

// write commits a change to each of some objects.
func (m *followedIndex) write(numbers []int) {
	var batch store.Batch
	for _, number := range numbers {
		name := fmt.Sprint("n", number)
		change := create(name)
		if revision := m.revisions[name]; revision != 0 {
			change = []store.Change{update(name, revision), update(name, revision), remove(name, revision)}[m.random.IntN(3)]
		}
		change.Value = store.Template{Before: fmt.Appendf(nil, `{"size":%d,"revision":`, m.random.IntN(4)), After: []byte("}")}
		batch = append(batch, change)
	}
	outcomes, err := m.Commit(m.Context(), []store.Batch{batch})
	m.check(err)
	m.check(outcomes[0].Err)
	for _, record := range outcomes[0].Records {
		path := store.Path(record.Namespace, record.Name)
		m.revisions[record.Name], m.positions[path] = record.Revision, m.spec.Field.Key(record.Value)+path
		if record.Op == store.Deleted {
			delete(m.revisions, record.Name)
			delete(m.positions, path)
		}
	}
	m.past = append(m.past, indexMoment{m.Heard(), maps.Clone(m.positions)})
}

// recent returns one of the last few moments.
func (m *followedIndex) recent(among int) indexMoment {
	return m.past[len(m.past)-1-m.random.IntN(min(among, len(m.past)))]
}

func (m *followedIndex) step() {
	_, err := fieldindex.Update{
		Store: m.Store, Spec: m.spec, Target: m.Heard(), Horizon: m.recent(12).revision,
		Render: func(_ context.Context, record *store.Record) ([]byte, error) { return record.Value, nil },
	}.Step(m.Context())
	m.check(err)
}

// read returns what the index says of a revision, or an error.
func (m *followedIndex) read(namespace string, revision int64) (map[string]string, error) {
	reader, err := fieldindex.Open(m.Context(), m.Store, m.spec, namespace, revision)
	if err != nil {
		return nil, err
	}
	changed, err := reader.CatchUp(m.Context())
	if err != nil {
		return nil, err
	}
	positions := map[string]string{}
	for _, obj := range changed {
		positions[obj.Path()] = m.spec.Field.Key(obj.Value) + obj.Path()
	}
	for candidate, err := range reader.Walk(m.Context(), fieldindex.Walk{Ranges: fieldpath.All()}) {
		if err != nil {
			return nil, err
		}
		if positions[candidate.Path] != "" {
			m.Errorf("%s is listed twice at revision %d", candidate.Path, revision)
		}
		positions[candidate.Path] = candidate.Position
		// An update in the middle of a walk must not show in it.
		if m.random.IntN(4000) == 0 {
			m.step()
		}
	}
	return positions, nil
}

// fieldIndexModel holds that an index which is being built, lags, is purged or has lost its log either declines or is exact.
func fieldIndexModel(f *fixture) {
	// A build of so many objects takes several steps.
	const objects, rounds = 1100, 40
	field, err := fieldpath.Parse(".size")
	f.check(err)
	m := &followedIndex{
		fixture: f, random: rand.New(rand.NewPCG(1, 0)), revisions: map[string]int64{}, positions: map[string]string{},
		spec: fieldindex.Spec{Collection: widgets(), Version: "v1", Generation: 1, Field: field},
	}
	m.write(m.random.Perm(objects))
	answered, declined := 0, 0
	for round := range rounds {
		m.write(m.random.Perm(objects)[:60])
		if round == rounds/2 {
			f.check(f.Compact(f.Context(), store.Retention{WatchSince: time.Now().Add(time.Hour)}))
		}
		for range m.random.IntN(3) {
			m.step()
		}
		moment := m.recent(3)
		got, err := m.read([]string{"", "ns"}[round%2], moment.revision)
		if _, is := errors.AsType[fieldindex.UnusableError](err); is {
			declined++
			continue
		}
		f.check(err)
		answered++
		if !maps.Equal(got, moment.positions) {
			f.equal(fmt.Sprint("the index at revision ", moment.revision), got, moment.positions)
		}
		faults, err := fieldindex.Check(f.Context(), f.Store)
		f.check(err)
		f.equal("faults", faults, []fieldindex.Fault{})
	}
	if answered < rounds/4 || declined == 0 {
		f.Errorf("the index has answered %d times and declined %d, so not all of its states were tried", answered, declined)
	}
}

// Package memory is a store that lasts as long as its process.
package memory

import (
	"context"
	"sync"
	"time"

	"github.com/coracle/coracle/internal/storage/store"
)

// Store implements store.Store.
type Store struct {
	changed store.Signal

	mu       sync.RWMutex
	position store.Position
	reach    store.Reach
	log      []*entry // by revision
	// named has the entries of each name, under a key with no definition.
	named       map[store.Key][]*entry
	objects     map[store.Collection]map[store.Key]*object
	owned       map[string]map[store.Key]struct{}
	claims      map[string]store.Key
	secrets     map[string][]byte
	collections map[store.Collection]*collection
	// floor is that of the collections which have no record.
	floor int64
	// abandoned takes the UID of a deleted owner to the cause of its delete.
	abandoned map[string]string
	lastTime  time.Time

	fieldIndexes map[string]*fieldIndex
}

// entry is a record, with a link to the one it replaced until that is compacted.
type entry struct {
	store.Record
	replaces *entry
	dropped  bool
	terms    []string
}

// object is a current object.
type object struct {
	*entry
	owners, claims []string
	expires        time.Time
}

// New returns an empty store.
func New() *Store {
	return &Store{
		position: store.Position{Revision: store.FirstRevision, Compacted: store.FirstRevision},
		named:    map[store.Key][]*entry{},
		objects:  map[store.Collection]map[store.Key]*object{},
		owned:    map[string]map[store.Key]struct{}{},
		claims:   map[string]store.Key{},
		secrets:  map[string][]byte{},

		collections: map[store.Collection]*collection{},
		abandoned:   map[string]string{},

		fieldIndexes: map[string]*fieldIndex{},
	}
}

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, batches []store.Batch) ([]store.Outcome, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	defer s.changed.Raise()
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now().Round(0); now.After(s.lastTime) {
		s.lastTime = now
	}
	writes, outcomes, err := store.Plan(state{s}, s.position.Revision, s.lastTime, batches)
	for _, write := range writes {
		s.apply(write)
	}
	return outcomes, err
}

func (s *Store) apply(write store.Write) {
	key := write.Record.Key
	added := &entry{Record: write.Record, terms: write.Change.Terms}
	if old := s.objects[key.Collection][key]; old != nil {
		added.replaces = old.entry
		s.reach.Bytes += write.Replacement().Size
		s.remove(old)
	}
	s.log, s.named[nameOf(key)] = append(s.log, added), append(s.named[nameOf(key)], added)
	s.position.Revision = added.Revision
	if s.collections[key.Collection] == nil {
		s.collections[key.Collection] = newCollection(s.floor)
	}
	s.collections[key.Collection].add(added)
	if added.Op == store.Deleted {
		if len(s.owned[added.UID]) > 0 {
			s.abandoned[added.UID] = added.Cause
		}
		return
	}
	change := write.Change
	put(s.objects, key.Collection, key, &object{entry: added, owners: change.Owners, claims: change.Claims, expires: change.Expires})
	for _, owner := range change.Owners {
		put(s.owned, owner, key, struct{}{})
	}
	for _, claim := range change.Claims {
		s.claims[claim] = key
	}
}

func nameOf(key store.Key) store.Key {
	key.Definition = ""
	return key
}

func (s *Store) remove(old *object) {
	drop(s.objects, old.Collection, old.Key)
	for _, owner := range old.owners {
		drop(s.owned, owner, old.Key)
	}
	for _, claim := range old.claims {
		delete(s.claims, claim)
	}
}

func put[G comparable, V any](index map[G]map[store.Key]V, group G, key store.Key, value V) {
	if index[group] == nil {
		index[group] = map[store.Key]V{}
	}
	index[group][key] = value
}

func drop[G comparable, V any](index map[G]map[store.Key]V, group G, key store.Key) {
	delete(index[group], key)
	if len(index[group]) == 0 {
		delete(index, group)
	}
}

// state shows the store to store.Plan, while the commit holds the lock.
type state struct{ s *Store }

func (st state) Head(key store.Key) (store.Head, error) {
	found := st.s.objects[key.Collection][key]
	if found == nil {
		return store.Head{}, nil
	}
	return store.Head{Revision: found.Revision, UID: found.UID, Terminating: found.Terminating, Size: len(found.Value)}, nil
}

func (st state) Claimant(claim string) (store.Key, bool, error) {
	key, held := st.s.claims[claim]
	return key, held, nil
}

// Secret implements store.Store.
func (s *Store) Secret(_ context.Context, name string, generate func() ([]byte, error)) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value, kept := s.secrets[name]; kept {
		return value, nil
	}
	value, err := generate()
	if err == nil {
		s.secrets[name] = value
	}
	return value, err
}

// Lead implements store.Store. There is no other server.
func (s *Store) Lead(context.Context) (<-chan struct{}, error) { return nil, nil }

// Close implements store.Store.
func (s *Store) Close() error { return nil }

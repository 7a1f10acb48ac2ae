package memory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/google/btree"

	"github.com/coracle/coracle/internal/storage/store"
)

// collection indexes the retained records of one collection.
type collection struct {
	// paths has each name that has a retained record.
	paths *btree.BTreeG[*versions]
	// tallies counts the current objects by namespace, and all of them under "".
	tallies           map[string]store.Tally
	floor, lastChange int64
}

// versions is the retained records of one object's name, oldest first.
type versions struct {
	path    string
	entries []*entry
}

func newCollection(floor int64) *collection {
	const degree = 8
	return &collection{
		paths:   btree.NewG(degree, func(a, b *versions) bool { return a.path < b.path }),
		tallies: map[string]store.Tally{}, floor: floor,
	}
}

// at returns the object as it was at a revision, or nil.
func (v *versions) at(revision int64) *entry {
	later := sort.Search(len(v.entries), func(i int) bool { return v.entries[i].Revision > revision })
	if later == 0 || v.entries[later-1].Op == store.Deleted {
		return nil
	}
	return v.entries[later-1]
}

func (c *collection) add(added *entry) {
	path := store.Path(added.Namespace, added.Name)
	found, known := c.paths.Get(&versions{path: path})
	if !known {
		found = &versions{path: path}
		c.paths.ReplaceOrInsert(found)
	}
	found.entries, c.lastChange = append(found.entries, added), added.Revision
	if added.replaces != nil {
		c.count(added.replaces, -1)
	}
	if added.Op != store.Deleted {
		c.count(added, 1)
	}
}

func (c *collection) count(e *entry, sign int64) {
	for _, scope := range slices.Compact([]string{"", e.Namespace}) {
		tally := c.tallies[scope]
		c.tallies[scope] = store.Tally{Objects: tally.Objects + sign, Bytes: tally.Bytes + sign*int64(len(e.Value))}
		if c.tallies[scope].Objects == 0 {
			delete(c.tallies, scope)
		}
	}
}

// prune forgets the dropped records of a name, and a custom collection once it has none. See store.Floors.
func (s *Store) prune(key store.Key) {
	c := s.collections[key.Collection]
	found, _ := c.paths.Get(&versions{path: store.Path(key.Namespace, key.Name)})
	found.entries = slices.DeleteFunc(found.entries, func(e *entry) bool { return e.dropped })
	if len(found.entries) == 0 {
		c.paths.Delete(found)
	}
	if c.paths.Len() == 0 && key.Definition != "" {
		s.floor = max(s.floor, c.floor)
		delete(s.collections, key.Collection)
	}
}

// readable returns a collection, which is nil if it has no records, unless a revision is below its floor.
func (s *Store) readable(name store.Collection, revision int64) (*collection, error) {
	c, floor := s.collections[name], s.floor
	if c != nil {
		floor = c.floor
	}
	if revision < floor {
		return nil, store.ErrCompacted
	}
	return c, nil
}

// ascend visits the objects of a query, whatever its terms.
func (c *collection) ascend(query store.Query, visit func(path string, e *entry) bool) {
	prefix := store.Path(query.Namespace, "")
	c.paths.AscendGreaterOrEqual(&versions{path: max(prefix, query.From)}, func(v *versions) bool {
		if !strings.HasPrefix(v.path, prefix) {
			return false
		}
		e := v.at(query.Revision)
		return e == nil || visit(v.path, e)
	})
}

// Get implements store.Index.
func (s *Store) Get(_ context.Context, key store.Key, revision int64) (*store.Record, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	c, err := s.readable(key.Collection, revision)
	if c == nil {
		return nil, err
	}
	found, known := c.paths.Get(&versions{path: store.Path(key.Namespace, key.Name)})
	if !known {
		return nil, nil
	}
	if e := found.at(revision); e != nil && e.Key == key {
		return new(e.Record), nil
	}
	return nil, nil
}

// Range implements store.Index. It checks the terms of each object, as all of them are in memory anyway.
func (s *Store) Range(_ context.Context, query store.Query) (page store.Page, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	c, err := s.readable(query.Collection, query.Revision)
	if c == nil {
		return page, err
	}
	size := 0
	visit := c.ascend
	if query.Paths != nil {
		visit, query.Terms = c.pick, nil
	}
	visit(query, func(path string, e *entry) bool {
		switch {
		case !e.hasTerms(query.Terms):
		case len(page.Records) == query.Limit || size >= store.ReadBytes:
			page.Next = path
		default:
			page.Records = append(page.Records, e.Record)
			size += len(e.Value)
		}
		return page.Next == ""
	})
	return page, nil
}

// pick is ascend for a query with Paths.
func (c *collection) pick(query store.Query, visit func(path string, e *entry) bool) {
	for _, path := range query.PathsLeft() {
		found, known := c.paths.Get(&versions{path: path})
		if !known {
			continue
		}
		if e := found.at(query.Revision); e != nil && !visit(path, e) {
			return
		}
	}
}

func (e *entry) hasTerms(terms []string) bool {
	lacks := func(term string) bool { return !slices.Contains(e.terms, term) }
	return !slices.ContainsFunc(terms, lacks) || !lacks(store.Unindexed)
}

// Count implements store.Index.
func (s *Store) Count(_ context.Context, query store.Query) (tally store.Tally, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	c, err := s.readable(query.Collection, query.Revision)
	switch {
	case c == nil:
		return tally, err
	case query.From == "" && query.Revision >= c.lastChange:
		return c.tallies[query.Namespace], nil
	}
	c.ascend(query, func(_ string, e *entry) bool {
		tally.Objects++
		tally.Bytes += int64(len(e.Value))
		return true
	})
	return tally, nil
}

// CollectionsIn implements store.Index.
func (s *Store) CollectionsIn(_ context.Context, namespace string) (names []store.Collection, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for name, c := range s.collections {
		if c.tallies[namespace].Objects > 0 {
			names = append(names, name)
		}
	}
	return names, nil
}

// Tallies implements store.Index.
func (s *Store) Tallies(context.Context) (map[store.Collection]store.Tally, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	tallies := map[store.Collection]store.Tally{}
	for name, c := range s.collections {
		if all := c.tallies[""]; all.Objects > 0 {
			tallies[name] = all
		}
	}
	return tallies, nil
}

// Search implements store.Relations.
func (s *Store) Search(_ context.Context, filter store.Filter, after int64, limit int) (found []store.Match, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if filter.Owner != "" {
		for key := range s.owned[filter.Owner] {
			if revision := s.objects[key.Collection][key].Revision; revision > after {
				found = append(found, store.Match{Key: key, Revision: revision})
			}
		}
		slices.SortFunc(found, func(a, b store.Match) int { return cmp.Compare(a.Revision, b.Revision) })
		return found[:min(len(found), limit)], nil
	}
	for _, e := range s.log[s.indexAfter(after):] {
		if len(found) == limit {
			break
		}
		if o := s.objects[e.Collection][e.Key]; o != nil && o.entry == e && o.matches(filter) {
			found = append(found, store.Match{Key: e.Key, Revision: e.Revision})
		}
	}
	return found, nil
}

// Abandoned implements store.Relations.
func (s *Store) Abandoned(_ context.Context, after string, limit int) (found []store.Removal, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, uid := range slices.Sorted(maps.Keys(s.abandoned)) {
		if uid > after && len(s.owned[uid]) > 0 && len(found) < limit {
			found = append(found, store.Removal{UID: uid, Cause: s.abandoned[uid]})
		}
	}
	return found, nil
}

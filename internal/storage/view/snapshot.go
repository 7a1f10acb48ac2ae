package view

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/google/btree"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// snapshot implements View. It never changes: the cache publishes a new one for each commit,
// which shares all untouched nodes of its copy-on-write B-trees with the last. Reads take no lock.
type snapshot struct {
	cache    *Cache
	revision int64
	// images are the cached collections. They are later than revision in a view of the past.
	images *btree.BTreeG[*image]
}

// image is a cached collection as of its last change.
type image struct {
	name       store.Collection
	resident   *resident
	objects    *btree.BTreeG[entry]
	lastChange int64
}

// entry has the path beside the object, so that a search need not follow pointers.
type entry struct {
	path   string
	object *storage.Object
	labels labelBits
}

const degree = 16

func newObjectTree() *btree.BTreeG[entry] {
	return btree.NewG(degree, func(a, b entry) bool { return a.path < b.path })
}

func newImageTree() *btree.BTreeG[*image] {
	return btree.NewG(degree/4, func(a, b *image) bool {
		if a.name.Resource != b.name.Resource {
			return a.name.Resource < b.name.Resource
		}
		return a.name.Definition < b.name.Definition
	})
}

func (s *snapshot) Revision() int64 { return s.revision }

func (s *snapshot) held(name store.Collection) *image {
	found, _ := s.images.Get(&image{name: name})
	if found != nil {
		found.resident.touch()
	}
	return found
}

// imageOf returns a collection at the view's revision or later, or nil if the store has to be asked.
func (s *snapshot) imageOf(ctx context.Context, name store.Collection) (*image, error) {
	if found := s.held(name); found != nil {
		return found, nil
	}
	if err := s.cache.load(ctx, name); err != nil {
		return nil, err
	}
	return s.cache.latest.Load().held(name), nil
}

// rewind returns, by path, the states that an image's objects had at the view's revision where
// those differ. A nil state is no object. It reports false if the changes since are not in memory.
func (s *snapshot) rewind(ctx context.Context, cached *image) (map[string]*storage.Object, bool, error) {
	if cached == nil || cached.lastChange <= s.revision {
		return nil, cached != nil, nil
	}
	events, kept, err := s.cache.feed.Recent(ctx, cached.name, s.revision, cached.lastChange)
	if !kept {
		return nil, false, err
	}
	earlier := make(map[string]*storage.Object, len(events))
	for _, event := range slices.Backward(events) {
		previous, known := event.KnownPrevious()
		if !known {
			return nil, false, nil
		}
		earlier[event.Object.Path()] = previous
	}
	return earlier, true, nil
}

func (s *snapshot) Get(ctx context.Context, key store.Key) (*storage.Object, error) {
	cached, err := s.imageOf(ctx, key.Collection)
	if err != nil {
		return nil, err
	}
	earlier, inMemory, err := s.rewind(ctx, cached)
	if err != nil {
		return nil, err
	}
	if !inMemory {
		return s.getStored(ctx, key)
	}
	obj := cached.find(store.Path(key.Namespace, key.Name), earlier)
	if obj == nil || obj.Key != key {
		return nil, nil // a name with a slash is not a namespace and a name
	}
	return obj, nil
}

func (s *snapshot) getStored(ctx context.Context, key store.Key) (*storage.Object, error) {
	record, err := s.cache.index.Get(ctx, key, s.revision)
	if err != nil || record == nil {
		return nil, err
	}
	return storage.NewObject(*record), nil
}

func (s *snapshot) Range(ctx context.Context, query Query) iter.Seq2[*storage.Object, error] {
	return func(yield func(*storage.Object, error) bool) {
		cached, err := s.imageOf(ctx, query.Collection)
		if err != nil {
			yield(nil, err)
			return
		}
		earlier, inMemory, err := s.rewind(ctx, cached)
		switch {
		case err != nil:
			yield(nil, err)
		case inMemory && query.Paths != nil:
			cached.pick(query, earlier, func(obj *storage.Object) bool { return yield(obj, nil) })
			s.cache.trimIfOver()
		case inMemory:
			if s.cache.ignoresTerms {
				query.Terms = nil
			}
			cached.walk(query, earlier, func(obj *storage.Object) bool { return yield(obj, nil) })
			s.cache.trimIfOver() // the caller may have memoized encodings
		default:
			s.cache.rangeStored(ctx, query, s.revision, yield)
		}
	}
}

// pick is walk for a query with Paths.
func (m *image) pick(query Query, earlier map[string]*storage.Object, visit func(*storage.Object) bool) {
	for _, path := range query.at(0).PathsLeft() {
		if obj := m.find(path, earlier); obj != nil && !visit(obj) {
			return
		}
	}
}

// find returns the object at a path, or nil, with those in earlier in place of the image's own.
func (m *image) find(path string, earlier map[string]*storage.Object) *storage.Object {
	if obj, changed := earlier[path]; changed {
		return obj
	}
	found, _ := m.objects.Get(entry{path: path})
	return found.object
}

// walk visits the objects of a query, with those in earlier in place of the image's own.
func (m *image) walk(query Query, earlier map[string]*storage.Object, visit func(*storage.Object) bool) {
	prefix := store.Path(query.Namespace, "")
	from := max(prefix, query.From)
	var changed []string
	if len(earlier) > 0 {
		changed = slices.DeleteFunc(slices.Sorted(maps.Keys(earlier)), func(path string) bool {
			return path < from || !strings.HasPrefix(path, prefix) || earlier[path] == nil
		})
	}
	end, wanted := m.endOf(prefix, from), bitsOfQuery(query)
	more := true
	m.objects.AscendGreaterOrEqual(entry{path: from}, func(e entry) bool {
		if e.object == end {
			return false
		}
		if !e.labels.mayHave(wanted) {
			return true
		}
		for ; more && len(changed) > 0 && changed[0] <= e.path; changed = changed[1:] {
			more = visit(earlier[changed[0]])
		}
		if _, replaced := earlier[e.path]; more && !replaced {
			more = visit(e.object)
		}
		return more
	})
	for ; more && len(changed) > 0; changed = changed[1:] {
		more = visit(earlier[changed[0]])
	}
}

// endOf returns the first object from a path on that is past a namespace's prefix, or nil.
// To compare with it is cheaper than to read every path.
func (m *image) endOf(prefix, from string) (end *storage.Object) {
	if prefix == "" {
		return nil
	}
	last := len(prefix) - 1
	beyond := prefix[:last] + string([]byte{prefix[last] + 1})
	m.objects.AscendGreaterOrEqual(entry{path: max(beyond, from)}, func(e entry) bool {
		end = e.object
		return false
	})
	return end
}

// recordsPerRead bounds a read of the store, as does store.ReadBytes.
const recordsPerRead = 1024

// rangeStored yields the objects of a query from the store, one read at a time.
func (c *Cache) rangeStored(ctx context.Context, query Query, revision int64, yield func(*storage.Object, error) bool) {
	read := query.at(revision)
	read.Limit = recordsPerRead
	if query.Expect > 0 {
		read.Limit = min(query.Expect, recordsPerRead)
	}
	for {
		page, err := c.index.Range(ctx, read)
		if err != nil {
			yield(nil, err)
			return
		}
		for i := range page.Records {
			if !yield(storage.NewObject(page.Records[i]), nil) {
				return
			}
		}
		if page.Next == "" {
			return
		}
		read.From, read.Limit = page.Next, min(2*read.Limit, recordsPerRead)
	}
}

func (q Query) at(revision int64) store.Query {
	return store.Query{
		Collection: q.Collection, Namespace: q.Namespace, From: q.From, Terms: q.Terms, Paths: q.Paths, Revision: revision,
	}
}

func (s *snapshot) Count(ctx context.Context, query Query) (count int64, err error) {
	query.Terms = nil
	cached, err := s.imageOf(ctx, query.Collection)
	if err != nil {
		return 0, err
	}
	earlier, inMemory, err := s.rewind(ctx, cached)
	switch {
	case err != nil:
		return 0, err
	case !inMemory:
		tally, err := s.cache.index.Count(ctx, query.at(s.revision))
		return tally.Objects, err
	case len(earlier) == 0 && query.Namespace == "" && query.From == "":
		return int64(cached.objects.Len()), nil
	}
	cached.walk(query, earlier, func(*storage.Object) bool {
		count++
		return true
	})
	return count, nil
}

func (s *snapshot) LastChange(ctx context.Context, name store.Collection) (int64, error) {
	cached, err := s.imageOf(ctx, name)
	if err != nil || cached == nil {
		return s.revision, err
	}
	return min(cached.lastChange, s.revision), nil
}

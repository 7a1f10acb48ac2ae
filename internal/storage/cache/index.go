package cache

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coracle/coracle/internal/storage/store"
)

// Index finds the objects of one collection by terms that it derives from each. It is built on first use. After
// that, a lookup first applies the changes since the last one, so it needs no goroutine and is never behind the cache.
type Index struct {
	cache      *Cache
	collection store.Collection
	termsOf    func(*Object) []string

	// updating admits one caller at a time to catchUp. It is a channel so that the others can give up.
	updating chan struct{}
	// revision is the one up to which the index has every change. It is 0 until the index is built.
	revision atomic.Int64

	mu       sync.RWMutex
	postings postings
}

// NewIndex returns an index of a built-in resource, named with its group.
// termsOf must give the same terms whenever it is called with the same revision of an object.
func NewIndex(c *Cache, resource string, termsOf func(*Object) []string) *Index {
	return &Index{
		cache: c, collection: store.Collection{Resource: resource}, termsOf: termsOf,
		updating: make(chan struct{}, 1),
	}
}

// Find returns, for each of the terms, the objects that have it, in order of Path. All are as of one revision,
// which is no earlier than Revision was at the call. Call Sync first for a current read.
func (x *Index) Find(ctx context.Context, terms ...string) ([][]*Object, error) {
	if err := x.catchUp(ctx); err != nil {
		return nil, err
	}
	found := make([][]*Object, len(terms))
	x.mu.RLock()
	defer x.mu.RUnlock()
	for i, term := range terms {
		found[i] = slices.Clone(x.postings.byTerm[term])
	}
	return found, nil
}

func (x *Index) catchUp(ctx context.Context) error {
	wanted, err := x.cache.LastChange(ctx, x.collection)
	if err != nil || x.revision.Load() >= wanted {
		return err
	}
	select {
	case x.updating <- struct{}{}:
		defer func() { <-x.updating }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if x.revision.Load() == 0 {
		return x.rebuild(ctx)
	}
	err = x.replay(ctx, wanted)
	if errors.Is(err, store.ErrCompacted) {
		return x.rebuild(ctx)
	}
	return err
}

// replay applies the log, at least up to the wanted revision.
func (x *Index) replay(ctx context.Context, wanted int64) error {
	follower := x.cache.Follow(store.Key{Collection: x.collection})
	defer follower.Close()
	for x.revision.Load() < wanted {
		changes, err := follower.Changes(ctx, x.revision.Load())
		if err != nil {
			return err
		}
		x.apply(changes)
	}
	return nil
}

func (x *Index) apply(changes Changes) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, event := range changes.Events {
		if old := x.postings.byPath[event.Object.path]; old != nil {
			x.postings.remove(old, x.termsOf(old))
		}
		if event.Object.Op != store.Deleted {
			x.postings.add(event.Object, x.termsOf(event.Object))
		}
	}
	x.revision.Store(changes.Through)
}

func (x *Index) rebuild(ctx context.Context) error {
	snapshot, err := x.cache.Snapshot(ctx, x.collection)
	if err != nil {
		return err
	}
	built := postings{byPath: map[string]*Object{}, byTerm: map[string][]*Object{}}
	for obj := range snapshot.Objects("", "") {
		built.add(obj, x.termsOf(obj))
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.postings = built
	x.revision.Store(snapshot.Revision)
	return nil
}

// postings holds the objects that have at least one term.
type postings struct {
	byPath map[string]*Object
	// byTerm has each list in order of path.
	byTerm map[string][]*Object
}

func (p postings) add(obj *Object, terms []string) {
	for _, term := range terms {
		p.byPath[obj.path] = obj
		list := p.byTerm[term]
		if i, listed := slices.BinarySearchFunc(list, obj, ByPath); !listed {
			p.byTerm[term] = slices.Insert(list, i, obj)
		}
	}
}

func (p postings) remove(obj *Object, terms []string) {
	delete(p.byPath, obj.path)
	for _, term := range terms {
		list := p.byTerm[term]
		i, listed := slices.BinarySearchFunc(list, obj, ByPath)
		switch {
		case listed && len(list) == 1:
			delete(p.byTerm, term)
		case listed:
			p.byTerm[term] = slices.Delete(list, i, i+1)
		}
	}
}

// ByPath compares the objects of one collection in the order of a list.
func ByPath(a, b *Object) int { return strings.Compare(a.path, b.path) }

// Parse returns an object of the reader's resource as a Go value, such as one that an Index has found.
func (r Reader[T]) Parse(stored *Object) (*T, error) { return r.parse(stored) }

package view

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
)

// Index finds the objects of one collection by terms that it derives from each, and keeps a T for each that has a term.
// It is built on first use. After that, a lookup first applies the changes since the last one, so it needs no goroutine.
// It is in memory outside the cache's budget, so a T should be small unless the collection is pinned.
type Index[T any] struct {
	feed       *feed.Feed
	collection store.Collection
	derive     func(*storage.Object) (terms []string, kept T)

	// updating admits one caller at a time to catchUp. It is a channel so that the others can give up.
	updating chan struct{}
	// revision is the one up to which the index has every change. It is 0 until the index is built.
	revision atomic.Int64

	mu       sync.RWMutex
	postings postings[T]
}

// NewIndex returns an index of a built-in resource, named with its group.
func NewIndex[T any](c *Cache, resource string, derive func(*storage.Object) (terms []string, kept T)) *Index[T] {
	return &Index[T]{feed: c.feed, collection: store.Collection{Resource: resource}, derive: derive, updating: make(chan struct{}, 1)}
}

// Find returns, for each of the terms, what is kept of the objects that have it, in order of path.
// All are as of one revision, which is that of the view or later.
func (x *Index[T]) Find(ctx context.Context, v View, terms ...string) ([][]T, error) {
	var uncommitted []*storage.Object
	if overlay, within := v.(*Overlay); within {
		v, uncommitted = overlay.Base(), overlay.Changes(x.collection)
	}
	if err := x.catchUp(ctx, v); err != nil {
		return nil, err
	}
	found := make([][]T, len(terms))
	x.mu.RLock()
	defer x.mu.RUnlock()
	current := x.postings
	if len(uncommitted) > 0 {
		current = current.copyOf(terms)
		for _, change := range uncommitted {
			x.update(current, change)
		}
	}
	for i, term := range terms {
		for _, listed := range current.byTerm[term] {
			found[i] = append(found[i], listed.kept)
		}
	}
	return found, nil
}

func (x *Index[T]) update(p postings[T], change *storage.Object) {
	p.remove(change.Path())
	if change.Op != store.Deleted {
		terms, kept := x.derive(change)
		p.add(change.Path(), terms, kept)
	}
}

func (x *Index[T]) catchUp(ctx context.Context, v View) error {
	wanted, err := v.LastChange(ctx, x.collection)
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
		return x.rebuild(ctx, v)
	}
	err = x.replay(ctx, wanted)
	if errors.Is(err, store.ErrCompacted) {
		return x.rebuild(ctx, v)
	}
	return err
}

// replay applies the log, at least up to the wanted revision.
func (x *Index[T]) replay(ctx context.Context, wanted int64) error {
	if err := x.feed.Await(ctx, wanted); err != nil {
		return err
	}
	follower := x.feed.Follow(store.Key{Collection: x.collection})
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

func (x *Index[T]) apply(changes feed.Changes) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, event := range changes.Events {
		x.update(x.postings, event.Object)
	}
	x.revision.Store(changes.Through)
}

func (x *Index[T]) rebuild(ctx context.Context, v View) error {
	built := postings[T]{byPath: map[string]*posting[T]{}, byTerm: map[string][]*posting[T]{}}
	for obj, err := range v.Range(ctx, Query{Collection: x.collection}) {
		if err != nil {
			return err
		}
		terms, kept := x.derive(obj)
		built.add(obj.Path(), terms, kept)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.postings = built
	x.revision.Store(v.Revision())
	return nil
}

// posting is an object that has at least one term.
type posting[T any] struct {
	path  string
	terms []string
	kept  T
}

type postings[T any] struct {
	byPath map[string]*posting[T]
	// byTerm has each list in order of path.
	byTerm map[string][]*posting[T]
}

// copyOf returns the lists of some terms, which can be changed without touching the index.
func (p postings[T]) copyOf(terms []string) postings[T] {
	copied := postings[T]{byPath: map[string]*posting[T]{}, byTerm: map[string][]*posting[T]{}}
	for _, term := range terms {
		copied.byTerm[term] = slices.Clone(p.byTerm[term])
		for _, listed := range p.byTerm[term] {
			copied.byPath[listed.path] = listed
		}
	}
	return copied
}

func (p postings[T]) search(term, path string) (int, bool) {
	return slices.BinarySearchFunc(
		p.byTerm[term],
		path,
		func(listed *posting[T], path string) int { return strings.Compare(listed.path, path) },
	)
}

func (p postings[T]) add(path string, terms []string, kept T) {
	added := &posting[T]{path: path, terms: terms, kept: kept}
	for _, term := range terms {
		p.byPath[path] = added
		if i, listed := p.search(term, path); !listed {
			p.byTerm[term] = slices.Insert(p.byTerm[term], i, added)
		}
	}
}

func (p postings[T]) remove(path string) {
	removed := p.byPath[path]
	if removed == nil {
		return
	}
	delete(p.byPath, path)
	for _, term := range removed.terms {
		i, listed := p.search(term, path)
		switch {
		case listed && len(p.byTerm[term]) == 1:
			delete(p.byTerm, term)
		case listed:
			p.byTerm[term] = slices.Delete(p.byTerm[term], i, i+1)
		}
	}
}

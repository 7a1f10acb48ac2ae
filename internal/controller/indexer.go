package controller

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/coracle/coracle/internal/api/catalog"
	"github.com/coracle/coracle/internal/api/verbs"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/fieldindex"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

const (
	// indexDebounce lets the changes of a burst share one write of an index. Queries take them from the log meanwhile.
	indexDebounce = 100 * time.Millisecond
	// indexUpkeep is how often an index is visited whose collection does not change, to purge its replaced values.
	indexUpkeep = time.Minute
)

// indexer builds, updates and drops the indexes of the fields that CRDs declare.
type indexer struct {
	api   client
	store fieldindex.Store
	// horizon returns the earliest revision at which a query can still be paged.
	horizon func() int64

	// reviews compares the CRDs with the indexes, and names has the indexes that may have work.
	reviews job
	names   *queue[string]
	// declared is nil until the first review.
	declared atomic.Pointer[declaredIndexes]
}

// declaredIndexes are the indexes that the CRDs of one moment ask for.
type declaredIndexes struct {
	byName       map[string]declaredIndex
	byCollection map[store.Collection][]string
}

type declaredIndex struct {
	spec fieldindex.Spec
	kind *kind.Kind
}

func newIndexer(r *runner, api client, indexes fieldindex.Store, horizon func() int64) *indexer {
	x := &indexer{api: api, store: indexes, horizon: horizon}
	x.reviews = newJob(r, "review the declared indexes", x.review)
	x.names = newQueue(r, reconciler[string]{purpose: "update an index", workers: 4, reconcile: x.reconcile})
	return x
}

func (x *indexer) start() { x.reviews.trigger() }

func (x *indexer) observe(change *storage.Object) {
	if isBuiltin(change.Key, kind.Definitions) {
		x.reviews.trigger()
	}
	declared := x.declared.Load()
	if declared == nil {
		return
	}
	for _, name := range declared.byCollection[change.Collection] {
		if !x.names.nudge(name) {
			x.names.add(name, 0)
		}
	}
}

func declaredIn(kinds *catalog.Snapshot) *declaredIndexes {
	declared := &declaredIndexes{byName: map[string]declaredIndex{}, byCollection: map[store.Collection][]string{}}
	for _, definition := range kinds.Definitions() {
		for _, k := range definition.Kinds {
			for _, spec := range verbs.IndexesOf(k) {
				declared.byName[spec.Name()] = declaredIndex{spec: spec, kind: k}
				declared.byCollection[k.Collection] = append(declared.byCollection[k.Collection], spec.Name())
			}
		}
	}
	return declared
}

// review queues the indexes that are new, and those that are no longer wanted. Only the first one asks the store.
func (x *indexer) review(ctx context.Context) (result, error) {
	kinds, err := x.api.sync(ctx)
	if err != nil {
		return result{}, err
	}
	before, now := x.declared.Load(), declaredIn(kinds)
	var stored map[string]string
	if before == nil {
		before = &declaredIndexes{}
		if stored, err = x.store.IndexStates(ctx); err != nil {
			return result{}, err
		}
	}
	x.declared.Store(now)
	for name := range stored {
		x.names.add(name, 0)
	}
	x.queueDifference(now, before)
	x.queueDifference(before, now)
	return result{}, nil
}

func (x *indexer) queueDifference(these, without *declaredIndexes) {
	for name := range these.byName {
		if _, shared := without.byName[name]; !shared {
			x.names.add(name, 0)
		}
	}
}

func (x *indexer) reconcile(ctx context.Context, name string) (result, error) {
	index, wanted := x.declared.Load().byName[name]
	if !wanted {
		more, err := store.DropIndex(ctx, x.store, name)
		return result{again: more}, err
	}
	latest := x.api.views.Latest()
	update := fieldindex.Update{
		Store: x.store, Spec: index.spec, Target: latest.Revision(), Horizon: x.horizon(),
		Render: func(ctx context.Context, record *store.Record) ([]byte, error) {
			return renderForIndex(ctx, index.kind, latest, record)
		},
	}
	more, err := update.Step(ctx)
	switch {
	case errors.Is(err, store.ErrSealedIndex):
		return result{after: indexUpkeep, debounce: indexUpkeep}, nil // encryption may be turned off again
	case err != nil:
		return result{debounce: time.Second}, err
	}
	return result{again: more, after: indexUpkeep, debounce: indexDebounce}, nil
}

// renderForIndex fails, so that the step is tried again, for as long as a conversion webhook refuses a current object.
// A state that has since been replaced cannot be corrected, so it must not hold up the index.
func renderForIndex(ctx context.Context, k *kind.Kind, latest view.View, record *store.Record) ([]byte, error) {
	object, cause := verbs.JSONOf(ctx, k, storage.NewObject(*record))
	if cause == nil {
		return object, nil
	}
	if verbs.Unreadable(ctx, k, record) {
		return nil, fieldindex.ErrUnreadable
	}
	current, err := latest.Get(ctx, record.Key)
	if err == nil && (current == nil || current.Revision != record.Revision) {
		return nil, fieldindex.ErrUnreadable
	}
	return nil, errors.Join(cause, err)
}

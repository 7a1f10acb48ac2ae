package controller

import (
	"context"
	"slices"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// leftoverPurger frees what is left of a CRD that has gone. That is its objects
// too, if somebody took its finalizer off: nothing can reach them any more.
type leftoverPurger struct {
	job   job
	api   client
	store collectionLister
	cache collectionCache
}

func newLeftoverPurger(r *runner, api client, lister collectionLister, cache collectionCache) *leftoverPurger {
	p := &leftoverPurger{api: api, store: lister, cache: cache}
	p.job = newJob(r, "drop what a CRD left behind", p.run)
	return p
}

func (p *leftoverPurger) start() { p.job.trigger() }

func (p *leftoverPurger) observe(change *storage.Object) {
	if isBuiltin(change.Key, kind.Definitions) && change.Op == store.Deleted {
		p.job.trigger()
	}
}

func (p *leftoverPurger) run(ctx context.Context) (result, error) {
	// Read first, so that the view is no older and has the CRD of every live collection.
	stored, err := p.store.CollectionsIn(ctx, "")
	if err != nil {
		return result{}, err
	}
	collections := slices.Concat(stored, p.cache.Collections())
	v, err := p.api.views.Current(ctx)
	if err != nil {
		return result{}, err
	}
	for _, collection := range collections {
		if collection.Definition == "" {
			continue
		}
		crd, err := v.Get(ctx, kind.BuiltinKey(kind.Definitions, "", collection.Resource))
		if err != nil {
			return result{}, err
		}
		if crd != nil && crd.UID == collection.Definition {
			continue
		}
		if err := p.purge(ctx, collection); err != nil {
			return result{}, err
		}
		p.cache.Drop(collection)
	}
	return result{}, nil
}

func (p *leftoverPurger) purge(ctx context.Context, collection store.Collection) error {
	for batch, err := range contents(ctx, p.api.views, view.Query{Collection: collection}) {
		if err == nil {
			err = p.api.verbs.Purge(ctx, "", batch...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

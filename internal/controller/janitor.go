package controller

import (
	"context"
	"time"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// idleFor is how long a compiled schema must go unused before it may be dropped.
const idleFor = 5 * time.Minute

// collectionCache frees the memory of collections. See view.Cache.
type collectionCache interface {
	Collections() []store.Collection
	Drop(name store.Collection)
}

// janitor frees the memory of what has gone or is not in use. Every server runs one, for itself.
type janitor struct {
	refreshes, sweeps job
	api               client
	cache             collectionCache
	leading           func() bool
	period            time.Duration
}

func newJanitor(r *runner, config Config, leading func() bool) *janitor {
	j := &janitor{
		api:   client{views: config.Cache, catalog: config.Catalog},
		cache: config.Cache, leading: leading, period: config.period(),
	}
	j.refreshes = newJob(r, "free what has gone", j.refresh)
	j.sweeps = newJob(r, "free the idle schemas", func(context.Context) (result, error) {
		config.Catalog.Sweep()
		return result{after: idleFor}, nil
	})
	return j
}

func (j *janitor) start() {
	j.refreshes.triggerAfter(j.period)
	j.sweeps.triggerAfter(idleFor)
}

func (j *janitor) observe(change *storage.Object) {
	if isBuiltin(change.Key, kind.Definitions) {
		j.refreshes.trigger()
	}
}

// refresh ends the watches of changed CRDs, by bringing the catalog up to date, and frees the memory of removed ones.
func (j *janitor) refresh(ctx context.Context) (result, error) {
	// Read first, so that the catalog is no older and has the CRD of every live collection.
	loaded := j.cache.Collections()
	kinds, err := j.api.sync(ctx)
	if err != nil {
		return result{}, err
	}
	for _, collection := range loaded {
		// On the leader, leftoverPurger drops a collection once it has emptied it.
		if collection.Definition != "" && kinds.Definition(collection) == nil && !j.leading() {
			j.cache.Drop(collection)
		}
	}
	return result{after: j.period}, nil
}

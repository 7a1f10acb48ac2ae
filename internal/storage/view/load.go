package view

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
)

// errNoRoom ends the load of a collection that does not fit.
var errNoRoom = errors.New("the collection does not fit in the cache")

// attempt is a load that is under way, or that has lately come to nothing.
type attempt struct {
	// proceed is closed once readers need wait no longer: the load has ended, or will take long.
	proceed chan struct{}
	// err is set before that, if a pinned collection could not be loaded.
	err error
	// retryAt is zero while the load is under way. Cache.mu guards it.
	retryAt time.Time
}

func (a *attempt) finished() bool { return !a.retryAt.IsZero() }

// refusal returns the attempt of a collection that is to stay in the store for a while.
func refusal() *attempt {
	a := &attempt{proceed: make(chan struct{}), retryAt: time.Now().Add(idleAfter)}
	close(a.proceed)
	return a
}

// load starts to load a collection, unless that is pointless. It waits only for a pinned collection and for a small one.
// Readers of any other go to the store meanwhile, so no request's time depends on the size of a collection.
func (c *Cache) load(ctx context.Context, name store.Collection) error {
	a := c.begin(name)
	if a == nil {
		return nil
	}
	select {
	case <-a.proceed:
		return a.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Cache) begin(name store.Collection) *attempt {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.residents[name] != nil || c.lifetime.Err() != nil {
		return nil
	}
	if a := c.attempts[name]; a != nil && (!a.finished() || time.Now().Before(a.retryAt)) {
		return a
	}
	a := &attempt{proceed: make(chan struct{})}
	c.attempts[name] = a
	c.loads.Go(func() { c.run(name, a) })
	return a
}

func (c *Cache) run(name store.Collection, a *attempt) {
	proceed := sync.OnceFunc(func() { close(a.proceed) })
	defer proceed()
	r := &resident{name: name, objects: newObjectTree()}
	pinned := c.pinned(name)
	if !pinned {
		r.account.Parent = &c.used
	}
	err := storage.Contain(c.logger, func() error {
		if pinned {
			return c.fill(c.lifetime, r)
		}
		return c.fillIfItFits(c.lifetime, r, proceed)
	})
	if err == nil {
		return
	}
	r.release()
	c.mu.Lock()
	defer c.mu.Unlock()
	if pinned {
		delete(c.attempts, name)
		if !errors.Is(err, store.ErrCompacted) { // readers can then still ask the store
			a.err = err
		}
		return
	}
	// A failure of the store shows in the readers' own reads, and may be brief.
	a.retryAt = time.Now().Add(time.Second)
	if errors.Is(err, errNoRoom) {
		a.retryAt = time.Now().Add(idleAfter)
	}
}

// fillIfItFits calls proceed if the load will take more than one read of the store.
func (c *Cache) fillIfItFits(ctx context.Context, r *resident, proceed func()) error {
	c.feed.Keep(r.name) // so that Collections names it, and Drop can forget the attempt
	tally, err := c.index.Count(ctx, store.Query{Collection: r.name, Revision: c.Latest().Revision()})
	if err != nil {
		return err
	}
	if tally.Objects > recordsPerRead || tally.Bytes > store.ReadBytes {
		proceed()
		select {
		case c.longLoad <- struct{}{}:
			defer func() { <-c.longLoad }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if !c.hasRoomFor(footprint(tally)) {
		return errNoRoom
	}
	return c.fill(ctx, r)
}

// fill reads a collection at one revision, applies the changes since, and hands it to the cache.
func (c *Cache) fill(ctx context.Context, r *resident) (err error) {
	r.lastChange = c.feed.Keep(r.name)
	// Read after Keep, so that no change is in neither the objects nor the feed's stream.
	through := c.feed.Revision()
	c.rangeStored(ctx, Query{Collection: r.name}, through, func(obj *storage.Object, failure error) bool {
		err = failure
		if err == nil {
			obj.Collection = r.name // one copy of the names serves all objects
			r.apply(obj)
			err = c.makeRoom(r)
		}
		return err == nil
	})
	// A delete between the two reads above left no object to show for it.
	r.lastChange = max(r.lastChange, min(c.feed.Keep(r.name), through))
	follower := c.feed.Follow(store.Key{Collection: r.name})
	defer follower.Close()
	for err == nil && !c.install(r, through) {
		through, err = c.catchUp(ctx, r, follower, through)
	}
	return err
}

func (c *Cache) makeRoom(loading *resident) error {
	c.trimIfOver()
	if loading.account.Parent != nil && c.used.Bytes() > c.budget {
		return errNoRoom
	}
	return nil
}

func (c *Cache) catchUp(ctx context.Context, r *resident, follower *feed.Follower, after int64) (through int64, err error) {
	if err := c.feed.Await(ctx, c.Latest().Revision()); err != nil {
		return 0, err
	}
	changes, err := follower.Changes(ctx, after)
	if err != nil {
		return 0, err
	}
	for _, event := range changes.Events {
		r.apply(event.Object)
	}
	return changes.Through, c.makeRoom(r)
}

// install makes a collection resident if it has every change that the cache has applied.
func (c *Cache) install(r *resident, through int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest.Load().revision != through {
		return false
	}
	r.touch()
	c.residents[r.name] = r
	delete(c.attempts, r.name)
	c.images.ReplaceOrInsert(r.image())
	c.publish(through)
	return true
}

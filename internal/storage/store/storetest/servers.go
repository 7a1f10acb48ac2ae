package storetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/commit"
	"github.com/coracle/coracle/internal/storage/feed"
	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/storage/view"
)

// The sizes of a server's cache: one that holds everything, and one with which every read misses.
const (
	largeCache = 64 << 20
	tinyCache  = 1
)

// server is the storage of one server on the fixture's store.
type server struct {
	*view.Cache
	*commit.Committer
	feed *feed.Feed
}

// server returns one that follows the store only when it is read or written.
func (f *fixture) server(cacheBytes int64) server {
	logger := slog.New(slog.DiscardHandler)
	changes, err := feed.New(f.Context(), feed.Config{Log: f.Store, Logger: logger, Window: time.Hour, Bytes: cacheBytes})
	f.check(err)
	s := server{feed: changes, Committer: commit.New(f.Store, changes, logger)}
	s.Cache = view.New(view.Config{Index: f.Store, Feed: changes, Logger: logger, Bytes: cacheBytes, Pinned: func(store.Collection) bool { return false }})
	f.Cleanup(func() { f.check(s.Close()) })
	f.background(s.Run)
	return s
}

func (f *fixture) background(work func(context.Context)) {
	var running sync.WaitGroup
	running.Go(func() { work(f.Context()) })
	f.Cleanup(running.Wait)
}

func (f *fixture) runningServer(cacheBytes int64) server {
	s := f.server(cacheBytes)
	f.background(s.feed.Run)
	return s
}

func (f *fixture) contents(v view.View, from string) (values []string, err error) {
	for obj, err := range v.Range(f.Context(), view.Query{Collection: widgets(), From: from, Expect: 2}) {
		if err != nil {
			return nil, err
		}
		values = append(values, string(obj.Value))
	}
	return values, nil
}

// withCache runs a test with a cache of one size.
func withCache(cacheBytes int64, test func(*fixture, int64)) func(*fixture) {
	return func(f *fixture) { test(f, cacheBytes) }
}

// model holds views of the present, views that have been kept, and views of the past to a record of every state.
func model(f *fixture, cacheBytes int64) {
	seed := rand.Uint64()
	f.Logf("seed %d", seed)
	random, server := rand.New(rand.NewPCG(seed, 0)), f.runningServer(cacheBytes)
	current, states := map[string]store.Record{}, map[int64]map[string]store.Record{store.FirstRevision: nil}
	kept := server.Latest()
	anyName := func() string { return string(rune('a' + random.IntN(6))) }
	for range 300 {
		name := anyName()
		change := create(name)
		if old, exists := current[name]; exists && random.IntN(3) == 0 {
			change = remove(name, old.Revision)
		} else if exists {
			change = update(name, old.Revision)
		}
		written, err := server.Commit(f.Context(), store.Batch{change})
		f.check(err)
		current[name] = written[0]
		if change.Op == store.Deleted {
			delete(current, name)
		}
		states[written[0].Revision] = maps.Clone(current)
		switch random.IntN(20) {
		case 0:
			f.check(f.Compact(f.Context(), store.Retention{WatchBytes: 1 + random.Int64N(200)}))
		case 1:
			server.Drop(widgets())
		case 2:
			kept = server.Latest()
		}
		past, err := server.At(max(store.FirstRevision, written[0].Revision-random.Int64N(40)))
		f.check(err)
		for _, v := range []view.View{server.Latest(), kept, past} {
			f.checkView(v, states[v.Revision()], anyName())
		}
	}
}

// checkView reads one name, and all from that name on.
func (f *fixture) checkView(v view.View, state map[string]store.Record, name string) {
	f.Helper()
	var want []string
	for _, other := range slices.Sorted(maps.Keys(state)) {
		if other >= name {
			want = append(want, string(state[other].Value))
		}
	}
	from := store.Path("ns", name)
	values, rangeErr := f.contents(v, from)
	count, countErr := v.Count(f.Context(), view.Query{Collection: widgets(), From: from})
	obj, getErr := v.Get(f.Context(), key(name))
	err := errors.Join(rangeErr, countErr, getErr)
	if errors.Is(err, store.ErrCompacted) && v.Revision() < f.position().Compacted {
		return
	}
	f.check(err)
	var revision int64
	if obj != nil {
		revision = obj.Revision
	}
	f.equal(fmt.Sprint("from ", name, " at ", v.Revision()), []any{values, count, revision}, []any{want, int64(len(want)), state[name].Revision})
}

// twoServers has writers on both servers race to update one object.
func twoServers(f *fixture, cacheBytes int64) {
	const writers, updatesEach = 6, 50
	servers := []server{f.runningServer(cacheBytes), f.runningServer(cacheBytes)}
	first := f.put(create("a")).Revision
	last := first + writers*updatesEach
	var running sync.WaitGroup
	for i := range writers {
		running.Go(func() {
			for range updatesEach {
				if err := advance(f.Context(), servers[i%2], servers[1-i%2]); err != nil {
					f.Error(err)
					return
				}
			}
		})
	}
	defer running.Wait()
	// A watcher on each sees every change once and in order, with the value before it.
	for _, server := range servers {
		follower := server.feed.Follow(key(""))
		defer follower.Close()
		for seen := first; seen < last && !f.Failed(); {
			changes, err := follower.Changes(f.Context(), seen)
			f.check(err)
			for _, event := range changes.Events {
				previous, err := server.feed.Previous(f.Context(), event)
				f.check(err)
				f.equal("event", []int64{previous.Revision, event.Object.Revision}, []int64{seen, seen + 1})
				seen = event.Object.Revision
			}
			f.equal("end of the events", changes.Through, seen)
			if seen < last {
				<-follower.More()
			}
		}
	}
}

// advance updates the object through one server, and checks that the other serves the update at once.
func advance(ctx context.Context, writer, reader server) error {
	read := func(s server) (*storage.Object, error) {
		v, err := s.Current(ctx)
		if err != nil {
			return nil, err
		}
		return v.Get(ctx, key("a"))
	}
	for {
		old, err := read(writer)
		if err != nil {
			return err
		}
		written, err := writer.Commit(ctx, store.Batch{update("a", old.Revision)})
		if errors.Is(err, store.ErrConflict) {
			continue
		}
		if err != nil {
			return err
		}
		seen, err := read(reader)
		if err == nil && seen.Revision < written[0].Revision {
			err = fmt.Errorf("revision %d was acknowledged, and then the other server served %d", written[0].Revision, seen.Revision)
		}
		return err
	}
}

// resets counts how often a feed has told it of missed changes.
type resets struct{ count int }

func (*resets) Apply([]*feed.Event) {}
func (r *resets) Reset(int64)       { r.count++ }

// serverLeftBehind has a server miss more than the store keeps.
func serverLeftBehind(f *fixture) {
	server, missed := f.server(largeCache), &resets{}
	server.feed.Observe(missed)
	_, err := f.contents(server.Latest(), "")
	f.check(err)
	f.try(store.Batch{create("a"), update("a", 2)})
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: later()}))
	current, err := server.Current(f.Context())
	f.check(err)
	values, err := f.contents(current, "")
	f.equal("objects, and resets", []any{values, err, missed.count}, []any{[]string{"a@3."}, nil, 1})
	_, err = server.feed.Follow(key("")).Changes(f.Context(), store.FirstRevision)
	f.equal("a watch from before", err, store.ErrCompacted)
}

// narrowFollower holds a follower of one name to that name's changes, however many others pass meanwhile.
func narrowFollower(f *fixture) {
	server := f.runningServer(largeCache)
	follower := server.feed.Follow(key("mine"))
	defer follower.Close()
	changes, err := follower.Changes(f.Context(), store.FirstRevision)
	f.check(err)
	var others store.Batch
	for i := range 3000 { // more than the feed remembers
		others = append(others, create(fmt.Sprint("other", i)))
	}
	_, err = server.Commit(f.Context(), others)
	f.check(err)
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: later()}))
	f.equal("woken for others", len(follower.More()), 0)

	written, err := server.Commit(f.Context(), store.Batch{create("mine")})
	f.check(err)
	<-follower.More()
	changes, err = follower.Changes(f.Context(), changes.Through)
	f.check(err)
	f.equal("what it reads", []any{len(changes.Events), changes.Through}, []any{1, written[0].Revision})
}

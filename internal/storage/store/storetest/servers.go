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

	"github.com/coracle/coracle/internal/storage/cache"
	"github.com/coracle/coracle/internal/storage/store"
)

// server returns a cache on the fixture's store, and the function that starts it.
func (f *fixture) server(observe func(*store.Record)) (*cache.Cache, func()) {
	server, err := cache.New(f.Context(), f.Store, slog.New(slog.DiscardHandler))
	f.check(err)
	return server, func() {
		var running sync.WaitGroup
		running.Go(func() { server.Run(f.Context(), observe) })
		f.Cleanup(running.Wait)
	}
}

func (f *fixture) runningServer() *cache.Cache {
	server, start := f.server(func(*store.Record) {})
	start()
	return server
}

func contents(snapshot cache.Snapshot) []string {
	var values []string
	for obj := range snapshot.Objects("", "") {
		values = append(values, string(obj.Value))
	}
	return values
}

// model checks every snapshot in the window against a map, through random writes, compactions and reloads.
func model(f *fixture) {
	seed := rand.Uint64()
	f.Logf("seed %d", seed)
	random, server := rand.New(rand.NewPCG(seed, 0)), f.runningServer()
	current, states := map[string]store.Record{}, map[int64][]string{store.FirstRevision: nil}
	for range 400 {
		name := string(rune('a' + random.IntN(6)))
		change := create(name)
		if old, exists := current[name]; exists && random.IntN(3) == 0 {
			change = remove(name, old.Revision)
		} else if exists {
			change = update(name, old.Revision)
		}
		written, err := server.Commit(f.Context(), store.Batch{change})
		f.check(err)
		if current[name] = written[0]; change.Op == store.Deleted {
			delete(current, name)
		}
		revision := written[0].Revision
		for _, name := range slices.Sorted(maps.Keys(current)) {
			states[revision] = append(states[revision], string(current[name].Value))
		}
		switch random.IntN(20) {
		case 0:
			f.check(server.Compact(f.Context(), store.Retention{WatchBytes: 1 + random.Int64N(200)}))
		case 1:
			server.Drop(widgets())
		}
		wanted := max(store.FirstRevision, revision-random.Int64N(40))
		snapshot, err := server.SnapshotAt(f.Context(), widgets(), wanted)
		if wanted < f.position().Compacted && errors.Is(err, store.ErrCompacted) {
			continue
		}
		f.check(err)
		f.equal(fmt.Sprint("the snapshot at ", wanted), contents(snapshot), states[wanted])
	}
}

// twoServers has writers on both servers race to update one object.
func twoServers(f *fixture) {
	const writers, updatesEach = 6, 50
	servers := []*cache.Cache{f.runningServer(), f.runningServer()}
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
		follower := server.Follow(key(""))
		defer follower.Close()
		for seen := first; seen < last && !f.Failed(); {
			changes, err := follower.Changes(f.Context(), seen)
			f.check(err)
			for _, event := range changes.Events {
				f.equal("event", []int64{event.Previous.Revision, event.Object.Revision}, []int64{seen, seen + 1})
				seen = event.Object.Revision
			}
			if f.equal("end of the events", changes.Through, seen); seen < last {
				<-follower.More()
			}
		}
	}
}

// advance updates the object through one server, and checks that the other serves the update at once.
func advance(ctx context.Context, writer, reader *cache.Cache) error {
	read := func(server *cache.Cache) (*cache.Object, error) {
		if err := server.Sync(ctx); err != nil {
			return nil, err
		}
		return server.Get(ctx, key("a"))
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

// serverLeftBehind has a server miss more than the watch window holds.
func serverLeftBehind(f *fixture) {
	missed := make(chan struct{})
	server, start := f.server(func(record *store.Record) {
		if record == nil {
			close(missed)
		}
	})
	_, err := server.Snapshot(f.Context(), widgets())
	f.check(err)
	f.try(store.Batch{create("a"), update("a", 2)})
	f.check(f.Compact(f.Context(), store.Retention{WatchSince: later()}))
	start()
	<-missed
	snapshot, err := server.Snapshot(f.Context(), widgets())
	f.check(err)
	f.equal("objects", contents(snapshot), []string{"a@3."})
	_, err = server.Follow(key("")).Changes(f.Context(), store.FirstRevision)
	f.equal("a watch from before", err, store.ErrCompacted)
}

// narrowFollower holds a follower of one name to that name's changes, however many others pass meanwhile.
func narrowFollower(f *fixture) {
	server := f.runningServer()
	follower := server.Follow(key("mine"))
	defer follower.Close()
	changes, err := follower.Changes(f.Context(), store.FirstRevision)
	f.check(err)
	var others store.Batch
	for i := range 3000 { // more than the cache remembers
		others = append(others, create(fmt.Sprint("other", i)))
	}
	_, err = server.Commit(f.Context(), others)
	f.check(err)
	f.check(server.Compact(f.Context(), store.Retention{WatchSince: later()}))
	f.equal("woken for others", len(follower.More()), 0)
	written, err := server.Commit(f.Context(), store.Batch{create("mine")})
	f.check(err)
	<-follower.More()
	changes, err = follower.Changes(f.Context(), changes.Through)
	f.check(err)
	f.equal("what it reads", []any{len(changes.Events), changes.Through}, []any{1, written[0].Revision})
}

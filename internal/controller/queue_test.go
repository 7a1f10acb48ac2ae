package controller

import (
	"context"
	"testing"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// numberQueue has work for the keys from 1 to a count, each of which is its own revision.
func numberQueue(w *world, count int64, reconcile func(key int64) (result, error)) *queue[int64] {
	var q *queue[int64]
	q = newQueue(w.manager.runner, reconciler[int64]{
		purpose: "count", workers: 1,
		reconcile: func(_ context.Context, key int64) (result, error) {
			if held := keysIn(q); held > 2*queueCapacity+1 {
				w.t.Errorf("the queue holds %d keys", held)
			}
			return reconcile(key)
		},
		scan: func(ctx context.Context, after int64) error {
			for key := after + 1; key <= count; key++ {
				if err := q.put(ctx, key, key); err != nil {
					return err
				}
			}
			return nil
		},
	})
	return q
}

func TestAFullQueueFindsWhatItDropped(t *testing.T) {
	const count = 4 * queueCapacity
	w := idleWorld(t)
	runs, added := map[int64]int{}, make(chan struct{})
	q := numberQueue(w, count, func(key int64) (result, error) {
		<-added
		runs[key]++
		return result{}, nil
	})
	for key := int64(1); key <= count; key++ {
		q.add(key, key)
	}
	close(added)
	w.manager.runner.wait()
	want(t, "keys that ran", len(runs), count)
	want(t, "runs of a key from before the first that was dropped", runs[1], 1)
}

func TestKeysThatKeepFailingStarveNoOthersAndAreAllRetried(t *testing.T) {
	const count = 3 * queueCapacity
	w := idleWorld(t)
	failure := store.ErrConflict
	tried, done := map[int64]bool{}, map[int64]bool{}
	q := numberQueue(w, count, func(key int64) (result, error) {
		tried[key] = true
		if failure == nil {
			done[key] = true
		}
		return result{}, failure
	})
	q.resync()
	w.manager.runner.wait()
	want(t, "keys tried", len(tried), count)
	want(t, "keys asleep", keysIn(q), queueCapacity)

	failure = nil
	w.clock.step(shortestPoll)
	w.manager.runner.wait()
	want(t, "keys done", len(done), count)
}

func TestRetriesBackOffAlsoAfterAPanic(t *testing.T) {
	w := idleWorld(t)
	runs := 0
	numberQueue(w, 1, func(int64) (result, error) {
		runs++
		panic("in reconcile")
	}).add(1, 1)
	var seen []int
	for range 8 {
		w.manager.runner.wait()
		seen = append(seen, runs)
		w.clock.step(firstRetry)
	}
	w.manager.runner.wait()
	want(t, "runs", seen, []int{1, 2, 2, 3, 3, 3, 3, 4})
}

func TestAChangeJustBeforeAWaitIsNotMissed(t *testing.T) {
	w := idleWorld(t)
	w.create(configMap, "awaited", "", "")
	outdated := w.get(configMap, "awaited")
	w.patch(configMap, "awaited", `"labels":{"a":"b"}`)
	read := []*storage.Object{outdated, w.get(configMap, "awaited")}
	runs := 0
	numberQueue(w, 1, func(int64) (result, error) {
		runs++
		return result{changeOf: read[runs-1 : runs]}, nil
	}).add(1, 1)
	w.manager.runner.wait()
	want(t, "runs", runs, 2)
}

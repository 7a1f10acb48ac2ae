package verbs

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/coracle/coracle/internal/storage/store"
)

// keyLocks queues the writers that have lost a race for one object, so that
// they do not go on spoiling each other's work. The zero value is ready to use.
type keyLocks struct {
	mu    sync.Mutex
	locks map[store.Key]*keyLock
}

type keyLock struct {
	turn  chan struct{}
	users int
	// turns counts the holders since the lock was last without users.
	turns int
}

// countTurn returns how many holders a key has had in a row, with no gap between them. Each holder calls it once.
func (k *keyLocks) countTurn(key store.Key) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.locks[key].turns++
	return k.locks[key].turns
}

func (k *keyLocks) lock(ctx context.Context, key store.Key) (unlock func(), err error) {
	k.mu.Lock()
	lock := k.locks[key]
	if lock == nil {
		if k.locks == nil {
			k.locks = map[store.Key]*keyLock{}
		}
		lock = &keyLock{turn: make(chan struct{}, 1)}
		k.locks[key] = lock
	}
	lock.users++
	k.mu.Unlock()
	leave := func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		lock.users--
		if lock.users == 0 {
			delete(k.locks, key)
		}
	}
	select {
	case lock.turn <- struct{}{}:
		return func() { <-lock.turn; leave() }, nil
	case <-ctx.Done():
		leave()
		return nil, ctx.Err()
	}
}

// lockAll takes the locks of several keys, which it sorts: one order for all callers rules out a deadlock.
func (k *keyLocks) lockAll(ctx context.Context, keys []store.Key) (unlock func(), err error) {
	var held []func()
	unlock = func() {
		for _, release := range held {
			release()
		}
	}
	slices.SortFunc(keys, compareKeys)
	for _, key := range slices.Compact(keys) {
		release, err := k.lock(ctx, key)
		if err != nil {
			unlock()
			return nil, err
		}
		held = append(held, release)
	}
	return unlock, nil
}

func compareKeys(a, b store.Key) int {
	return cmp.Or(
		cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Definition, b.Definition),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name),
	)
}

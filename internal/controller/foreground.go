package controller

import (
	"sync"

	"github.com/coracle/coracle/internal/storage/store"
)

// identity names one object, and no successor of the same name.
type identity struct {
	key store.Key
	uid string
}

// foregroundWaits is the wait-for graph of the owners that are being deleted in the foreground. Each waits for one
// blocking dependent at a time and keeps its place in a sample of them, so the removal of one costs no pass over all.
//
// Objects that own each other would wait for ever. With one edge out of each owner, such a deadlock is a chain that
// leads back to its start, and the owner that would close it sees that. All on the chain then pass over their blockers.
type foregroundWaits struct {
	mu     sync.Mutex
	owners map[store.Key]*foregroundWait
}

type foregroundWait struct {
	owner identity
	// blocker is the zero identity while the owner waits for nothing.
	blocker identity
	// remaining are the sampled dependents that the owner has not yet seen go, the blocker first.
	remaining []store.Key
	// excused are the dependents that wait for the owner in their turn.
	excused map[identity]bool
}

func (f *foregroundWaits) entry(owner identity) *foregroundWait {
	if f.owners == nil {
		f.owners = map[store.Key]*foregroundWait{}
	}
	if known := f.owners[owner.key]; known == nil || known.owner != owner {
		f.owners[owner.key] = &foregroundWait{owner: owner, excused: map[identity]bool{}}
	}
	return f.owners[owner.key]
}

// find returns nil unless the object is being deleted in the foreground.
func (f *foregroundWaits) find(object identity) *foregroundWait {
	if known := f.owners[object.key]; known != nil && known.owner == object {
		return known
	}
	return nil
}

// resume ends an owner's wait, and returns the dependents that it had left.
func (f *foregroundWaits) resume(owner identity) []store.Key {
	f.mu.Lock()
	defer f.mu.Unlock()
	wait := f.entry(owner)
	remaining := wait.remaining
	wait.blocker, wait.remaining = identity{}, nil
	return remaining
}

// wait makes an owner wait for a blocker, and reports whether it does. If that would be
// a deadlock, it does not, and released are the other owners on the cycle, which can go on too.
func (f *foregroundWaits) wait(owner, blocker identity, remaining []store.Key) (waits bool, released []store.Key) {
	f.mu.Lock()
	defer f.mu.Unlock()
	own := f.entry(owner)
	if own.excused[blocker] {
		return false, nil
	}
	end := f.find(blocker)
	for end != nil && end != own {
		end = f.find(end.blocker)
	}
	if end == nil {
		own.blocker, own.remaining = blocker, remaining
		return true, nil
	}
	own.excused[blocker] = true
	for member := f.find(blocker); member != own; {
		next := member.blocker
		member.excused[next], member.blocker = true, identity{}
		released = append(released, member.owner.key)
		member = f.find(next)
	}
	return false, released
}

// remember gives an owner the dependents that its next resume returns.
func (f *foregroundWaits) remember(owner identity, dependents []store.Key) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.entry(owner).remaining = dependents
}

// excuses reports whether an owner passes over a dependent, as the two are on a cycle.
func (f *foregroundWaits) excuses(owner, dependent identity) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.entry(owner).excused[dependent]
}

// forget is for an owner that waits no more, or has gone.
func (f *foregroundWaits) forget(key store.Key) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.owners, key)
}

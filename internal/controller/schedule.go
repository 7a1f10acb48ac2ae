package controller

import (
	"sync"

	"github.com/coracle/coracle/internal/storage/store"
)

// checkSchedule knows which objects are due for a check of their owners, and lets owners be checked before their
// dependents. In any other order, an object with n owners that all go in one cascade could be rewritten n times,
// to drop one reference each time, before it is deleted.
//
// A postponed check waits for one other at a time, and never for one that waits for it, so every wait ends.
type checkSchedule struct {
	mu  sync.Mutex
	due map[store.Key]*dueCheck
	// held is the sum of the checks' costs.
	held int
}

// maxHeldKeys bounds the memory of postponed checks. Beyond it, checks run in any order, which only costs writes.
const maxHeldKeys = 1 << 18

type dueCheck struct {
	store.Match
	// cost is about how many keys of memory the check has taken since it was postponed.
	cost int
	// waitsFor is set while the check is postponed. The owners are those to wait for after that one.
	waitsFor  *dueCheck
	owners    []store.Key
	followers []*dueCheck
}

func (s *checkSchedule) entry(key store.Key) *dueCheck {
	if s.due == nil {
		s.due = map[store.Key]*dueCheck{}
	}
	if s.due[key] == nil {
		s.due[key] = &dueCheck{Match: store.Match{Key: key}}
	}
	return s.due[key]
}

// expect marks objects as due, and returns those that the caller has to check. The others are postponed already.
func (s *checkSchedule) expect(keys ...store.Key) (ready []store.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		if s.entry(key).waitsFor == nil {
			ready = append(ready, key)
		}
	}
	return ready
}

// postpone puts off an object's check until those of its owners that are due have finished. It reports
// whether there is any to wait for. If there is, finish will return the object when its turn has come.
func (s *checkSchedule) postpone(object store.Match, owners []store.Key) bool {
	const keysPerCheck = 8
	s.mu.Lock()
	defer s.mu.Unlock()
	check := s.entry(object.Key)
	if check.waitsFor != nil {
		return true
	}
	if s.held >= maxHeldKeys {
		return false
	}
	s.held -= check.cost
	check.Match, check.owners, check.cost = object, owners, keysPerCheck+len(owners)
	s.held += check.cost
	return s.advance(check)
}

// advance makes a check wait for the next of its owners that is due, and reports whether there is one.
func (s *checkSchedule) advance(check *dueCheck) bool {
	check.waitsFor = nil
	for len(check.owners) > 0 {
		next := s.due[check.owners[0]]
		check.owners = check.owners[1:]
		if next != nil && !next.leadsTo(check) {
			check.waitsFor = next
			next.followers = append(next.followers, check)
			return true
		}
	}
	return false
}

func (d *dueCheck) leadsTo(other *dueCheck) bool {
	for d != nil && d != other {
		d = d.waitsFor
	}
	return d != nil
}

// finish ends an attempt at a check, and returns the objects whose turn has now come. An attempt that failed
// counts too, so that an owner which a webhook keeps holds up no dependent. A postponed check stays due.
func (s *checkSchedule) finish(key store.Key) (ready []store.Match) {
	s.mu.Lock()
	defer s.mu.Unlock()
	check := s.due[key]
	if check == nil || check.waitsFor != nil {
		return nil
	}
	delete(s.due, key)
	s.held -= check.cost
	for _, follower := range check.followers {
		if !s.advance(follower) {
			ready = append(ready, follower.Match)
		}
	}
	return ready
}

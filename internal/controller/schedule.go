package controller

import (
	"maps"
	"slices"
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
}

type dueCheck struct {
	key store.Key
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
		s.due[key] = &dueCheck{key: key}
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
func (s *checkSchedule) postpone(key store.Key, owners []store.Key) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	check := s.entry(key)
	if check.waitsFor != nil {
		return true
	}
	check.owners = owners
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
func (s *checkSchedule) finish(key store.Key) (ready []store.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	check := s.due[key]
	if check == nil || check.waitsFor != nil {
		return nil
	}
	delete(s.due, key)
	for _, follower := range check.followers {
		if !s.advance(follower) {
			ready = append(ready, follower.key)
		}
	}
	return ready
}

// keys returns the objects that are due, postponed or not.
func (s *checkSchedule) keys() []store.Key {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.due))
}

func (s *checkSchedule) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.due = nil
}

package feed

import (
	"iter"

	"github.com/coracle/coracle/internal/storage"
	"github.com/coracle/coracle/internal/storage/store"
)

// Interest narrows a follower to the changes before or after which an object has one value of a property, such as a label.
// The zero Interest takes all changes.
type Interest struct {
	// Property is the same for two interests only if their Read is.
	Property storage.EncodingKey
	Value    string
	// Read returns the property of an object, or false if it cannot tell cheaply. It runs while commits wait.
	Read func(obj *storage.Object) (value string, known bool)
}

type followerSet map[*Follower]struct{}

// audience is the followers of one scope, by the property of their interest.
type audience map[storage.EncodingKey]*section

// section is the followers that look at one property, by the value that they wait for.
type section struct {
	read    func(*storage.Object) (string, bool)
	byValue map[string]followerSet
}

func (a audience) add(follower *Follower) {
	interest := follower.interest
	s := a[interest.Property]
	if s == nil {
		s = &section{read: interest.Read, byValue: map[string]followerSet{}}
		a[interest.Property] = s
	}
	if s.byValue[interest.Value] == nil {
		s.byValue[interest.Value] = followerSet{}
	}
	s.byValue[interest.Value][follower] = struct{}{}
}

func (a audience) remove(follower *Follower) {
	interest := follower.interest
	s := a[interest.Property]
	if s == nil {
		return
	}
	delete(s.byValue[interest.Value], follower)
	if len(s.byValue[interest.Value]) == 0 {
		delete(s.byValue, interest.Value)
	}
	if len(s.byValue) == 0 {
		delete(a, interest.Property)
	}
}

// peers counts the others that have a follower's interest.
func (a audience) peers(follower *Follower) int {
	s := a[follower.interest.Property]
	if s == nil {
		return 0
	}
	return len(s.byValue[follower.interest.Value]) - 1
}

func (a audience) all() iter.Seq[*Follower] {
	return func(yield func(*Follower) bool) {
		for _, s := range a {
			for _, followers := range s.byValue {
				for follower := range followers {
					if !yield(follower) {
						return
					}
				}
			}
		}
	}
}

// alert wakes the followers that a change concerns.
func (f *Feed) alert(event *Event) {
	if len(f.audiences) == 0 {
		return
	}
	obj := event.Object
	for _, namespace := range []string{"", obj.Namespace} {
		for _, name := range []string{"", obj.Name} {
			for _, s := range f.audiences[store.Key{Collection: obj.Collection, Namespace: namespace, Name: name}] {
				s.alert(event)
			}
		}
	}
}

func (s *section) alert(event *Event) {
	revision := event.Object.Revision
	if before, after, known := s.values(event); known {
		s.byValue[after].alert(revision)
		if before != after {
			s.byValue[before].alert(revision)
		}
		return
	}
	for _, followers := range s.byValue {
		followers.alert(revision)
	}
}

// values returns the property before and after a change. Both are the same for a create.
func (s *section) values(event *Event) (before, after string, known bool) {
	previous, known := event.KnownPrevious()
	if s.read == nil || !known || event.Object.Lost() || (previous != nil && previous.Lost()) {
		return "", "", false
	}
	after, known = s.read(event.Object)
	if !known || previous == nil {
		return after, after, known
	}
	before, known = s.read(previous)
	return before, after, known
}

func (followers followerSet) alert(revision int64) {
	for follower := range followers {
		if follower.next == 0 {
			follower.next = revision
			follower.wake()
		}
	}
}

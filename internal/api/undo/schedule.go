package undo

import "github.com/coracle/coracle/internal/api/auth/rbac"

// schedule puts items in waves, so that each is written after its parents. It is a topological
// sort that counts each item's unwritten parents, and takes time linear in the items and their references.
type schedule struct {
	items []*item
	// due has the handles of the items that are not written yet.
	due map[string]bool
	// dependents has the indexes of the items that wait for a handle.
	dependents map[string][]int32
	// blockers has the number of due parents of each item, and started whether it has been in a wave.
	blockers []int32
	started  []bool
	// ready has the indexes of the items that have no blockers left, and are not started.
	ready []int32
	// keptBack has those of them that takeReady has not given out yet, by their rank.
	keptBack [ranks][]int32
	// oldest is an index before which all items are started.
	oldest int
}

func newSchedule(items []*item) *schedule {
	s := &schedule{
		items: items, due: make(map[string]bool, len(items)), dependents: map[string][]int32{},
		blockers: make([]int32, len(items)), started: make([]bool, len(items)),
	}
	for _, each := range items {
		for _, handle := range each.handles() {
			s.due[handle] = true
		}
	}
	for index, each := range items {
		for _, parent := range each.parents() {
			if s.due[parent] {
				s.dependents[parent] = append(s.dependents[parent], int32(index))
				s.blockers[index]++
			}
		}
		if s.blockers[index] == 0 {
			s.ready = append(s.ready, int32(index))
		}
	}
	return s
}

// next returns the next wave, which is empty at the end. The root goes first and alone, and so does one item of a
// cycle. early is set if that one item goes before a parent of its own.
func (s *schedule) next(root *item) (wave []*item, early bool) {
	for s.oldest < len(s.items) && s.started[s.oldest] {
		s.oldest++
	}
	if s.oldest == len(s.items) {
		return nil, false
	}
	if s.items[s.oldest] != root {
		wave = s.takeReady()
	}
	if len(wave) > 0 {
		return wave, false
	}
	s.started[s.oldest] = true
	return []*item{s.items[s.oldest]}, s.blockers[s.oldest] > 0
}

// The ranks of items, in the order in which those that are ready are written.
const (
	rankOthers = iota
	// A claim goes before a StatefulSet, whose controller would make an empty one in its place.
	// A role goes before its binding and an account before its Pod, which admission could refuse without them.
	rankConsumers
	// Quotas and LimitRanges could refuse or change the objects that were there before them.
	rankLimits
	ranks
)

func rankOf(i *item) int {
	switch i.Resource {
	case "statefulsets.apps", "pods", rbac.RoleBindings, rbac.ClusterRoleBindings:
		return rankConsumers
	case "resourcequotas", "limitranges":
		return rankLimits
	default:
		return rankOthers
	}
}

// takeReady returns the ready items of the lowest rank.
func (s *schedule) takeReady() (wave []*item) {
	for _, index := range s.ready {
		rank := rankOf(s.items[index])
		s.keptBack[rank] = append(s.keptBack[rank], index)
	}
	s.ready = nil
	for rank := 0; rank < ranks && len(wave) == 0; rank++ {
		wave, s.keptBack[rank] = s.start(s.keptBack[rank]), nil
	}
	return wave
}

func (s *schedule) start(indexes []int32) (wave []*item) {
	for _, index := range indexes {
		if !s.started[index] {
			s.started[index] = true
			wave = append(wave, s.items[index])
		}
	}
	return wave
}

// finish releases the items that wait for those of a wave.
func (s *schedule) finish(wave []*item) {
	for _, each := range wave {
		for _, handle := range each.handles() {
			for _, index := range s.dependents[handle] {
				s.blockers[index]--
				if s.blockers[index] == 0 {
					s.ready = append(s.ready, index)
				}
			}
			delete(s.dependents, handle)
			delete(s.due, handle)
		}
	}
}

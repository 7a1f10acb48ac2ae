package ownership

import (
	"slices"
	"strings"
)

// set is a set of paths, as the sorted first steps of those. Sets share parts, and are never changed.
type set = []field

// field is a step of a set's paths. It is a member, or has children, or both.
type field = tree[membership]

type membership struct{ member bool }

// setOf returns the set of some dotted paths.
func setOf(paths ...string) set {
	var w workspace
	var all set
	for _, path := range paths {
		var one set
		for _, name := range slices.Backward(strings.Split(path, ".")) {
			one = set{{element: memberPrefix + name, children: one, self: membership{member: one == nil}}}
		}
		all = w.union(all, one)
	}
	return all
}

// pushField adds a field to the row in hand, unless it would stand for no path.
func pushField(to *arena[membership], element string, member bool, children set) {
	if member || len(children) > 0 {
		to.push(field{element: element, children: children, self: membership{member: member}})
	}
}

// region is some of the three parts of two overlapping sets.
type region uint8

const (
	onlyLeft region = 1 << iota
	onlyRight
	both
)

func (r region) holds(inLeft, inRight bool) bool {
	switch {
	case inLeft && inRight:
		return r&both != 0
	case inLeft:
		return r&onlyLeft != 0
	}
	return inRight && r&onlyRight != 0
}

func (w *workspace) union(a, b set) set        { return w.combine(a, b, onlyLeft|both|onlyRight) }
func (w *workspace) intersection(a, b set) set { return w.combine(a, b, both) }
func (w *workspace) without(a, b set) set      { return w.combine(a, b, onlyLeft) }

func (w *workspace) combine(left, right set, keep region) set {
	switch {
	case len(right) == 0 && keep&onlyLeft != 0:
		return left
	case len(left) == 0 && keep&onlyRight != 0:
		return right
	case len(left) == 0 || len(right) == 0:
		return nil
	}
	mark := w.fields.mark()
	for a, b := range pairs(left, right) {
		switch {
		case a != nil && b != nil:
			pushField(&w.fields, a.element, keep.holds(a.self.member, b.self.member), w.combine(a.children, b.children, keep))
		case a != nil && keep&onlyLeft != 0:
			w.fields.push(*a)
		case b != nil && keep&onlyRight != 0:
			w.fields.push(*b)
		}
	}
	return w.fields.collect(mark)
}

// outside returns a set without the members of another, and without all that is below those.
func (w *workspace) outside(all, cut set) set {
	if len(cut) == 0 {
		return all
	}
	mark := w.fields.mark()
	for a, b := range pairs(all, cut) {
		switch {
		case b == nil:
			w.fields.push(*a)
		case a != nil && !b.self.member:
			pushField(&w.fields, a.element, a.self.member, w.outside(a.children, b.children))
		}
	}
	return w.fields.collect(mark)
}

func equalSets(a, b set) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if a[i].element != b[i].element || a[i].self != b[i].self || !equalSets(a[i].children, b[i].children) {
			return false
		}
	}
	return true
}

// fits reports whether a set, which is not empty, can be one of a shape. It cannot if it reaches into what has since
// become atomic, and the field manager would then repair it.
func fits(fields set, s *shape) bool {
	if s.primary != text && !s.splits(s.primary) {
		return false
	}
	for i := range fields {
		if (fields[i].element[0] == 'f') != (s.primary == object) {
			return false
		}
		below, _ := s.below(fields[i].element)
		if below != nil && (!below.allows(null) || (len(fields[i].children) > 0 && !fits(fields[i].children, below))) {
			return false
		}
	}
	return true
}

package ownership

import (
	"iter"
	"reflect"
	"slices"
)

// maxDepth bounds the recursion. What is nested further is declined.
const maxDepth = 100

// tree is what values and sets of fields have in common.
type tree[T any] struct {
	// element is the step from the parent, as FieldsV1 spells it.
	element  string
	children []tree[T]
	self     T
}

// sortDistinct puts siblings in order, and reports whether their elements all differ.
func sortDistinct[T any](siblings []tree[T]) bool {
	if isAscending(siblings) {
		return true
	}
	slices.SortFunc(siblings, func(a, b tree[T]) int { return compareElements(a.element, b.element) })
	return isAscending(siblings)
}

func isAscending[T any](siblings []tree[T]) bool {
	for i := 1; i < len(siblings); i++ {
		if compareElements(siblings[i-1].element, siblings[i].element) >= 0 {
			return false
		}
	}
	return true
}

// find returns one of some sorted siblings, or nil.
func find[T any](siblings []tree[T], element string) *tree[T] {
	for len(siblings) > 0 {
		middle := len(siblings) / 2
		switch order := compareElements(element, siblings[middle].element); {
		case order == 0:
			return &siblings[middle]
		case order < 0:
			siblings = siblings[:middle]
		default:
			siblings = siblings[middle+1:]
		}
	}
	return nil
}

// pairs goes through two rows of sorted siblings. It yields nil for the side that lacks an element.
func pairs[T any](left, right []tree[T]) iter.Seq2[*tree[T], *tree[T]] {
	return func(yield func(a, b *tree[T]) bool) {
		for i, j := 0, 0; i < len(left) || j < len(right); {
			order := 1
			if j == len(right) {
				order = -1
			} else if i < len(left) {
				order = compareElements(left[i].element, right[j].element)
			}
			var a, b *tree[T]
			if order <= 0 {
				a = &left[i]
				i++
			}
			if order >= 0 {
				b = &right[j]
				j++
			}
			if !yield(a, b) {
				return
			}
		}
	}
}

// arena is the memory of a write's trees. Siblings wait on a stack until all of them are known, and then move to a block.
type arena[T any] struct {
	stack, block []tree[T]
}

// mark begins a row of siblings.
func (a *arena[T]) mark() int { return len(a.stack) }

func (a *arena[T]) push(sibling tree[T]) { a.stack = append(a.stack, sibling) }

// collect returns what has been pushed since a mark.
func (a *arena[T]) collect(mark int) []tree[T] {
	siblings := a.clone(a.stack[mark:])
	a.stack = a.stack[:mark]
	return siblings
}

func (a *arena[T]) clone(siblings []tree[T]) []tree[T] {
	const leastBlock = 32
	if len(siblings) == 0 {
		return nil
	}
	if len(siblings) > cap(a.block)-len(a.block) {
		a.block = make([]tree[T], 0, max(leastBlock, 2*cap(a.block), len(siblings)))
	}
	start := len(a.block)
	a.block = append(a.block, siblings...)
	return slices.Clip(a.block[start:])
}

// reset forgets all trees, and returns how many there is room for.
func (a *arena[T]) reset() int {
	clear(a.block)
	clear(a.stack[:cap(a.stack)])
	a.block, a.stack = a.block[:0], a.stack[:0]
	return cap(a.block) + cap(a.stack)
}

// workspace is the memory that writes reuse.
type workspace struct {
	nodes arena[content]
	// removals is for the second of two sets that are built in one pass.
	fields, removals arena[membership]
	text             []byte
	// sources are the Go values of the lists that have been read, and inStruct is set while a struct is being read.
	sources  []reflect.Value
	inStruct bool
	// unread has the elements of the top-level fields of a struct that are only checked, and left out of its tree.
	unread []string
}

// reset reports whether the workspace is small enough to keep, which is under half a megabyte.
func (w *workspace) reset() bool {
	const maxTrees, maxText = 4096, 64 << 10
	clear(w.sources)
	w.sources = w.sources[:0]
	return w.nodes.reset()+w.fields.reset()+w.removals.reset() <= maxTrees && cap(w.text) <= maxText
}

package ownership

import (
	"math"
	"reflect"
)

// node is a JSON value that fits its shape. The members of an object are sorted, and the items of a list are as they
// came. Those of an atomic list have no elements. A node that has been built is never changed, so trees share parts.
type node = tree[content]

type content struct {
	shape *shape
	text  string
	// number is an integer, the bits of a float, or 1 for true.
	number int64
	// source is set for a list in a struct. It counts from 1 among the workspace's sources.
	source int32
	form   form
}

// setScalar leaves the form unset for any other value, and for a float that stands for several integers.
func (c *content) setScalar(value any) {
	const exactUpTo = 1 << 53
	switch value := value.(type) {
	case nil:
		c.form = null
	case string:
		c.form, c.text = text, value
	case int64:
		c.form, c.number = integer, value
	case bool:
		c.setBoolean(value)
	case float64:
		if math.Abs(value) < exactUpTo {
			c.form, c.number = float, int64(math.Float64bits(value))
		}
	}
}

func (c *content) setBoolean(value bool) {
	c.form = boolean
	if value {
		c.number = 1
	}
}

func (c *content) float() float64 {
	if c.form == integer {
		return float64(c.number)
	}
	return math.Float64frombits(uint64(c.number))
}

// readJSON fills in a node, which has its element and its shape, from decoded JSON.
func (w *workspace) readJSON(n *node, value any, depth int) bool {
	switch value := value.(type) {
	case map[string]any:
		mark := w.nodes.mark()
		if value == nil || !open(n, object, depth) {
			return false
		}
		for name, value := range value {
			child := memberNode(n.self.shape.member(name))
			if isManagedFields(n, child.element, depth) {
				continue
			}
			if !w.readJSON(&child, value, depth+1) {
				return false
			}
			w.nodes.push(child)
		}
		n.children = w.nodes.collect(mark)
		return sortDistinct(n.children)
	case []any:
		mark := w.nodes.mark()
		if value == nil || !open(n, list, depth) {
			return false
		}
		for _, value := range value {
			item := node{self: content{shape: n.self.shape.item}}
			if !w.readJSON(&item, value, depth+1) {
				return false
			}
			w.nodes.push(item)
		}
		if w.inStruct {
			w.keepSource(n, reflect.ValueOf(value))
		}
		return w.closeList(n, mark)
	}
	n.self.setScalar(value)
	return n.self.shape.allows(n.self.form)
}

func memberNode(of member) node { return node{element: of.element, self: content{shape: of.shape}} }

// open makes a node an object or a list, if it may be one.
func open(n *node, as form, depth int) bool {
	n.self.form = as
	return depth < maxDepth && n.self.shape.allows(as)
}

// isManagedFields reports whether a member of a node is the managedFields of the whole object.
func isManagedFields(parent *node, element string, depth int) bool {
	return depth == 1 && element == managedFieldsElement && parent.element == metadataElement
}

// closeList gives a list the items that have been pushed since a mark, and them their elements, which must differ.
func (w *workspace) closeList(n *node, mark int) (ok bool) {
	n.children = w.nodes.collect(mark)
	if !n.self.shape.splits(list) {
		return true
	}
	for i := range n.children {
		if n.children[i].element, ok = w.elementOf(&n.children[i], n.self.shape.keys); !ok {
			return false
		}
	}
	return isAscending(n.children) || sortDistinct(w.nodes.clone(n.children))
}

// parts returns the children that have owners of their own, sorted.
func (w *workspace) parts(n *node) []node {
	switch {
	case !n.self.shape.splits(n.self.form):
		return nil
	case n.self.form == object || isAscending(n.children):
		return n.children
	}
	sorted := w.nodes.clone(n.children)
	sortDistinct(sorted)
	return sorted
}

func (w *workspace) keepSource(n *node, source reflect.Value) {
	w.sources = append(w.sources, source)
	n.self.source = int32(len(w.sources))
}

// equal compares two values of one shape. An integer equals the float of the same value.
func (w *workspace) equal(a, b *node) bool {
	first, second := &a.self, &b.self
	if first.form == float || second.form == float {
		return (first.form|second.form)&^(integer|float) == 0 && first.float() == second.float()
	}
	if first.form != second.form || first.number != second.number || first.text != second.text || len(a.children) != len(b.children) {
		return false
	}
	for i := range a.children {
		if a.children[i].element != b.children[i].element || !w.equal(&a.children[i], &b.children[i]) {
			return false
		}
	}
	// Between two structs, the field manager compares lists as Go values, which can differ where their JSON does not.
	return first.source == second.source || first.source == 0 || second.source == 0 ||
		reflect.DeepEqual(w.sources[first.source-1].Interface(), w.sources[second.source-1].Interface())
}

// valueOf returns a node as decoded JSON.
func valueOf(n *node) any {
	switch n.self.form {
	case boolean:
		return n.self.number != 0
	case integer:
		return n.self.number
	case float:
		return n.self.float()
	case text:
		return n.self.text
	case list:
		items := make([]any, len(n.children))
		for i := range items {
			items[i] = valueOf(&n.children[i])
		}
		return items
	case object:
		return membersOf(n)
	default:
		return nil
	}
}

func membersOf(n *node) map[string]any {
	members := make(map[string]any, len(n.children))
	for i := range n.children {
		members[n.children[i].element[len(memberPrefix):]] = valueOf(&n.children[i])
	}
	return members
}

package plainjson

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
)

// LimitError is the error of a patch that goes over one of its limits.
type LimitError string

func (e LimitError) Error() string { return string(e) }

func tooCostly(format string, limit int64) error { return LimitError(fmt.Sprintf(format, limit)) }

// node is a JSON value that stays text until a patch looks inside it.
type node struct {
	text string
	// One of these is set once an object or an array has been opened, and text is then out of date.
	members map[string]*node
	items   []*node
}

func (n *node) isNull() bool   { return n == nil || n.text == "null" }
func (n *node) isObject() bool { return n != nil && n.text[0] == '{' }
func (n *node) isArray() bool  { return n != nil && n.text[0] == '[' }

// editor changes a tree of nodes, and counts the work.
type editor struct {
	// work is what is left of the budget: a unit for each byte that is parsed and each item that is moved.
	work, maxWork int64
	// ended returns an error once the context is done.
	ended func() error
}

// newEditor allows enough work to open the largest object a hundred levels deep.
func newEditor(ctx context.Context, maxObjectBytes int64) editor {
	const workPerByte = 128
	return editor{ended: ctx.Err, work: workPerByte * maxObjectBytes, maxWork: workPerByte * maxObjectBytes}
}

func (e *editor) spend(work int) error {
	e.work -= int64(work)
	if e.work < 0 {
		return tooCostly("the patch reaches too deep, or moves too many items; limit is %d steps", e.maxWork)
	}
	return e.ended()
}

// open parses one level of a well-formed object or array.
func (e *editor) open(n *node) error {
	if n.members != nil || n.items != nil {
		return nil
	}
	if err := e.spend(len(n.text)); err != nil {
		return err
	}
	if n.isArray() {
		n.items = []*node{}
	} else {
		n.members = map[string]*node{}
	}
	var err error
	gjson.Parse(n.text).ForEach(func(key, value gjson.Result) bool {
		if n.items != nil {
			n.items = append(n.items, &node{text: value.Raw})
			return true
		}
		name, ok := (&decoder{text: key.Raw}).string()
		if !ok {
			err = errors.New("a key is not a JSON string")
		}
		n.members[name] = &node{text: value.Raw}
		return ok
	})
	return err
}

// encode returns a value as json.Marshal writes it.
func (n *node) encode() ([]byte, error) {
	text, err := n.appendTo(nil, 0)
	if err != nil {
		return nil, err
	}
	return json.Marshal(json.RawMessage(text))
}

func (n *node) appendTo(out []byte, depth int) (_ []byte, err error) {
	// Moves can nest a value further than any decoder would.
	const maxDepth = 10000
	switch {
	case depth > maxDepth:
		return nil, tooCostly("the patch nests the object too deeply; limit is %d levels", maxDepth)
	case n == nil:
		return append(out, "null"...), nil
	case n.members != nil:
		out = append(out, '{')
		for i, key := range slices.Sorted(maps.Keys(n.members)) {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendString(out, key)
			if out, err = n.members[key].appendTo(append(out, ':'), depth+1); err != nil {
				return nil, err
			}
		}
		return append(out, '}'), nil
	case n.items != nil:
		out = append(out, '[')
		for i, item := range n.items {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = item.appendTo(out, depth+1); err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	}
	return append(out, n.text...), nil
}

package plainjson

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// Patch applies a JSON patch to a well-formed object. Its copies may add up to maxObjectBytes, as each can double the
// document. The library has such a limit only for the whole process, and none on its other work.
//
// The result is the library's, also where that departs from RFC 6902: an index may count from the end, a missing member
// may be replaced, copied or tested as a null, and a test compares strings and numbers by their spelling.
func Patch(ctx context.Context, document []byte, operations jsonpatch.Patch, maxObjectBytes int64) ([]byte, error) {
	p := patcher{editor: newEditor(ctx, maxObjectBytes), root: &node{text: string(document)}, maxCopied: maxObjectBytes}
	if err := p.open(p.root); err != nil {
		return nil, err
	}
	for _, operation := range operations {
		if err := p.apply(operation); err != nil {
			path, _ := operation.Path()
			return nil, fmt.Errorf("%s operation does not apply at %q: %w", operation.Kind(), path, err)
		}
	}
	return p.root.encode()
}

type patcher struct {
	editor
	root              *node
	copied, maxCopied int64
}

func (p *patcher) apply(operation jsonpatch.Operation) error {
	path, err := operation.Path()
	if err != nil {
		return err
	}
	var value *node
	if raw := operation["value"]; raw != nil {
		value = &node{text: string(*raw)}
	}
	switch operation.Kind() {
	case "add":
		return p.add(path, value)
	case "remove":
		_, err := p.remove(path)
		return err
	case "replace":
		return p.replace(path, value)
	case "test":
		return p.test(path, value)
	case "move", "copy":
		take := p.remove
		if operation.Kind() == "copy" {
			take = p.copy
		}
		from, err := operation.From()
		if err != nil {
			return err
		}
		if value, err = take(from); err != nil {
			return err
		}
		return p.add(path, value)
	}
	return errors.New("no such operation")
}

// parent returns the opened object or array that a path ends in, and the last step.
func (p *patcher) parent(path string) (*node, string, error) {
	steps := strings.Split(path, "/")[1:]
	at := p.root
	for i, step := range steps {
		key := strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		if i == len(steps)-1 {
			return at, key, nil
		}
		next, err := at.child(key)
		if err != nil || (!next.isObject() && !next.isArray()) {
			break
		}
		if err := p.open(next); err != nil {
			return nil, "", err
		}
		at = next
	}
	return nil, "", fmt.Errorf("doc is missing path: %q: %w", path, jsonpatch.ErrMissing)
}

// child returns nil for a member that an object does not have.
func (n *node) child(key string) (*node, error) {
	if n.isObject() {
		return n.members[key], nil
	}
	i, err := index(key, len(n.items))
	if err != nil {
		return nil, err
	}
	return n.items[i], nil
}

// index reads a position among count places.
func index(key string, count int) (int, error) {
	i, err := strconv.Atoi(key)
	if err != nil || i >= count || i < -count {
		return 0, fmt.Errorf("%q: %w", key, jsonpatch.ErrInvalidIndex)
	}
	if i < 0 {
		i += count
	}
	return i, nil
}

func (p *patcher) get(path string) (*node, error) {
	parent, key, err := p.parent(path)
	if err != nil {
		return nil, err
	}
	return parent.child(key)
}

func (p *patcher) add(path string, value *node) error {
	parent, key, err := p.parent(path)
	if err != nil {
		return err
	}
	if parent.isObject() {
		return parent.set(key, value)
	}
	i := len(parent.items)
	if key != "-" {
		if i, err = index(key, len(parent.items)+1); err != nil {
			return err
		}
	}
	parent.items = slices.Insert(parent.items, i, value)
	return p.spend(len(parent.items) - i)
}

func (p *patcher) remove(path string) (*node, error) {
	parent, key, err := p.parent(path)
	if err != nil {
		return nil, err
	}
	if parent.isObject() {
		removed, has := parent.members[key]
		if !has {
			return nil, fmt.Errorf("doc is missing key: %q: %w", key, jsonpatch.ErrMissing)
		}
		delete(parent.members, key)
		return removed, nil
	}
	i, err := index(key, len(parent.items))
	if err != nil {
		return nil, err
	}
	removed := parent.items[i]
	parent.items = slices.Delete(parent.items, i, i+1)
	return removed, p.spend(len(parent.items) - i)
}

func (p *patcher) replace(path string, value *node) error {
	if path == "" {
		if !value.isObject() && !value.isArray() {
			return errors.New("the value must be an object or an array")
		}
		p.root = value
		return p.open(value)
	}
	parent, key, err := p.parent(path)
	if err != nil {
		return err
	}
	return parent.set(key, value)
}

// set adds a member that an object does not have, but no item to an array.
func (n *node) set(key string, value *node) error {
	if n.isObject() {
		n.members[key] = value
		return nil
	}
	i, err := index(key, len(n.items))
	if err == nil {
		n.items[i] = value
	}
	return err
}

func (p *patcher) copy(path string) (*node, error) {
	source, err := p.get(path)
	if err != nil {
		return nil, err
	}
	text, err := source.encode()
	if err != nil {
		return nil, err
	}
	p.copied += int64(len(text))
	if p.copied > p.maxCopied {
		return nil, tooCostly("the patch copies too much; limit is %d", p.maxCopied)
	}
	return &node{text: string(text)}, nil
}

func (p *patcher) test(path string, wanted *node) error {
	found := p.root
	if path != "" {
		var err error
		if found, err = p.get(path); err != nil {
			return err
		}
	}
	same, err := p.equal(found, wanted)
	if err == nil && !same {
		err = jsonpatch.ErrTestFailed
	}
	return err
}

func (p *patcher) equal(a, b *node) (bool, error) {
	if a.isNull() || b.isNull() {
		return a.isNull() == b.isNull(), nil
	}
	if a.text[0] != b.text[0] || (!a.isObject() && !a.isArray()) {
		return a.text == b.text, nil
	}
	if err := errors.Join(p.open(a), p.open(b)); err != nil {
		return false, err
	}
	if len(a.members) != len(b.members) || len(a.items) != len(b.items) {
		return false, nil
	}
	for key, member := range a.members {
		other, has := b.members[key]
		if same, err := p.equal(member, other); err != nil || !same || !has {
			return false, err
		}
	}
	for i, item := range a.items {
		if same, err := p.equal(item, b.items[i]); err != nil || !same {
			return false, err
		}
	}
	return true, nil
}

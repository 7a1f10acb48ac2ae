package plainjson

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// MergePatch gives the result of the library's MergePatch for a well-formed object and a patch that is an object.
// The library decodes and encodes each byte once for each level above it, with no limit.
func MergePatch(ctx context.Context, document, patch []byte, maxObjectBytes int64) ([]byte, error) {
	patch = bytes.TrimSpace(patch)
	if !json.Valid(patch) || patch[0] != '{' {
		return nil, jsonpatch.ErrBadJSONPatch
	}
	e := newEditor(ctx, maxObjectBytes)
	merged, err := e.merge(&node{text: string(document)}, &node{text: string(patch)})
	if err != nil {
		return nil, err
	}
	return merged.encode()
}

func (e *editor) merge(target, patch *node) (*node, error) {
	if !target.isObject() {
		return patch, e.dropNulls(patch)
	}
	if !patch.isObject() {
		return patch, nil
	}
	if err := e.open(target); err != nil {
		return nil, err
	}
	if err := e.open(patch); err != nil {
		return nil, err
	}
	for key, change := range patch.members {
		if change.isNull() {
			delete(target.members, key)
			continue
		}
		merged, err := e.merge(target.members[key], change)
		if err != nil {
			return nil, err
		}
		target.members[key] = merged
	}
	return target, nil
}

// dropNulls removes the null members of all the objects in a new value.
func (e *editor) dropNulls(n *node) error {
	if !n.isObject() && !n.isArray() {
		return nil
	}
	if err := e.open(n); err != nil {
		return err
	}
	maps.DeleteFunc(n.members, func(_ string, member *node) bool { return member.isNull() })
	children := n.items
	if n.isObject() {
		children = slices.Collect(maps.Values(n.members))
	}
	for _, child := range children {
		if err := e.dropNulls(child); err != nil {
			return err
		}
	}
	return nil
}

package plainjson

import (
	"reflect"
	"strings"
)

// unread is JSON that has been left as text. Append writes it as it is.
type unread string

// DecodeNamed is Decode for the JSON that Encode has made, where that is about to get a strategic merge patch.
// It decodes only the members that the patch names. The others keep their places, as values that only Append understands.
//
// It returns false for a struct that holds JSON as text, which a round trip through maps would respell.
func (t *Type) DecodeNamed(document []byte, patch map[string]any) (map[string]any, bool) {
	if t.keepsText {
		return nil, false
	}
	d := decoder{text: string(document)}
	fields, ok := d.named(patch, 0)
	return fields, ok && d.atEnd()
}

func (d *decoder) named(patch map[string]any, depth int) (map[string]any, bool) {
	// A directive such as $setElementOrder/env names its list after the slash.
	directed := map[string]bool{}
	for key := range patch {
		if _, name, found := strings.Cut(key, "/"); found && key[0] == '$' {
			directed[name] = true
		}
	}
	return d.object(func(key string) (any, bool) {
		change, isNamed := patch[key]
		inner, isObject := change.(map[string]any)
		switch {
		case !isNamed && !directed[key]:
			text, ok := d.skip(depth)
			return unread(text), ok
		case isObject && !directed[key] && d.peek() == '{' && depth < maxDepth:
			return d.named(inner, depth+1)
		}
		return d.value(depth + 1)
	})
}

// EncodeNamed is Encode for only those of the struct's own fields that a merge patch names.
// It returns false where DecodeNamed does, and if the patch has a directive or an unknown field at its top.
func (t *Type) EncodeNamed(pointer any, patch map[string]any) ([]byte, bool) {
	if t.keepsText {
		return nil, false
	}
	part := layout{of: t.root.of, form: asStruct}
	for name := range patch {
		i, known := t.root.byName[name]
		if !known {
			return nil, false
		}
		part.fields = append(part.fields, t.root.fields[i])
	}
	return t.encode(pointer, &part)
}

// DecodeOver is Decode for what a patch has made of the result of EncodeNamed. The struct keeps its other fields.
func (t *Type) DecodeOver(data []byte, into any, patch map[string]any) bool {
	for name := range patch {
		if i, known := t.root.byName[name]; known {
			t.root.fields[i].in(reflect.ValueOf(into).Elem()).SetZero()
		}
	}
	return t.Decode(data, into)
}

package plainjson

import "strings"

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

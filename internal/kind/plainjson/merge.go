package plainjson

import "maps"

// Merge returns a document with a merge patch applied. The result shares content with both, and neither is modified.
// It returns false if the patch has a fraction, whose spelling is lost, or a null that has no object to delete from.
func Merge(document, patch map[string]any) (map[string]any, bool) {
	merged := make(map[string]any, len(document))
	maps.Copy(merged, document)
	for key, value := range patch {
		inner, intoObject := document[key].(map[string]any)
		changes, isObject := value.(map[string]any)
		var ok bool
		switch {
		case value == nil:
			delete(merged, key)
			continue
		case intoObject && isObject:
			merged[key], ok = Merge(inner, changes)
		default:
			merged[key], ok = value, standsAsItIs(value)
		}
		if !ok {
			return nil, false
		}
	}
	return merged, true
}

func standsAsItIs(value any) bool {
	switch value := value.(type) {
	case nil, float64:
		return false
	case map[string]any:
		for _, child := range value {
			if !standsAsItIs(child) {
				return false
			}
		}
	case []any:
		for _, child := range value {
			if !standsAsItIs(child) {
				return false
			}
		}
	}
	return true
}

package custom

import (
	"slices"
	"strconv"
	"strings"

	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// fieldSet is a node of fieldsV1, as it stands in an object.
// An empty one is a member; one with children is if it has ".".
type fieldSet = map[string]any

// walker goes through values along their apply types. Each method's last result is false for a
// value that does not fit its type, or that is unusual, such as a null or a list with a repeated key.
type walker struct {
	schema *smd.Schema
	// applying picks the members as an apply does. An update also owns every container.
	applying bool
}

// shape returns the map type or the list type of a value that has parts of its own, or neither for a leaf.
func (w walker) shape(of smd.TypeRef, v any) (*smd.Map, *smd.List, bool) {
	atom, known := w.schema.Resolve(of)
	var scalar smd.Scalar
	switch v := v.(type) {
	case map[string]any:
		if atom.Map == nil || atom.Map.ElementRelationship != smd.Atomic {
			return atom.Map, nil, known && atom.Map != nil
		}
		for name, member := range v {
			if !w.fits(memberType(atom.Map, name), member) {
				return nil, nil, false
			}
		}
		return nil, nil, true
	case []any:
		if atom.List == nil || atom.List.ElementRelationship != smd.Atomic {
			return nil, atom.List, atom.List != nil && atom.List.ElementRelationship == smd.Associative
		}
		return nil, nil, !slices.ContainsFunc(v, func(item any) bool { return !w.fits(atom.List.ElementType, item) })
	case string:
		scalar = smd.String
	case bool:
		scalar = smd.Boolean
	case int64, float64:
		scalar = smd.Numeric
	}
	return nil, nil, scalar != "" && atom.Scalar != nil && (*atom.Scalar == scalar || *atom.Scalar == smd.Untyped)
}

func (w walker) fits(of smd.TypeRef, v any) bool {
	_, ok := w.fields(of, v, false)
	return ok
}

// restFits is fits for the parts of live that wanted lacks. It takes the items of lists to be in the same order.
func (w walker) restFits(of smd.TypeRef, live, wanted any) bool {
	if wanted == nil {
		return w.fits(of, live)
	}
	mapType, listType, ok := w.shape(of, live)
	switch {
	case mapType != nil:
		given, _ := wanted.(map[string]any)
		for name, child := range live.(map[string]any) {
			ok = ok && w.restFits(memberType(mapType, name), child, given[name])
		}
	case listType != nil:
		given, _ := wanted.([]any)
		for i, item := range live.([]any) {
			ok = ok && i < len(given) && w.restFits(listType.ElementType, item, given[i])
		}
	}
	return ok
}

func memberType(of *smd.Map, name string) smd.TypeRef {
	if field, declared := of.FindField(name); declared {
		return field.Type
	}
	return of.ElementType
}

// fields returns the set of a value, or nil if that has no member. The value itself is one if member is set.
func (w walker) fields(of smd.TypeRef, v any, member bool) (fieldSet, bool) {
	mapType, listType, ok := w.shape(of, v)
	set := fieldSet{}
	switch {
	case !ok:
		return nil, false
	case mapType != nil:
		members := v.(map[string]any)
		member = member || len(members) == 0
		for name, child := range members {
			_, declared := mapType.FindField(name)
			below, ok := w.fields(memberType(mapType, name), child, !declared || !w.applying)
			if !ok {
				return nil, false
			}
			if below != nil {
				set["f:"+name] = below
			}
		}
	case listType != nil:
		for i, item := range v.([]any) {
			key, keyed := w.keyOf(listType, item)
			below, ok := w.fields(listType.ElementType, item, true)
			set[key] = below
			if !ok || !keyed || len(set) != i+1 {
				return nil, false
			}
		}
	default:
		member = true
	}
	if len(set) == 0 && !member {
		return nil, true
	}
	if len(set) > 0 && member {
		set["."] = fieldSet{}
	}
	return set, true
}

// keyOf returns the name of a list's item in a set.
func (w walker) keyOf(list *smd.List, item any) (string, bool) {
	if len(list.Keys) == 0 {
		text, ok := literal(item)
		return "v:" + text, ok
	}
	members, _ := item.(map[string]any)
	element, _ := w.schema.Resolve(list.ElementType)
	parts := make([]string, 0, 4)
	for _, name := range slices.Sorted(slices.Values(list.Keys)) {
		given, has := members[name]
		if !has && element.Map != nil {
			field, _ := element.FindField(name)
			given = field.Default
		}
		quoted, plainName := literal(name)
		text, plain := literal(given)
		if !plain || !plainName {
			return "", false
		}
		parts = append(parts, quoted+":"+text)
	}
	return "k:{" + strings.Join(parts, ",") + "}", members != nil
}

// literal returns the JSON of a value that has only one spelling.
func literal(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return `"` + v + `"`, !strings.ContainsFunc(v, func(r rune) bool {
			return r < ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r)
		})
	case int64:
		// The library reads keys back as floats.
		return strconv.FormatInt(v, 10), v == int64(int32(v))
	}
	return "", false
}

// changes goes through two values that have the same fields, or, when applying, of which wanted has only some.
// It asks mayChange about each leaf that differs, with what is left of the sets there.
// When applying, it writes those into live.
func (w walker) changes(of smd.TypeRef, live, wanted any, sets []fieldSet, mayChange func([]fieldSet) bool) (any, bool) {
	mapType, listType, ok := w.shape(of, wanted)
	switch {
	case !ok:
		return nil, false
	case mapType != nil:
		had, isMap := live.(map[string]any)
		members := wanted.(map[string]any)
		if !isMap || ((!w.applying || len(members) == 0) && len(had) != len(members)) {
			return nil, false
		}
		for name, child := range members {
			merged, ok := w.changes(memberType(mapType, name), had[name], child, descend(sets, "f:"+name), mayChange)
			if !ok {
				return nil, false
			}
			if w.applying {
				had[name] = merged
			}
		}
		return had, true
	case listType != nil:
		return live, w.changedItems(listType, live, wanted.([]any), sets, mayChange)
	}
	if liveMap, liveList, fits := w.shape(of, live); !fits || liveMap != nil || liveList != nil {
		return nil, false
	}
	if sameJSON(live, wanted) {
		return live, true
	}
	if value.Equals(value.NewValueInterface(live), value.NewValueInterface(wanted)) {
		return nil, false // a whole number has become a float, or the reverse
	}
	return wanted, is[[]any](live) == is[[]any](wanted) && is[map[string]any](live) == is[map[string]any](wanted) &&
		mayChange(sets)
}

func (w walker) changedItems(of *smd.List, live any, items []any, sets []fieldSet, mayChange func([]fieldSet) bool) bool {
	had, isList := live.([]any)
	if !isList || len(had) != len(items) {
		return false
	}
	seen := make(map[string]bool, len(items))
	for i, item := range items {
		key, keyed := w.keyOf(of, item)
		if old, _ := w.keyOf(of, had[i]); !keyed || key != old || seen[key] {
			return false
		}
		seen[key] = true
		merged, ok := w.changes(of.ElementType, had[i], item, descend(sets, key), mayChange)
		if !ok {
			return false
		}
		if w.applying {
			had[i] = merged
		}
	}
	return true
}

func descend(sets []fieldSet, key string) []fieldSet {
	below := make([]fieldSet, len(sets))
	for i, set := range sets {
		below[i], _ = set[key].(fieldSet)
	}
	return below
}

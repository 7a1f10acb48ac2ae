package crd

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
)

// merge is a three-way merge: it makes the change from before to after in the stored value.
// Those two are a Go type's view of the value, and may lack some of its fields.
func merge(stored, before, after any, schema *props) any {
	if reflect.DeepEqual(before, after) {
		return stored
	}
	switch after := after.(type) {
	case map[string]any:
		stored, _ := stored.(map[string]any)
		before, _ := before.(map[string]any)
		return mergeFields(stored, before, after, schema)
	case []any:
		stored, _ := stored.([]any)
		if before, _ := before.([]any); len(before) == len(stored) {
			return mergeItems(stored, before, after, schema)
		}
	}
	return after
}

func mergeFields(stored, before, after map[string]any, schema *props) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, stored)
	for name := range before {
		if _, stays := after[name]; !stays {
			delete(merged, name)
		}
	}
	for name, value := range after {
		old, wasSeen := before[name]
		_, isStored := stored[name]
		switch {
		case wasSeen && isStored:
			merged[name] = merge(stored[name], old, value, member(schema, name))
		case !wasSeen:
			// The type omits what it sees as empty, though fields that it lacks may be stored there.
			merged[name] = merge(stored[name], nil, value, member(schema, name))
		case !reflect.DeepEqual(old, value), stored == nil, schema != nil && slices.Contains(schema.Required, name):
			merged[name] = value
		}
	}
	return merged
}

func mergeItems(stored, before, after []any, schema *props) []any {
	merged := slices.Clone(after)
	for to, from := range origins(before, after, schema) {
		merged[to] = merge(stored[from], before[from], after[to], itemsOf(schema))
	}
	return merged
}

// origins tells which item each one of a changed list was. Items are the same if their keys are, or else
// if they are equal or have one name. In a list without keys, one that took another's place is that one, edited.
func origins(before, after []any, schema *props) map[int]int {
	found, taken := map[int]int{}, map[int]bool{}
	match := func(keys ...string) {
		waiting := map[string][]int{}
		for from, item := range before {
			if id := identity(item, keys); id != "" && !taken[from] {
				waiting[id] = append(waiting[id], from)
			}
		}
		for to, item := range after {
			if _, done := found[to]; done {
				continue
			}
			if id := identity(item, keys); len(waiting[id]) > 0 {
				found[to], taken[waiting[id][0]], waiting[id] = waiting[id][0], true, waiting[id][1:]
			}
		}
	}
	match()
	if schema != nil && len(schema.XListMapKeys) > 0 && seesKeys(before, schema.XListMapKeys) {
		match(schema.XListMapKeys...)
		return found
	}
	match("name")
	// What is left is paired in order, between the items that are known.
	from := 0
	for to := range after {
		if known, done := found[to]; done {
			from = known + 1
		} else if from < len(before) && !taken[from] &&
			identity(after[to], []string{"name"}) == identity(before[from], []string{"name"}) {
			found[to], taken[from] = from, true
			from++
		}
	}
	return found
}

func seesKeys(items []any, keys []string) bool {
	return slices.ContainsFunc(items, func(item any) bool { return identity(item, keys) != "" })
}

// identity returns an item's keys as text, or with no keys all of it. It is empty if the item has none of them.
func identity(item any, keys []string) string {
	if len(keys) > 0 {
		fields, _ := item.(map[string]any)
		values := make([]any, len(keys))
		for i, key := range keys {
			values[i] = fields[key]
		}
		if !slices.ContainsFunc(values, func(value any) bool { return value != nil }) {
			return ""
		}
		item = values
	}
	text, _ := json.Marshal(item) // it came from JSON
	return string(text)
}

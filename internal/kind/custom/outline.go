package custom

import (
	"slices"
	"sync"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// outline is a fast path that tells that the library has nothing to prune in a value, or no duplicate to find, as it
// has in nearly all. The library copies a node of the schema for each value that it visits.
type outline struct {
	schema *structuralschema.Structural
	// parts is built for the nodes that objects reach, which in a large schema are few.
	parts func() *outlineParts
}

type outlineParts struct {
	properties        map[string]*outline
	items, additional *outline
}

// newOutline returns nil for no schema.
func newOutline(schema *structuralschema.Structural) *outline {
	if schema == nil {
		return nil
	}
	return &outline{schema: schema, parts: sync.OnceValue(func() *outlineParts {
		parts := &outlineParts{properties: make(map[string]*outline, len(schema.Properties)), items: newOutline(schema.Items)}
		for name, property := range schema.Properties {
			parts.properties[name] = newOutline(&property)
		}
		if schema.AdditionalProperties != nil {
			parts.additional = newOutline(schema.AdditionalProperties.Structural)
		}
		return parts
	})}
}

func (p *outlineParts) member(name string) *outline {
	if property := p.properties[name]; property != nil {
		return property
	}
	return p.additional
}

// isPrunedObject is true only if a whole object has no unknown field and no null to drop. It does not look at the metadata.
func (o *outline) isPrunedObject(fields map[string]any) bool {
	for name, value := range fields {
		isType := (name == "apiVersion" || name == "kind") && is[string](value)
		if !isType && name != "metadata" && !o.isPrunedMember(name, value) {
			return false
		}
	}
	return true
}

func (o *outline) isPrunedMember(name string, value any) bool {
	member := o.parts().member(name)
	switch {
	case member == nil:
		return o.schema.XPreserveUnknownFields && o.schema.AdditionalProperties == nil
	case value == nil:
		return member.schema.Nullable
	}
	return member.isPruned(value)
}

func (o *outline) isPruned(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if !o.isPrunedMember(name, member) {
				return false
			}
		}
	case []any:
		items := o.parts().items
		if items == nil {
			return o.schema.XPreserveUnknownFields
		}
		return !slices.ContainsFunc(value, func(item any) bool { return !items.isPruned(item) })
	}
	return true
}

// hasDistinctItems is true only if no list in a value, of the type set or map, repeats an item or its key.
func (o *outline) hasDistinctItems(value any) bool {
	if o == nil {
		return true
	}
	switch value := value.(type) {
	case map[string]any:
		parts := o.parts()
		if parts.additional != nil && len(parts.properties) > 0 {
			return false // the library applies both to a property
		}
		for name, member := range value {
			if isCollection(member) && !parts.member(name).hasDistinctItems(member) {
				return false
			}
		}
	case []any:
		items := o.parts().items
		return o.isDistinct(value) && !slices.ContainsFunc(value, func(item any) bool { return !items.hasDistinctItems(item) })
	}
	return true
}

func isCollection(value any) bool { return is[map[string]any](value) || is[[]any](value) }

// isDistinct compares each pair of items, so it leaves long lists to the library.
func (o *outline) isDistinct(items []any) bool {
	const maxItems = 32
	listType := o.schema.XListType
	if listType == nil || *listType == "atomic" {
		return true
	}
	differ := clearlyDiffer
	if *listType == "map" {
		if slices.ContainsFunc(items, func(item any) bool { return !is[map[string]any](item) }) {
			return false
		}
		differ = func(a, b any) bool {
			return slices.ContainsFunc(o.schema.XListMapKeys, func(key string) bool {
				return clearlyDiffer(a.(map[string]any)[key], b.(map[string]any)[key])
			})
		}
	}
	if len(items) > maxItems {
		return false
	}
	for i, item := range items {
		if slices.ContainsFunc(items[:i], func(earlier any) bool { return !differ(earlier, item) }) {
			return false
		}
	}
	return true
}

// clearlyDiffer is true of two strings, or two integers, that are not the same.
func clearlyDiffer(a, b any) bool {
	return ((is[string](a) && is[string](b)) || (is[int64](a) && is[int64](b))) && a != b
}

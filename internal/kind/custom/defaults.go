package custom

import (
	"encoding/json"
	"math"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime"
)

// defaults is the part of a schema that leads to default values. It is nil for a schema that has none.
// It defaults as the library does, but can tell beforehand how much that adds: each item of a list gets its own copy.
type defaults struct {
	// value is the node's own default, if it has one, and size is that of its JSON with all the defaults inside it.
	value    any
	size     int64
	nullable bool
	// properties has the declared ones if the node has additional too, and otherwise only those that lead to defaults.
	properties map[string]*defaults
	// defaulted names the properties that have a value.
	defaulted         []string
	items, additional *defaults
}

// hugeSize is above every limit. Sizes stop there, as defaults inside defaults can grow exponentially.
const hugeSize = math.MaxInt32

func compileDefaults(schema *structuralschema.Structural) *defaults {
	if schema == nil {
		return nil
	}
	d := &defaults{value: schema.Default.Object, nullable: schema.Nullable, items: compileDefaults(schema.Items)}
	if schema.AdditionalProperties != nil {
		d.additional = compileDefaults(schema.AdditionalProperties.Structural)
	}
	for name, property := range schema.Properties {
		inner := compileDefaults(&property)
		if inner == nil && d.additional == nil {
			continue
		}
		if d.properties == nil {
			d.properties = map[string]*defaults{}
		}
		d.properties[name] = inner
		if inner != nil && inner.value != nil {
			d.defaulted = append(d.defaulted, name)
		}
	}
	if d.value == nil && d.properties == nil && d.items == nil && d.additional == nil {
		return nil
	}
	if d.value != nil {
		text, _ := json.Marshal(d.value) // it was decoded from JSON
		d.size = min(int64(len(text))+d.growth(d.value, hugeSize), hugeSize)
	}
	return d
}

func (d *defaults) member(name string) *defaults {
	if property, declared := d.properties[name]; declared {
		return property
	}
	return d.additional
}

// replaces reports whether a value is a null that gives way to the default.
func (d *defaults) replaces(value any) bool {
	return value == nil && d != nil && d.value != nil && !d.nullable
}

// growth returns the bytes that apply would add to a value's JSON. It stops counting once they are over the limit.
func (d *defaults) growth(value any, limit int64) int64 {
	if d == nil {
		return 0
	}
	if d.replaces(value) {
		return d.size
	}
	var added int64
	switch value := value.(type) {
	case map[string]any:
		for _, name := range d.defaulted {
			if _, has := value[name]; !has {
				added += int64(len(name)+len(`"":,`)) + d.properties[name].size
			}
		}
		for name, member := range value {
			if added > limit {
				break
			}
			added += d.member(name).growth(member, limit-added)
		}
	case []any:
		for _, item := range value {
			if added > limit {
				break
			}
			added += d.items.growth(item, limit-added)
		}
	}
	return added
}

// apply returns a value with its defaults. It modifies objects and lists in place.
func (d *defaults) apply(value any) any {
	if d == nil {
		return value
	}
	if d.replaces(value) {
		value = runtime.DeepCopyJSONValue(d.value)
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range d.defaulted {
			if _, has := value[name]; !has {
				value[name] = runtime.DeepCopyJSONValue(d.properties[name].value)
			}
		}
		for name, member := range value {
			if inner := d.member(name); inner != nil {
				value[name] = inner.apply(member)
			}
		}
	case []any:
		for i, item := range value {
			value[i] = d.items.apply(item)
		}
	}
	return value
}

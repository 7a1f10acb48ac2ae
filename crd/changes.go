package crd

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

type props = apiextensionsv1.JSONSchemaProps

// anySchema is the schema of a field that is kept without being declared.
func anySchema() *props { return &props{XPreserveUnknownFields: new(true), Nullable: true} }

// schemaOf returns the schema that is in force for a version.
func schemaOf(d *Definition, version *definedVersion) *props {
	if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return &props{Type: "object", XPreserveUnknownFields: new(true)}
	}
	if !d.Spec.PreserveUnknownFields {
		return version.Schema.OpenAPIV3Schema
	}
	// A CRD from before v1 can keep unknown fields at every depth, with one switch.
	var open func(s *props)
	open = func(s *props) {
		if s == nil || s.XIntOrString {
			return
		}
		if s.Type == "" || s.Type == "object" {
			s.XPreserveUnknownFields = new(true)
		}
		for name, child := range s.Properties {
			open(&child)
			s.Properties[name] = child
		}
		open(itemsOf(s))
		open(valuesOf(s))
	}
	schema := version.Schema.OpenAPIV3Schema.DeepCopy()
	open(schema)
	return schema
}

func itemsOf(s *props) *props {
	if s == nil || s.Items == nil {
		return nil
	}
	return s.Items.Schema
}

func valuesOf(s *props) *props {
	if s == nil || s.AdditionalProperties == nil {
		return nil
	}
	if s.AdditionalProperties.Schema == nil && s.AdditionalProperties.Allows {
		return &props{Nullable: true}
	}
	return s.AdditionalProperties.Schema
}

// undeclared returns the schema of the fields that s does not name, or nil if they are pruned.
func undeclared(s *props) *props {
	if values := valuesOf(s); values != nil || s == nil || !ptr.Deref(s.XPreserveUnknownFields, false) {
		return values
	}
	return anySchema()
}

// member returns the schema of one field, or nil if it is pruned.
func member(s *props, name string) *props {
	if s != nil {
		if child, declared := s.Properties[name]; declared {
			return &child
		}
	}
	return undeclared(s)
}

// schemaChanges lists the ways in which a schema may prune or refuse what an earlier one took.
func schemaChanges(version string, before, after *props) []Change {
	d := &differ{version: version}
	d.compare("", before, after)
	return d.changes
}

type differ struct {
	version string
	changes []Change
}

func (d *differ) add(change ChangeType, field, format string, args ...any) {
	d.changes = append(d.changes, Change{
		Type:    change,
		Version: d.version,
		Field:   strings.TrimPrefix(field, "."),
		Detail:  fmt.Sprintf(format, args...),
	})
}

func (d *differ) compare(field string, before, after *props) {
	switch {
	case before == nil, after != nil && sameShallow(before, anySchema()) && sameShallow(after, anySchema()):
		return
	case after == nil && strings.HasSuffix(field, ".*"):
		d.add(FieldRemoved, field, "undeclared fields are no longer kept")
		return
	case after == nil:
		d.add(FieldRemoved, field, "")
		return
	}
	if from, to := typeOf(before), typeOf(after); from != to && to != "any" && (from != "integer" || to != "number") &&
		(to != "integer or string" || from != "integer" && from != "string") {
		d.add(TypeChanged, field, "from %s to %s", from, to)
		return
	}
	d.bounds(field, before, after)
	d.rules(field, before, after)
	if before.Type == "array" || before.Type == "" {
		d.compare(field+"[*]", cmp.Or(itemsOf(before), undeclared(before)), cmp.Or(itemsOf(after), undeclared(after)))
	}
	if before.Type == "object" || before.Type == "" {
		d.members(field, before, after)
	}
}

func sameShallow(a, b *props) bool {
	return len(a.Properties) == 0 && a.Type == b.Type && sameJSON(a, b)
}

func typeOf(s *props) string {
	if s.XIntOrString {
		return "integer or string"
	}
	return cmp.Or(s.Type, "any")
}

func (d *differ) members(field string, before, after *props) {
	for _, name := range after.Required {
		if !slices.Contains(before.Required, name) && after.Properties[name].Default == nil {
			d.add(FieldRequired, field+"."+name, "")
		}
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(before.Properties)), maps.Keys(after.Properties))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		from, to := member(before, name), member(after, name)
		// An object keeps these, declared or not.
		if (field == "" || after.XEmbeddedResource) && slices.Contains([]string{"apiVersion", "kind", "metadata"}, name) {
			if to == nil {
				continue
			}
			if _, declared := before.Properties[name]; !declared {
				from = &props{Type: to.Type}
			}
			if name == "metadata" {
				d.metadata(field+".metadata", from, to)
				continue
			}
		}
		d.compare(field+"."+name, from, to)
	}
	d.compare(field+".*", undeclared(before), undeclared(after))
}

func (d *differ) metadata(field string, before, after *props) {
	for _, name := range slices.Sorted(maps.Keys(after.Properties)) {
		to := after.Properties[name]
		from, declared := before.Properties[name]
		if !declared {
			from = props{Type: to.Type}
		}
		d.compare(field+"."+name, &from, &to)
	}
}

func (d *differ) bounds(field string, before, after *props) {
	check := func(name string, from, to *float64, tighter int, nowExclusive bool) {
		switch {
		case to == nil:
		case from == nil:
			d.add(RuleTightened, field, "new %s %v", name, *to)
		case cmp.Compare(*to, *from) == tighter:
			d.add(RuleTightened, field, "%s from %v to %v", name, *from, *to)
		case *to == *from && nowExclusive:
			d.add(RuleTightened, field, "%s %v is now exclusive", name, *to)
		}
	}
	count := func(n *int64) *float64 {
		if n == nil {
			return nil
		}
		return new(float64(*n))
	}
	const higher, lower = 1, -1
	check("minimum", before.Minimum, after.Minimum, higher, after.ExclusiveMinimum && !before.ExclusiveMinimum)
	check("maximum", before.Maximum, after.Maximum, lower, after.ExclusiveMaximum && !before.ExclusiveMaximum)
	check("minLength", count(before.MinLength), count(after.MinLength), higher, false)
	check("maxLength", count(before.MaxLength), count(after.MaxLength), lower, false)
	check("minItems", count(before.MinItems), count(after.MinItems), higher, false)
	check("maxItems", count(before.MaxItems), count(after.MaxItems), lower, false)
	check("minProperties", count(before.MinProperties), count(after.MinProperties), higher, false)
	check("maxProperties", count(before.MaxProperties), count(after.MaxProperties), lower, false)
	if to := after.MultipleOf; to != nil && (before.MultipleOf == nil || math.Mod(*before.MultipleOf, *to) != 0) {
		d.add(RuleTightened, field, "must be a multiple of %v", *to)
	}
}

func (d *differ) rules(field string, before, after *props) {
	tightened := func(holds bool, format string, args ...any) {
		if holds {
			d.add(RuleTightened, field, format, args...)
		}
	}
	tightened(after.Pattern != "" && after.Pattern != before.Pattern, "must match %s", after.Pattern)
	tightened(after.Format != "" && after.Format != before.Format && before.Format+after.Format != "int32int64",
		"must have the format %s",
		after.Format)
	tightened(before.Nullable && !after.Nullable, "can no longer be null")
	tightened(before.XEmbeddedResource != after.XEmbeddedResource, "x-kubernetes-embedded-resource is now %v",
		after.XEmbeddedResource)
	tightened(len(after.Enum) > 0 && len(before.Enum) == 0, "must be one of %d values", len(after.Enum))
	for _, value := range before.Enum {
		tightened(len(after.Enum) > 0 && !slices.ContainsFunc(after.Enum, func(kept apiextensionsv1.JSON) bool {
			return sameJSON(kept, value)
		}),
			"can no longer be %s", value.Raw)
	}
	for _, rule := range after.XValidations {
		tightened(!slices.ContainsFunc(before.XValidations, func(old apiextensionsv1.ValidationRule) bool {
			return old.Rule == rule.Rule && ptr.Equal(old.OptionalOldSelf, rule.OptionalOldSelf)
		}), "new rule %s", strings.Join(strings.Fields(rule.Rule), " "))
	}
	listType := ptr.Deref(after.XListType, "atomic")
	tightened(listType == "set" && ptr.Deref(before.XListType, "atomic") == "atomic", "the items must be unique")
	tightened(listType == "map" && !slices.Equal(before.XListMapKeys, after.XListMapKeys),
		"the items must be unique by %s",
		strings.Join(after.XListMapKeys, ", "))
	tightened(len(after.AllOf) > 0 && !sameJSON(before.AllOf, after.AllOf), "allOf is new or changed")
	tightened(len(after.OneOf) > 0 && !sameJSON(before.OneOf, after.OneOf), "oneOf is new or changed")
	tightened(len(after.AnyOf) > 0 && !sameJSON(before.AnyOf, after.AnyOf) &&
		(!after.XIntOrString || after.AnyOf[0].Type == ""),
		"anyOf is new or changed")
	tightened(after.Not != nil && !sameJSON(before.Not, after.Not), "not is new or changed")
}

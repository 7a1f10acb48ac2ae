package oldcrd

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

type props = apiextensionsv1.JSONSchemaProps

// repairer makes a schema structural. It notes each repair that changes which objects are valid.
type repairer struct {
	keepUnknown bool
	notes       []string
}

func (r *repairer) note(path *field.Path, format string, args ...any) {
	r.notes = append(r.notes, path.String()+": "+fmt.Sprintf(format, args...))
}

func (r *repairer) root(s *props, path *field.Path) {
	if s.Type == "" {
		s.Type = "object"
	}
	if s.AdditionalProperties != nil {
		s.AdditionalProperties = nil
		r.note(path, "dropped additionalProperties, which v1 forbids at the root")
	}
	r.node(s, path, true)
}

func (r *repairer) node(s *props, path *field.Path, root bool) {
	r.logic(s, path)
	r.inferType(s, path)
	if s.UniqueItems {
		s.UniqueItems = false
		r.note(path, "dropped uniqueItems, which v1 forbids")
	}
	if more := s.AdditionalProperties; more != nil && (len(s.Properties) > 0 || more.Schema == nil) {
		// A plain "true" would keep the other fields, but prune all that they hold.
		s.AdditionalProperties = nil
		if more.Allows {
			s.XPreserveUnknownFields = new(true)
		}
		if !more.Allows || more.Schema != nil {
			r.note(path, "dropped additionalProperties, which v1 allows only for a map")
		}
	}
	for name, child := range s.Properties {
		switch at, resource := path.Child("properties").Key(name), root || s.XEmbeddedResource; {
		case root && name == "metadata":
			child = r.metadata(child, at)
		case resource && child.Type == "" && (name == "apiVersion" || name == "kind"):
			child.Type = "string"
		case resource && child.Type == "" && name == "metadata":
			child.Type = "object"
			fallthrough
		default:
			r.node(&child, at, false)
		}
		s.Properties[name] = child
	}
	if s.Type == "array" && (s.Items == nil || s.Items.Schema == nil) {
		if s.Items != nil {
			r.note(path, "dropped the list of item schemas, as v1 takes one schema for all items")
		}
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &props{}}
	}
	if s.Items != nil && s.Items.Schema != nil {
		r.node(s.Items.Schema, path.Child("items"), false)
	}
	if s.AdditionalProperties != nil {
		r.node(s.AdditionalProperties.Schema, path.Child("additionalProperties"), false)
	} else if !s.XIntOrString && (s.Type == "" || s.Type == "object" && r.keepUnknown) {
		s.XPreserveUnknownFields = new(true)
	}
}

func (r *repairer) inferType(s *props, path *field.Path) {
	switch {
	case s.Type != "" || s.XIntOrString:
		return
	case len(s.Properties) > 0 || s.AdditionalProperties != nil || s.XEmbeddedResource:
		s.Type = "object"
	case s.Items != nil:
		s.Type = "array"
	default:
		// Without a type the field takes any value, null included.
		s.Nullable = true
		return
	}
	r.note(path, "set the missing type to %s", s.Type)
}

// metadata keeps what a schema may say of an object's metadata: rules for its name.
func (r *repairer) metadata(s props, path *field.Path) props {
	kept := props{Type: "object"}
	for _, name := range []string{"name", "generateName"} {
		if rules, has := s.Properties[name]; has {
			if kept.Properties == nil {
				kept.Properties = map[string]props{}
			}
			rules.Type = "string"
			r.node(&rules, path.Child("properties").Key(name), false)
			kept.Properties[name] = rules
		}
	}
	others := len(s.Properties) > len(kept.Properties)
	s.Type, s.Description, s.Properties = "", "", nil
	if others || !reflect.DeepEqual(s, props{}) {
		r.note(path, "dropped the rules for all but name and generateName, which v1 forbids")
	}
	return kept
}

// logic repairs allOf, anyOf, oneOf and not, which in v1 may test values but not declare them.
func (r *repairer) logic(s *props, path *field.Path) {
	integer, text := props{Type: "integer"}, props{Type: "string"}
	for _, choices := range []*[]props{&s.AnyOf, &s.OneOf} {
		if s.Type == "" &&
			(reflect.DeepEqual(*choices, []props{integer, text}) || reflect.DeepEqual(*choices, []props{text, integer})) {
			*choices, s.XIntOrString = nil, true
		}
	}
	for keyword, branches := range map[string]*[]props{"allOf": &s.AllOf, "anyOf": &s.AnyOf, "oneOf": &s.OneOf} {
		r.branches(s, branches, path, keyword)
	}
	if s.Not != nil {
		negated := []props{*s.Not}
		r.branches(s, &negated, path, "not")
		s.Not = nil
		if negated != nil {
			s.Not = &negated[0]
		}
	}
	if s.XIntOrString && s.AnyOf == nil {
		s.AnyOf = []props{integer, text}
	}
}

func (r *repairer) branches(s *props, branches *[]props, path *field.Path, keyword string) {
	if keyword == "allOf" {
		for _, branch := range *branches {
			hoistTypes(s, branch)
		}
	}
	for _, branch := range *branches {
		declare(s, branch)
	}
	for i := range *branches {
		if !toTest(&(*branches)[i], *s) {
			*branches = nil
			r.note(path, "dropped %s, as v1 allows no choice of types there", keyword)
			return
		}
	}
}

// hoistTypes moves out the types that hold for every value.
func hoistTypes(s *props, branch props) {
	if s.Type == "" && !s.XIntOrString {
		s.Type = branch.Type
	}
	declare(s, branch)
	for name, inner := range branch.Properties {
		outer := s.Properties[name]
		hoistTypes(&outer, inner)
		s.Properties[name] = outer
	}
	if branch.Items != nil && branch.Items.Schema != nil && s.Items.Schema != nil {
		hoistTypes(s.Items.Schema, *branch.Items.Schema)
	}
}

// declare adds the fields that only a branch names, so that they are kept.
func declare(s *props, branch props) {
	for name, inner := range branch.Properties {
		if s.Properties == nil {
			s.Properties = map[string]props{}
		}
		outer := s.Properties[name]
		declare(&outer, inner)
		s.Properties[name] = outer
	}
	if branch.Items != nil && branch.Items.Schema != nil {
		if s.Items == nil {
			s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &props{}}
		}
		if s.Items.Schema != nil {
			declare(s.Items.Schema, *branch.Items.Schema)
		}
	}
	for _, inner := range nested(&branch) {
		declare(s, *inner)
	}
}

// toTest strips a branch of what the schema outside says already, and tells whether only tests of values are left.
func toTest(branch *props, outside props) bool {
	if branch.Type != "" && branch.Type != outside.Type || branch.AdditionalProperties != nil {
		return false
	}
	branch.Type, branch.Title, branch.Description, branch.Default, branch.Nullable = "", "", "", nil, false
	for _, name := range slices.Collect(maps.Keys(branch.Properties)) {
		inner := branch.Properties[name]
		if !toTest(&inner, outside.Properties[name]) {
			return false
		}
		branch.Properties[name] = inner
	}
	if branch.Items != nil &&
		(branch.Items.Schema == nil || outside.Items.Schema == nil || !toTest(branch.Items.Schema, *outside.Items.Schema)) {
		return false
	}
	return !slices.ContainsFunc(nested(branch), func(inner *props) bool { return !toTest(inner, outside) })
}

func nested(s *props) []*props {
	var all []*props
	for _, branches := range [][]props{s.AllOf, s.AnyOf, s.OneOf} {
		for i := range branches {
			all = append(all, &branches[i])
		}
	}
	if s.Not != nil {
		all = append(all, s.Not)
	}
	return all
}

package console

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// fieldSchema is what a kind's OpenAPI schema says of one field.
type fieldSchema struct {
	Type        string   `json:"type"`
	Description string   `json:"description"`
	Required    bool     `json:"required,omitempty"`
	Default     string   `json:"default,omitempty"`
	Values      []string `json:"values,omitempty"`
	// Members names the fields that an object may have.
	Members []string `json:"members,omitempty"`
}

// describeField takes the steps to a field as repeated parameters. Any step leads into a list or a map.
func (x *call) describeField(ctx context.Context) (*fieldSchema, error) {
	k, err := x.findKind(ctx, x.query.Get("resource"))
	if err != nil {
		return nil, err
	}
	document, err := fetch(ctx, x.api.Get().AbsPath("/openapi/v3", k.root()).SetHeader("Accept", jsonType))
	if err != nil {
		return nil, err
	}
	all := schemas{gjson.GetBytes(document, "components.schemas")}
	at, described := all.of(k), &fieldSchema{}
	for _, step := range x.query["step"] {
		parent := all.resolve(at)
		isStep := func(name gjson.Result) bool { return name.Str == step }
		described.Required = slices.ContainsFunc(parent.Get("required").Array(), isStep)
		at = firstOf(parent, "properties."+gjson.Escape(step), "items", "additionalProperties")
	}
	if !at.IsObject() {
		return nil, &failure{Kind: missing, Message: "the schema does not describe this field"}
	}
	resolved := all.resolve(at)
	described.Type, described.Description = all.typeOf(resolved), at.Get("description").Str
	if described.Description == "" {
		described.Description = resolved.Get("description").Str
	}
	// The built-in kinds give each struct and each required string its zero value as a default, which says nothing.
	if given := at.Get("default").Raw; given != "{}" && given != `""` {
		described.Default = given
	}
	for _, allowed := range resolved.Get("enum").Array() {
		described.Values = append(described.Values, allowed.String())
	}
	for name := range resolved.Get("properties").ForEach {
		described.Members = append(described.Members, name.Str)
	}
	return described, nil
}

func firstOf(parent gjson.Result, paths ...string) (found gjson.Result) {
	for _, path := range paths {
		if found = parent.Get(path); found.Exists() {
			break
		}
	}
	return found
}

// schemas are those of one OpenAPI document, by name.
type schemas struct{ byName gjson.Result }

func (s schemas) of(k kind) gjson.Result {
	for _, schema := range s.byName.ForEach {
		for _, served := range schema.Get("x-kubernetes-group-version-kind").Array() {
			if served.Get("kind").Str == k.Kind && served.Get("group").Str == k.Group && served.Get("version").Str == k.Version {
				return schema
			}
		}
	}
	return gjson.Result{}
}

// resolve follows a reference, which Kubernetes wraps in allOf if the field has a description of its own.
func (s schemas) resolve(schema gjson.Result) gjson.Result {
	name, isReference := strings.CutPrefix(firstOf(schema, "$ref", "allOf.0.$ref").Str, "#/components/schemas/")
	if !isReference {
		return schema
	}
	return s.byName.Get(gjson.Escape(name))
}

func (s schemas) typeOf(schema gjson.Result) string {
	switch name := schema.Get("type").Str; {
	case name == "array":
		return "list of " + cmp.Or(s.resolve(schema.Get("items")).Get("type").Str, "value") + "s"
	case name == "" && (schema.Get("x-kubernetes-int-or-string").Bool() || schema.Get("oneOf").Exists()):
		return "number or string"
	case schema.Get("additionalProperties").IsObject():
		return "map"
	default:
		return name
	}
}

package custom

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/coracle/coracle/internal/storage/store"
	"github.com/coracle/coracle/internal/testbed/seeded"
)

type props = apiextensionsv1.JSONSchemaProps

// generator makes random schemas, and values that mostly fit them.
type generator struct {
	*rand.Rand
	// strict adds the keywords that only validation reads.
	strict bool
}

func newGenerator(t *testing.T) generator { return generator{Rand: seeded.Rand(t)} }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func oneOf[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// maybe returns nil unless the generator is strict, and mostly then too.
func maybe[T any](g generator, choices ...T) *T {
	if !g.strict || !g.oneIn(5) {
		return nil
	}
	return new(oneOf(g, choices...))
}

func raw(text string) apiextensionsv1.JSON { return apiextensionsv1.JSON{Raw: []byte(text)} }

func (g generator) scalar() props {
	s := props{Type: oneOf(g, "string", "string", "integer", "integer", "number", "boolean"), Nullable: g.oneIn(10)}
	switch s.Type {
	case "string":
		s.MinLength, s.MaxLength = maybe[int64](g, 1, 2), maybe[int64](g, 1, 5)
		s.Pattern, s.Format = *orZero(maybe(g, "^[a-z]+$", "b")), *orZero(maybe(g, "date-time", "byte", "unheard"))
		if maybe(g, true) != nil {
			s.Enum = []apiextensionsv1.JSON{raw(`"a"`), raw(`"é"`), raw("1")}
		}
		if g.oneIn(6) && !g.strict {
			s.Default = new(raw(`"default"`))
		}
	case "integer", "number":
		s.Minimum, s.Maximum, s.MultipleOf = maybe(g, 0, 1, 0.5, -1e18), maybe(g, 2, 2.5, 1e18), maybe(g, 2.0)
		s.ExclusiveMinimum, s.ExclusiveMaximum, s.Format = g.oneIn(3), g.oneIn(3), *orZero(maybe(g, "int32", "int64", "float"))
	}
	return s
}

func orZero[T any](value *T) *T {
	if value == nil {
		return new(T)
	}
	return value
}

func (g generator) object(depth int) props {
	s := props{Type: "object", Properties: map[string]props{}, MinProperties: maybe[int64](g, 1), MaxProperties: maybe[int64](g, 2)}
	for _, name := range []string{"a", "b", "c.d"} {
		s.Properties[name] = g.schema(depth + 1)
	}
	if maybe(g, true) != nil {
		s.Required = []string{"a"}
	}
	if maybe(g, true) != nil {
		s.OneOf = []props{{Required: []string{"a"}}, {Required: []string{"b"}}}
	}
	return s
}

func (g generator) schema(depth int) props {
	list := func(listType string, items props) props {
		return props{
			Type:      "array",
			XListType: &listType,
			Items:     &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &items},
			MinItems:  maybe[int64](g, 1),
			MaxItems:  maybe[int64](g, 2),
		}
	}
	switch choice := g.IntN(14); {
	case depth > 2 || choice > 8:
		return g.scalar()
	case choice == 0:
		return list("atomic", g.schema(depth+1))
	case choice == 1:
		return list("set", g.scalar())
	case choice == 2:
		items := g.object(depth)
		items.Properties["name"], items.Properties["port"] = props{Type: "string"}, props{Type: "integer", Default: new(raw("80"))}
		keyed := list("map", items)
		keyed.XListMapKeys = oneOf(g, []string{"name"}, []string{"port", "name"})
		return keyed
	case choice == 3:
		return props{
			Type:                 "object",
			AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: new(g.schema(depth + 1))},
		}
	case choice == 4:
		return props{Type: oneOf(g, "", "object"), XPreserveUnknownFields: new(true)}
	case choice == 5:
		return props{XIntOrString: true}
	}
	s := g.object(depth)
	s.XMapType = oneOf(g, nil, nil, nil, new("atomic"))
	return s
}

func (g generator) value(s *props) any {
	of := s.Type
	if of == "" || g.oneIn(150) {
		of = oneOf(g, "string", "integer", "integer", "number", "boolean", "array", "object", "null")
	}
	switch of {
	case "string":
		if g.oneIn(12) {
			return oneOf(g, "", "é", `<"x">`, "2026-01-02T03:04:05Z")
		}
		return oneOf(g, "a", "b", "ab", "abc", "zz", "bb")
	case "integer":
		if g.oneIn(12) {
			return oneOf[any](g, int64(1<<31), int64(1<<62), int64(-1<<31), 2.0)
		}
		return int64(g.IntN(5) - 1)
	case "number":
		return oneOf[any](g, 0.5, 2.0, int64(2), int64(1))
	case "boolean":
		return g.oneIn(2)
	case "array":
		items, itemSchema := []any{}, &props{Type: "string"}
		if s.Items != nil {
			itemSchema = s.Items.Schema
		}
		for range g.IntN(3) {
			items = append(items, g.value(itemSchema))
		}
		return items
	case "object":
		members := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			if !g.oneIn(4) || (name == "name" && !g.oneIn(20)) {
				members[name] = g.value(new(s.Properties[name]))
			}
		}
		for i := g.IntN(3); i > 0 && len(s.Properties) == 0; i-- {
			members[fmt.Sprint("k", i)] = g.value(orZero(orZero(s.AdditionalProperties).Schema))
		}
		return members
	}
	return nil
}

// content returns an object with some metadata, but without its type.
func (g generator) content(root *props) map[string]any {
	fields, _ := g.value(root).(map[string]any)
	if fields == nil {
		fields = map[string]any{}
	}
	metadata := map[string]any{"name": "a"}
	maps.Copy(metadata, oneOf(g, nil, map[string]any{"creationTimestamp": nil},
		map[string]any{"labels": map[string]any{oneOf(g, "a", "b"): "b"}, "finalizers": []any{oneOf(g, "f", "g")}},
		map[string]any{"ownerReferences": []any{map[string]any{"apiVersion": "v1", "kind": "K", "name": "o", "uid": "u"}}}))
	fields["metadata"] = metadata
	return fields
}

// nudge returns a value with the same shape but for a rare exception, in which some leaves differ.
func (g generator) nudge(value any) any {
	switch value := value.(type) {
	case map[string]any:
		changed := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if !g.oneIn(60) {
				changed[name] = g.nudge(value[name])
			}
		}
		return changed
	case []any:
		changed := []any{}
		for _, item := range value {
			changed = append(changed, g.nudge(item))
		}
		if g.oneIn(20) {
			slices.Reverse(changed)
		}
		return changed
	case string:
		return value + oneOf(g, "", "", "", "", "", "x")
	case int64:
		return oneOf[any](g, value, value, value, value, value+1, float64(value))
	}
	return value
}

// definitionOf returns the one version of a CRD with a status subresource.
func definitionOf(t *testing.T, root props) *version {
	schema, err := json.Marshal(root)
	check(t, err)
	definition, err := Parse(&store.Record{Value: fmt.Appendf(nil, `{"metadata": {"generation": 1}, "spec": {"group": "example.com", "scope": "Cluster", "conversion": {},
		"versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": {"openAPIV3Schema": %s}}]},
		"status": {"acceptedNames": {"kind": "Thing", "listKind": "ThingList", "plural": "things"}}}`, schema)}, nil, Environment{})
	check(t, err)
	return definition.spec.storage
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

package crd

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/toolkit/schemacheck"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "KEEP", "x-kubernetes-preserve-unknown-fields: true")), &value)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func withSpec(spec props) *props {
	return &props{Type: "object", Properties: map[string]props{"spec": spec}}
}

func TestSchemaChanges(t *testing.T) {
	const a = "{type: object, properties: {a: {type: string}}"
	for _, test := range []struct{ before, after, want string }{
		{a + "}", "{type: object}", "spec.a: field removed"},
		{a + "}", "{type: object, KEEP}", ""},
		{a + "}", "{type: object, additionalProperties: {type: string}}", ""},
		{"{type: object}", a + "}", ""},
		{"{type: object, KEEP}", a + ", KEEP}", "spec.a: type changed: from any to string"},
		{a + ", KEEP}", a + "}", "spec.*: field removed: undeclared fields are no longer kept"},
		{"{type: array, items: " + a + "}}", "{type: array, items: " + a + ", required: [a]}}", "spec[*].a: field required"},
		{"{type: object}", "{type: object, required: [a], properties: {a: {type: string, default: x}}}", ""},
		{"{type: string}", "{type: integer}", "spec: type changed: from string to integer"},
		{"{type: integer, format: int32}", "{type: number}", ""},
		{"{type: string}", "{x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}", ""},
		{
			"{type: integer, minimum: 1, maximum: 9}", "{type: integer, minimum: 0, maximum: 5}",
			"spec: rule tightened: maximum from 9 to 5",
		},
		{
			"{type: integer, minimum: 1}",
			"{type: integer, minimum: 1, exclusiveMinimum: true}",
			"spec: rule tightened: minimum 1 is now exclusive",
		},
		{"{type: string, enum: [a, b]}", "{type: string, enum: [a, c]}", `spec: rule tightened: can no longer be "b"`},
		{"{type: string, pattern: a, description: x}", "{type: string, description: z}", ""},
		{"{type: string, nullable: true}", "{type: string}", "spec: rule tightened: can no longer be null"},
		{
			"{type: string}", "{type: string, x-kubernetes-validations: [{rule: self != 'x'}]}",
			"spec: rule tightened: new rule self != 'x'",
		},
		{
			"{type: array, items: {type: string}}",
			"{type: array, items: {type: string}, x-kubernetes-list-type: set}",
			"spec: rule tightened: the items must be unique",
		},
	} {
		var got []string
		for _, change := range schemaChanges("", withSpec(parse[props](t, test.before)), withSpec(parse[props](t, test.after))) {
			got = append(got, change.String())
		}
		if strings.Join(got, "\n") != test.want {
			t.Errorf("from %s to %s: got %q, want %q", test.before, test.after, got, test.want)
		}
	}
}

func drawSchema(t *rapid.T, depth int) props {
	sometimes := func() bool { return rapid.IntRange(0, 5).Draw(t, "") == 5 }
	bound := func() *int64 {
		if sometimes() {
			return new(rapid.Int64Range(0, 2).Draw(t, ""))
		}
		return nil
	}
	s := props{
		Type:     rapid.SampledFrom([]string{"string", "integer", "", "array", "object", "object"}[:3+min(depth, 1)*3]).Draw(t, ""),
		Nullable: sometimes(),
	}
	switch s.Type {
	case "":
		s.XPreserveUnknownFields = new(true)
	case "string":
		s.MinLength, s.MaxLength = bound(), bound()
	case "integer":
		if n := bound(); n != nil {
			s.Minimum, s.ExclusiveMinimum = new(float64(*n)), sometimes()
		}
	case "array":
		s.Items, s.MaxItems = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(drawSchema(t, depth-1))}, bound()
	case "object":
		if sometimes() {
			s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: new(drawSchema(t, depth-1))}
			break
		}
		s.Properties = map[string]props{}
		for _, name := range []string{"a", "b"} {
			if !sometimes() {
				s.Properties[name] = drawSchema(t, depth-1)
			}
			if sometimes() {
				s.Required = append(s.Required, name)
			}
		}
		if sometimes() {
			s.XPreserveUnknownFields = new(true)
		}
	}
	return s
}

// drawEdit returns a schema with one part drawn anew.
func drawEdit(t *rapid.T, s props) props {
	s = *s.DeepCopy()
	name := rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "")
	if child, has := s.Properties[name]; has {
		s.Properties[name] = drawEdit(t, child)
	} else if s.Items != nil && name != "" {
		s.Items.Schema = new(drawEdit(t, *s.Items.Schema))
	} else {
		s = drawSchema(t, 1)
	}
	return s
}

// drawValue returns a value of about the right shape.
func drawValue(t *rapid.T, s *props, depth int) any {
	if s == nil {
		s = anySchema()
	}
	kind := s.Type
	if kind == "" {
		kind = rapid.SampledFrom([]string{"string", "integer", "array", "object"}[:2+min(max(depth, 0), 1)*2]).Draw(t, "")
	}
	switch {
	case s.Nullable && rapid.IntRange(0, 4).Draw(t, "") == 4:
		return nil
	case kind == "string":
		return strings.Repeat("x", rapid.IntRange(0, 3).Draw(t, ""))
	case kind == "integer":
		return rapid.Int64Range(0, 3).Draw(t, "")
	case kind == "array":
		items := []any{}
		for range rapid.IntRange(0, 2).Draw(t, "") {
			items = append(items, drawValue(t, itemsOf(s), depth-1))
		}
		return items
	}
	fields := map[string]any{}
	for _, name := range []string{"a", "b", "c"} {
		if rapid.IntRange(0, 3).Draw(t, "") < 3 {
			fields[name] = drawValue(t, member(s, name), depth-1)
		}
	}
	return fields
}

// The server's own libraries are the judge: whatever they would prune or refuse, some change must account for.
func TestNoHarmWithoutAChange(t *testing.T) {
	harmed := 0
	rapid.Check(t, func(t *rapid.T) {
		spec := drawSchema(t, 2)
		before, beforeErr := schemacheck.Compile(withSpec(spec))
		for range 10 {
			edited := drawEdit(t, spec)
			after, afterErr := schemacheck.Compile(withSpec(edited))
			if beforeErr != nil || afterErr != nil {
				t.Fatal(beforeErr, afterErr)
			}
			object := map[string]any{"spec": drawValue(t, &spec, 3)}
			before.Prune(object)
			if len(before.UpdateFaults(t.Context(), object)) > 0 {
				continue
			}
			lost, invalid := harm(t.Context(), &unstructured.Unstructured{Object: object}, before, after)
			if len(lost)+len(invalid) > 0 {
				harmed++
				if len(schemaChanges("", withSpec(spec), withSpec(edited))) == 0 {
					text, _ := json.Marshal([]any{spec, edited, object})
					t.Fatalf("no change explains %q and %q: %s", lost, invalid, text)
				}
			}
		}
	})
	if harmed == 0 {
		t.Error("no drawn object was harmed")
	}
}

func TestMergeKeepsWhatTheTypeLacks(t *testing.T) {
	const keyed = "{properties: {l: {x-kubernetes-list-map-keys: [id]}}}"
	for name, test := range map[string]struct{ schema, stored, before, after, want string }{
		"nested":       {"{}", "{s: {a: 1, x: 1}, x: 2}", "{s: {a: 1}}", "{s: {a: 2}}", "{s: {a: 2, x: 1}, x: 2}"},
		"cleared":      {"{}", "{s: {a: 1, x: 1}}", "{s: {a: 1}}", "{}", "{}"},
		"seen as zero": {"{}", "{s: {x: 1}, z: 0}", "{}", "{s: {a: 1}}", "{s: {a: 1, x: 1}, z: 0}"},
		"never stored": {"{}", "{a: 1}", "{a: 1, b: 0}", "{a: 2, b: 0}", "{a: 2}"},
		"reordered": {
			"{}", "{l: [{a: 1, x: 1}, {a: 2, x: 2}]}", "{l: [{a: 1}, {a: 2}]}", "{l: [{a: 2}, {a: 1}]}",
			"{l: [{a: 2, x: 2}, {a: 1, x: 1}]}",
		},
		"edited": {
			"{}", "{l: [{a: 1, x: 1}, {a: 2, x: 2}]}", "{l: [{a: 1}, {a: 2}]}", "{l: [{a: 0}, {a: 1}, {a: 3}]}",
			"{l: [{a: 0}, {a: 1, x: 1}, {a: 3, x: 2}]}",
		},
		"named": {
			"{}", "{l: [{name: p, x: 1}, {name: q, x: 2}]}", "{l: [{name: p}, {name: q}]}",
			"{l: [{name: r}, {name: q, a: 1}]}", "{l: [{name: r}, {name: q, a: 1, x: 2}]}",
		},
		"keyed": {
			keyed, "{l: [{id: 1, x: 1}, {id: 2, x: 2}]}", "{l: [{id: 1}, {id: 2}]}",
			"{l: [{id: 2, a: 1}, {id: 3}]}", "{l: [{id: 2, a: 1, x: 2}, {id: 3}]}",
		},
	} {
		fields := func(text string) map[string]any { return parse[map[string]any](t, text) }
		got := mergeFields(fields(test.stored), fields(test.before), fields(test.after), parse[*props](t, test.schema))
		if diff := cmp.Diff(fields(test.want), got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

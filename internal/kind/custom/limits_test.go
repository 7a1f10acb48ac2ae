package custom

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/coracle/coracle/internal/bounds"
)

// addDefaults gives some of a schema's nodes a default.
func (g generator) addDefaults(s *props) {
	if g.oneIn(3) {
		text, _ := json.Marshal(g.value(s))
		s.Default = new(raw(string(text)))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		property := s.Properties[name]
		g.addDefaults(&property)
		s.Properties[name] = property
	}
	if s.Items != nil {
		g.addDefaults(s.Items.Schema)
	}
	if s.AdditionalProperties != nil {
		g.addDefaults(s.AdditionalProperties.Schema)
	}
}

func TestDefaultsAreTheLibrarys(t *testing.T) {
	g, counts := newGenerator(t), map[string]int{}
	size := func(value any) int64 {
		text, err := json.Marshal(value)
		check(t, err)
		return int64(len(text))
	}
	for range 1500 {
		root := g.object(g.IntN(3))
		g.addDefaults(&root)
		_, structural, err := definitionOf(t, root).parseSchema()
		check(t, err)
		compiled := compileDefaults(structural)
		for range 12 {
			value := g.value(&root)
			if value == nil {
				continue
			}
			want := runtime.DeepCopyJSONValue(value)
			defaulting.Default(want, structural)
			unchanged, added, growth := reflect.DeepEqual(value, want), size(want)-size(value), compiled.growth(value, hugeSize)
			// The estimate counts a comma after every member, and does not subtract a null that is replaced.
			if unchanged != (growth == 0) || growth < added || growth > max(2*added, added+20) {
				t.Fatalf("estimated %d bytes for the %d from %v to %v", growth, added, value, want)
			}
			if got := compiled.apply(value); !reflect.DeepEqual(got, want) {
				t.Fatalf("got %v; the library has %v", got, want)
			}
			counts[map[bool]string{true: "unchanged", false: "defaulted"}[unchanged]]++
		}
	}
	atLeast(t, counts, 2000, "unchanged", "defaulted")
}

func sortedTexts(errs field.ErrorList) []string {
	var texts []string
	for _, err := range errs {
		texts = append(texts, err.Error())
	}
	slices.Sort(texts)
	return texts
}

func TestCappedValidationGivesTheLibrarysErrors(t *testing.T) {
	g, counts := newGenerator(t), map[string]int{}
	g.strict = true
	for range 1000 {
		root := g.object(g.IntN(3))
		internal, _, err := definitionOf(t, root).parseSchema()
		check(t, err)
		ours, err := newScreenedValidator(Environment{}, internal)
		check(t, err)
		library, _, err := schemavalidation.NewSchemaValidator(internal)
		check(t, err)
		for range 8 {
			old := g.value(&root)
			value := g.nudge(old)
			judge := func(by schemavalidation.SchemaValidator) [2][]string {
				return [2][]string{
					sortedTexts(schemavalidation.ValidateCustomResource(nil, value, by)),
					sortedTexts(schemavalidation.ValidateCustomResourceUpdate(nil,
						value, old, by, schemavalidation.WithRatcheting(nil))),
				}
			}
			got, want := judge(ours), judge(library)
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("from %v to %v: got %q; the library has %q", old, value, got, want)
			}
			if len(want[1]) > 0 {
				counts["invalid"]++
			}
			if len(want[1]) < len(want[0]) {
				counts["ratcheted"]++
			}
		}
	}
	atLeast(t, counts, 500, "invalid", "ratcheted")
}

func TestCapKeepsTheVerdictOfEachBranch(t *testing.T) {
	each := func(item props) props { return props{Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &item}} }
	fails, holds := each(props{Minimum: new(1.0)}), each(props{Maximum: new(1.0)})
	zeros := slices.Repeat([]any{int64(0)}, 2*bounds.MaxCauses)
	for i, schema := range []props{
		fails, {AllOf: []props{holds, fails}}, {AnyOf: []props{fails, holds}}, {AnyOf: []props{fails, fails}},
		{OneOf: []props{fails, holds}}, {OneOf: []props{holds, fails, holds}}, {Not: &fails}, {Not: &props{Not: &fails}},
	} {
		internal, _, err := definitionOf(t, props{Type: "object", Properties: map[string]props{"a": schema}}).parseSchema()
		check(t, err)
		ours, err := newScreenedValidator(Environment{}, internal)
		check(t, err)
		library, _, err := schemavalidation.NewSchemaValidator(internal)
		check(t, err)
		got, want := ours.Validate(map[string]any{"a": zeros}), library.Validate(map[string]any{"a": zeros})
		if got.IsValid() != want.IsValid() || len(got.Errors) > bounds.MaxCauses+1 {
			t.Errorf("schema %d: got %d errors; the library has %d", i, len(got.Errors), len(want.Errors))
		}
	}
}

func TestRulesRefuseHugeQuantitiesAndAreOtherwiseTheLibrarys(t *testing.T) {
	for _, rule := range []string{
		`quantity(self.a).isLessThan(quantity('10'))`,
		`!isQuantity(self.a) || sign(quantity(self.a)) < 0`,
		"quantity // (\n (self.a // )\n).compareTo(quantity(r'5')) < 0",
		`self.a != "quantity(\")" && self.a != r'\' && self.a != '''it's )''' && [self.a].all(q, sign(quantity((q))) > 0)`,
		`quantity(isQuantity(self.a) ? self.a : '0').add(1).isInteger()`,
	} {
		root := props{
			Type: "object", Properties: map[string]props{"a": {Type: "string"}},
			XValidations: apiextensionsv1.ValidationRules{{Rule: rule}},
		}
		_, structural, err := definitionOf(t, root).parseSchema()
		check(t, err)
		judge := func(by *cel.Validator, text string) string {
			errs, _ := by.Validate(t.Context(), nil, structural, map[string]any{"a": text}, nil, celconfig.RuntimeCELCostBudget)
			return strings.Join(sortedTexts(errs), "\n")
		}
		ours, library := compileCEL(structural), cel.NewValidator(structural, true, celconfig.PerCallLimit)
		for _, text := range []string{"1", "-1", "20Gi", "1e999", "1e-0999", "much", strings.Repeat("long", 100)} {
			if got, want := judge(ours, text), judge(library, text); got != want || strings.Contains(want, "compile") {
				t.Errorf("%s on %s: got %q; the library has %q", rule, text, got, want)
			}
		}
		for _, text := range []string{"1e999999999", "-1.5E-01000", strings.Repeat("9", 300)} {
			if got := judge(ours, text); !strings.Contains(got, "a quantity may have") || strings.Contains(got, "matches") {
				t.Errorf("%s on %.20s: got %q", rule, text, got)
			}
		}
	}
}

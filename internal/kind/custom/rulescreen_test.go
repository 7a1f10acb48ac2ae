package custom

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/coracle/coracle/internal/kind/plainjson"
)

// addRules gives a rule to a few nodes of a schema.
func (g generator) addRules(s *props) {
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		property := s.Properties[name]
		g.addRules(&property)
		s.Properties[name] = property
	}
	rules := []string{"self == oldSelf", "self != oldSelf", "oldSelf.hasValue()", "!oldSelf.hasValue() || oldSelf.value() == self"}
	switch {
	case s.Items != nil:
		g.addRules(s.Items.Schema)
		rules = append(rules, "size(self) < 2", "self.all(a, self.exists_one(b, a == b))")
	case s.AdditionalProperties != nil:
		g.addRules(s.AdditionalProperties.Schema)
		rules = append(rules, "'k1' in self", "self.all(key, self[key] == self[key])")
	case s.Properties != nil:
		rules = append(rules, "has(self.a)", "!has(self.b) || has(self.c__dot__d)", "self.a == self.a")
	case s.Type == "string":
		rules = append(rules, "self != 'a'", "size(self) < 3")
	case s.Type == "integer":
		rules = append(rules, "self < 3", "6 / self != 0")
	}
	if s.Type == "" || !g.oneIn(5) {
		return
	}
	rule := apiextensionsv1.ValidationRule{Rule: oneOf(g, rules...)}
	if slices.Contains(rules[2:4], rule.Rule) {
		rule.OptionalOldSelf = new(true)
	}
	if g.oneIn(30) {
		s.AllOf = []props{{XValidations: apiextensionsv1.ValidationRules{rule}}}
	} else {
		s.XValidations = apiextensionsv1.ValidationRules{rule}
	}
}

// ruledSchema returns a random schema, and a function that holds its screen to the library and returns the verdict.
func (g generator) ruledSchema(t *testing.T) (props, func(t *testing.T, value, old any) string) {
	root := g.object(g.IntN(2))
	g.addRules(&root)
	if g.oneIn(5) {
		root.XValidations = append(root.XValidations, apiextensionsv1.ValidationRule{Rule: "self.metadata.name == 'a'"})
	}
	_, structural, err := definitionOf(t, root).parseSchema()
	check(t, err)
	screen, library := newRuleScreen(structural), compileCEL(structural)
	if library != nil && !hasRules(structural) {
		t.Fatalf("only the library finds a rule in %v", root)
	}
	return root, func(t *testing.T, value, old any) string {
		if screen == nil {
			return "without a screen"
		}
		errs, _ := library.Validate(t.Context(), nil, structural, value, old, celconfig.RuntimeCELCostBudget)
		if passes := screen.passes(t.Context(), value, old, new(uint64(screenBudget))); passes != (len(errs) == 0) {
			schema, _ := json.Marshal(root)
			t.Fatalf("%#v after %#v passes: %t, and the library finds %v, in %s", value, old, passes, errs, schema)
		}
		return map[bool]string{true: "passed", false: "refused"}[len(errs) == 0]
	}
}

func TestRuleScreenAgreesWithTheLibrary(t *testing.T) {
	g, counts := newGenerator(t), map[string]int{}
	for range 120 {
		root, agrees := g.ruledSchema(t)
		for range 30 {
			old := g.value(&root)
			if fields, isObject := old.(map[string]any); isObject {
				fields["metadata"] = map[string]any{"name": oneOf(g, "a", "a", "a", "b")}
			}
			counts[agrees(t, old, nil)]++
			counts[agrees(t, g.nudge(old), old)]++
		}
	}
	atLeast(t, counts, 700, "passed", "refused")
}

// The first input chooses the schema.
func FuzzRuleScreenAgreesWithTheLibrary(f *testing.F) {
	f.Add(uint8(1), []byte(`{"metadata":{"name":"a"},"a":[{"name":"a","port":1}],"b":{"a":1,"k1":"a"},"c.d":"a"}`), []byte(`{"a":[],"b":{"a":2}}`))
	schemas := map[uint8]func(t *testing.T, value, old any) string{}
	f.Fuzz(func(t *testing.T, seed uint8, data, oldData []byte) {
		if schemas[seed] == nil {
			_, schemas[seed] = generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}.ruledSchema(t)
		}
		var old any
		if fields, plain := plainjson.Decode(oldData); plain {
			old = fields
		}
		if fields, plain := plainjson.Decode(data); plain {
			schemas[seed](t, fields, old)
		}
	})
}

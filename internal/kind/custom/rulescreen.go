package custom

import (
	"context"
	"slices"
	"sync"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/coracle/coracle/internal/kind/expression"
)

// ruleScreen is a fast path that accepts a value for which all the CEL rules of a schema hold. It runs the programs
// that the library compiles, on a view of the schema that is built once: the library's own copies all the properties of
// an object whenever a rule reads one. A value that it does not pass goes to the library, which words the errors.
type ruleScreen struct {
	// self is the schema by which the node's own rules see its value.
	self  common.Schema
	rules []screenedRule
	// properties, items and additional lead to further rules.
	properties        map[string]*ruleScreen
	items, additional *ruleScreen
}

type screenedRule struct {
	cel.CompilationResult
	optionalOldSelf bool
}

// screenBudget keeps what the screen spends on an object that then fails to a small part of the library's budget.
const screenBudget = celconfig.RuntimeCELCostBudget / 10

// newRuleScreen returns nil for a schema that has no rule, or one which only the library can place or compile.
func newRuleScreen(root *structuralschema.Structural) *ruleScreen {
	screen, _ := screenOf(root, model.SchemaDeclType(root, true), true)
	return screen
}

// screenOf returns nil and true for a node that leads to no rule, and nil and false for one that needs the library.
func screenOf(node *structuralschema.Structural, declared *apiservercel.DeclType, isResource bool) (*ruleScreen, bool) {
	if declared == nil || (node.ValueValidation != nil && slices.ContainsFunc(node.ValueValidation.AllOf, branchHasRules)) {
		return nil, !hasRules(node)
	}
	s := &ruleScreen{properties: map[string]*ruleScreen{}}
	ok := len(node.XValidations) == 0 || s.compile(*node, declared)
	below := func(child *structuralschema.Structural, declared *apiservercel.DeclType) *ruleScreen {
		if child == nil || !ok {
			return nil
		}
		var screen *ruleScreen
		screen, ok = screenOf(child, declared, child.XEmbeddedResource)
		return screen
	}
	s.items = below(node.Items, declared.ElemType)
	if node.AdditionalProperties != nil {
		s.additional = below(node.AdditionalProperties.Structural, declared.ElemType)
	}
	for name, property := range node.Properties {
		var propertyType *apiservercel.DeclType
		if escaped, reachable := apiservercel.Escape(name); reachable && declared.Fields[escaped] != nil {
			propertyType = declared.Fields[escaped].Type
		}
		if screen := below(&property, propertyType); screen != nil {
			s.properties[name] = screen
		}
	}
	if !ok || (len(s.rules)+len(s.properties) == 0 && s.items == nil && s.additional == nil) {
		return nil, ok
	}
	s.self = newSchemaView(node)
	if isResource {
		s.self = s.self.WithTypeAndObjectMeta()
	}
	return s, true
}

func (s *ruleScreen) compile(node structuralschema.Structural, declared *apiservercel.DeclType) bool {
	written := node.XValidations
	node.XValidations = make(apiextensionsv1.ValidationRules, len(written))
	for i, rule := range written {
		node.XValidations[i] = apiextensionsv1.ValidationRule{Rule: expression.GuardQuantities(rule.Rule), OptionalOldSelf: rule.OptionalOldSelf}
	}
	results, err := cel.Compile(&node, declared, celconfig.PerCallLimit,
		environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()), cel.StoredExpressionsEnvLoader())
	for i, result := range results {
		if result.Error != nil || result.Program == nil {
			return false
		}
		optional := written[i].OptionalOldSelf
		s.rules = append(s.rules, screenedRule{CompilationResult: result, optionalOldSelf: optional != nil && *optional})
	}
	return err == nil
}

// passes takes the cost of the rules from the budget. old is nil if the value has no earlier one.
func (s *ruleScreen) passes(ctx context.Context, value, old any, budget *uint64) bool {
	if s == nil || value == nil {
		return true
	}
	if !s.holds(ctx, value, old, budget) {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		earlier, _ := old.(map[string]any)
		for name, property := range s.properties {
			if !property.passes(ctx, value[name], earlier[name], budget) {
				return false
			}
		}
		if s.additional == nil {
			return true
		}
		for name, member := range value {
			if !s.additional.passes(ctx, member, earlier[name], budget) {
				return false
			}
		}
	case []any:
		if s.items == nil {
			return true
		}
		oldItems, _ := old.([]any)
		earlier := common.MakeMapList(s.self, oldItems)
		return !slices.ContainsFunc(value, func(item any) bool { return !s.items.passes(ctx, item, earlier.Get(item), budget) })
	}
	return true
}

// holds evaluates the node's own rules.
func (s *ruleScreen) holds(ctx context.Context, value, old any, budget *uint64) bool {
	for _, rule := range s.rules {
		variables := &ruleVariables{}
		switch {
		case !rule.UsesOldSelf:
		case old == nil && !rule.optionalOldSelf:
			continue
		case old == nil:
			variables.oldSelf = types.OptionalNone
		case rule.optionalOldSelf:
			variables.oldSelf = types.OptionalOf(common.UnstructuredToVal(old, s.self))
		default:
			variables.oldSelf = common.UnstructuredToVal(old, s.self)
		}
		variables.self = common.UnstructuredToVal(value, s.self)
		result, details, err := rule.Program.ContextEval(ctx, variables)
		if err != nil || result != types.True || details == nil || details.ActualCost() == nil || *details.ActualCost() >= *budget {
			return false
		}
		*budget -= *details.ActualCost()
	}
	return true
}

// ruleVariables implements interpreter.Activation.
type ruleVariables struct{ self, oldSelf ref.Val }

func (v *ruleVariables) ResolveName(name string) (any, bool) {
	if name == cel.OldScopedVarName {
		return v.oldSelf, v.oldSelf != nil
	}
	return v.self, name == cel.ScopedVarName
}

func (*ruleVariables) Parent() interpreter.Activation { return nil }

// schemaView is the library's view of a schema for CEL, but keeps the views of the parts that rules have reached.
type schemaView struct {
	*model.Structural
	properties      func() map[string]common.Schema
	items, resource func() common.Schema
	additional      func() common.SchemaOrBool
}

func newSchemaView(node *structuralschema.Structural) common.Schema {
	if node == nil {
		return nil
	}
	view := &schemaView{Structural: &model.Structural{Structural: node}}
	view.items = sync.OnceValue(func() common.Schema { return newSchemaView(node.Items) })
	view.resource = sync.OnceValue(func() common.Schema { return newSchemaView(model.WithTypeAndObjectMeta(node)) })
	view.additional = sync.OnceValue(func() common.SchemaOrBool {
		if node.AdditionalProperties == nil {
			return nil
		}
		return additionalView{SchemaOrBool: view.Structural.AdditionalProperties(), schema: newSchemaView(node.AdditionalProperties.Structural)}
	})
	view.properties = sync.OnceValue(func() map[string]common.Schema {
		properties := view.Structural.Properties()
		for name, property := range node.Properties {
			properties[name] = newSchemaView(&property)
		}
		return properties
	})
	return view
}

func (v *schemaView) Properties() map[string]common.Schema      { return v.properties() }
func (v *schemaView) Items() common.Schema                      { return v.items() }
func (v *schemaView) AdditionalProperties() common.SchemaOrBool { return v.additional() }
func (v *schemaView) WithTypeAndObjectMeta() common.Schema      { return v.resource() }

type additionalView struct {
	common.SchemaOrBool
	schema common.Schema
}

func (v additionalView) Schema() common.Schema { return v.schema }

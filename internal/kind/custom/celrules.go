package custom

import (
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/coracle/coracle/internal/kind/expression"
)

// compileCEL compiles a schema's rules so that they refuse huge quantities. It returns nil if there are none.
//
// The library picks the CEL environment itself, so the guard has to be in the text that it compiles. It keeps the slices
// of rules for its error messages, so the authors' own text is put back into those afterwards.
func compileCEL(structural *structuralschema.Structural) *cel.Validator {
	var restore []func()
	// The visitor writes to the schema, which other requests are reading.
	own := structural.DeepCopy()
	guard := func(extensions *structuralschema.ValidationExtensions) bool {
		written := extensions.XValidations
		rules := slices.Clone(written)
		for i := range rules {
			rules[i].Rule = expression.GuardQuantities(rules[i].Rule)
			rules[i].MessageExpression = expression.GuardQuantities(rules[i].MessageExpression)
		}
		extensions.XValidations = rules
		restore = append(restore, func() { copy(rules, written) })
		return true
	}
	visitor := structuralschema.Visitor{
		Structural: func(s *structuralschema.Structural) bool {
			return len(s.XValidations) > 0 && guard(&s.ValidationExtensions)
		},
		NestedValueValidation: func(v *structuralschema.NestedValueValidation) bool {
			return len(v.XValidations) > 0 && guard(&v.ValidationExtensions)
		},
	}
	visitor.Visit(own)
	validator := cel.NewValidator(own, true, celconfig.PerCallLimit)
	for _, undo := range restore {
		undo()
	}
	return validator
}

// hasRules reports whether a schema has a rule anywhere.
func hasRules(node *structuralschema.Structural) bool {
	if node == nil {
		return false
	}
	for _, property := range node.Properties {
		if hasRules(&property) {
			return true
		}
	}
	return len(node.XValidations) > 0 || hasRules(node.Items) ||
		(node.AdditionalProperties != nil && hasRules(node.AdditionalProperties.Structural)) ||
		(node.ValueValidation != nil && slices.ContainsFunc(node.ValueValidation.AllOf, branchHasRules))
}

// branchHasRules is hasRules for a branch of allOf. No other sort of branch may have rules.
func branchHasRules(branch structuralschema.NestedValueValidation) bool {
	for _, property := range branch.Properties {
		if branchHasRules(property) {
			return true
		}
	}
	return len(branch.XValidations) > 0 || slices.ContainsFunc(branch.AllOf, branchHasRules) ||
		(branch.Items != nil && branchHasRules(*branch.Items)) ||
		(branch.AdditionalProperties != nil && branchHasRules(*branch.AdditionalProperties))
}

package custom

import (
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind/expression"
)

// EachSchema calls visit with each node of each of a CRD's schemas.
func EachSchema(crd *apiextensions.CustomResourceDefinition, visit func(*apiextensions.JSONSchemaProps)) {
	roots := []*apiextensions.CustomResourceValidation{crd.Spec.Validation}
	for _, version := range crd.Spec.Versions {
		roots = append(roots, version.Schema)
	}
	for _, root := range roots {
		if root != nil {
			crdvalidation.SchemaHas(root.OpenAPIV3Schema, func(node *apiextensions.JSONSchemaProps) bool {
				visit(node)
				return false
			})
		}
	}
}

// CheckCost refuses a CRD that the library would take too long to validate. old is nil for a new one.
// The library compiles every rule, and judges every default by its schema and its rules, with none of our limits.
func CheckCost(crd, old *apiextensions.CustomResourceDefinition) field.ErrorList {
	refuse := func(reason string) field.ErrorList {
		return field.ErrorList{field.Forbidden(field.NewPath("spec", "versions"), reason)}
	}
	if rules := countRules(crd); rules > expression.MaxCount && (old == nil || rules > countRules(old)) {
		return refuse(fmt.Sprintf("the schemas have %d validation rules; limit is %d", rules, expression.MaxCount))
	}
	if visits := countPathVisits(crd); visits > maxPathVisits && (old == nil || visits > countPathVisits(old)) {
		return refuse(fmt.Sprintf("the rules that have a fieldPath, times the fields below each, are %d; limit is %d; "+
			"move rules closer to their fields", visits, maxPathVisits))
	}
	var underRules []any
	var flood error
	EachSchema(crd, func(node *apiextensions.JSONSchemaProps) {
		if node.Default == nil {
			return
		}
		if crdvalidation.SchemaHas(node, parsesQuantities) {
			underRules = append(underRules, any(*node.Default))
		}
		if flood == nil {
			flood = firstDefaultError(node)
		}
	})
	if flood != nil {
		return refuse("a default has very many errors, such as: " + flood.Error())
	}
	if len(underRules) > 0 && expression.HasHugeQuantity(underRules) {
		return refuse(
			"a default has a quantity with too many digits, or too large an exponent, for the rules that apply to it")
	}
	return nil
}

func countRules(crd *apiextensions.CustomResourceDefinition) int {
	count := 0
	EachSchema(crd, func(node *apiextensions.JSONSchemaProps) { count += len(node.XValidations) })
	return count
}

// maxPathVisits keeps the library's check of the fieldPaths to about a second.
const maxPathVisits = 1_000_000

// countPathVisits counts the nodes that the library converts to check the fieldPaths. For each, it converts all that is below the rule.
func countPathVisits(crd *apiextensions.CustomResourceDefinition) (visits int) {
	EachSchema(crd, func(node *apiextensions.JSONSchemaProps) {
		paths := 0
		for _, rule := range node.XValidations {
			if rule.FieldPath != "" {
				paths++
			}
		}
		if paths > 0 {
			crdvalidation.SchemaHas(node, func(*apiextensions.JSONSchemaProps) bool {
				visits += paths
				return false
			})
		}
	})
	return visits
}

func parsesQuantities(node *apiextensions.JSONSchemaProps) bool {
	return slices.ContainsFunc(node.XValidations, func(rule apiextensions.ValidationRule) bool {
		return expression.ParsesQuantities(rule.Rule) || expression.ParsesQuantities(rule.MessageExpression)
	})
}

// firstDefaultError returns an error of a node's default, if that has more of them than an answer lists.
func firstDefaultError(node *apiextensions.JSONSchemaProps) error {
	// The validator panics on a reference. The library refuses such a schema, and then looks at no default.
	hasReference := func(inner *apiextensions.JSONSchemaProps) bool { return inner.Ref != nil }
	if countValues(*node.Default) <= bounds.MaxCauses || crdvalidation.SchemaHas(node, hasReference) {
		return nil
	}
	validator, err := newScreenedValidator(Environment{DisableFastPaths: true}, node)
	if err != nil {
		return nil //nolint:nilerr // the library reports what is wrong with the schema
	}
	if errs := validator.Validate(*node.Default).Errors; len(errs) > bounds.MaxCauses {
		return errs[0]
	}
	return nil
}

func countValues(value any) int {
	count := 1
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			count += countValues(child)
		}
	case []any:
		for _, child := range value {
			count += countValues(child)
		}
	}
	return count
}

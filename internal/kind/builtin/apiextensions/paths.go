package apiextensions

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/coracle/coracle/internal/kind/custom"
	"github.com/coracle/coracle/internal/panics"
)

// checkSelectableSchemas refuses selectableFields beside a schema that is empty or cannot be read as a structural one.
// The library's validation would look them up in it all the same, and panic.
func checkSelectableSchemas(spec *apiextensions.CustomResourceDefinitionSpec) (errs field.ErrorList) {
	check := func(path *field.Path, fields []apiextensions.SelectableField, schema *apiextensions.CustomResourceValidation) {
		if len(fields) == 0 || schema == nil {
			return
		}
		path = path.Child("schema", "openAPIV3Schema")
		switch structural, err := structuralschema.NewStructural(schema.OpenAPIV3Schema); {
		case err != nil:
			errs = append(errs, field.Invalid(path, "", err.Error()))
		case structural == nil:
			errs = append(errs, field.Required(path, "selectableFields need a schema"))
		default:
			for _, selectable := range fields {
				errs = append(errs, checkReach(path, selectable.JSONPath, structural)...)
			}
		}
	}
	// The internal type has at its top what all versions have in common.
	path := field.NewPath("spec")
	check(path, spec.SelectableFields, spec.Validation)
	for i, version := range spec.Versions {
		if version.Schema != nil && version.Schema.OpenAPIV3Schema != nil { // the library reports a version without one
			check(path.Child("versions").Index(i), version.SelectableFields, version.Schema)
		}
	}
	return errs
}

// checkRulePaths applies checkReach to the fieldPath of each validation rule.
func checkRulePaths(d *apiextensions.CustomResourceDefinition) (errs field.ErrorList) {
	custom.EachSchema(d, func(node *apiextensions.JSONSchemaProps) {
		hasPath := func(rule apiextensions.ValidationRule) bool { return rule.FieldPath != "" }
		if !slices.ContainsFunc(node.XValidations, hasPath) {
			return
		}
		// The conversion walks all that is below the node, so the node's rules share it.
		structural, err := structuralschema.NewStructural(node)
		if err != nil {
			return // the library reports a schema that cannot be read
		}
		for _, rule := range node.XValidations {
			if hasPath(rule) {
				errs = append(errs, checkReach(field.NewPath("spec", "versions"), rule.FieldPath, structural)...)
			}
		}
	})
	return errs
}

// checkReach refuses a path that leads into a value under a boolean additionalProperties.
// Such a value has no schema, and the library panics when it looks for the next step there.
func checkReach(at *field.Path, path string, schema *structuralschema.Structural) field.ErrorList {
	fault := panics.Catch(func() error {
		_, _, _ = cel.ValidFieldPath(path, schema) // the library's validation reports this error
		return nil
	})
	if fault == nil {
		return nil
	}
	return field.ErrorList{field.Invalid(at, path, "the path leads into a value that has no schema; give additionalProperties one")}
}

package apiextensions

import (
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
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

package apiextensions

import (
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"

	"github.com/coracle/coracle/internal/fieldpath"
)

// indexWarnings lists what is wrong with the annotation that declares a CRD's indexes. None of it refuses the CRD.
func indexWarnings(d *apiextensions.CustomResourceDefinition) []string {
	paths, problems := fieldpath.ParseIndexed(d.Annotations[fieldpath.IndexAnnotation])
	for _, path := range paths {
		inVersion := func(version apiextensions.CustomResourceDefinitionVersion) bool {
			validation, err := apiextensions.GetSchemaForVersion(d, version.Name)
			return err != nil || validation == nil || mayBeScalar(validation.OpenAPIV3Schema, path.Steps())
		}
		steps := path.Steps()
		inMetadata := steps[0] == "metadata" && len(steps) > 1
		if !inMetadata && !slices.ContainsFunc(d.Spec.Versions, inVersion) {
			problems = append(problems, fmt.Sprintf("no version's schema has a string, a number or a boolean at %s", path))
		}
	}
	for i, problem := range problems {
		problems[i] = fmt.Sprintf("metadata.annotations[%s]: %s", fieldpath.IndexAnnotation, problem)
	}
	return problems
}

// mayBeScalar reports whether a schema allows a value other than a list or an object at a path below it.
func mayBeScalar(schema *apiextensions.JSONSchemaProps, steps []string) bool {
	if schema == nil {
		return true
	}
	if len(steps) == 0 {
		return schema.Type != "object" && schema.Type != "array"
	}
	if property, has := schema.Properties[steps[0]]; has {
		return mayBeScalar(&property, steps[1:])
	}
	switch _, err := strconv.Atoi(steps[0]); {
	case schema.Items != nil:
		return err == nil && mayBeScalar(schema.Items.Schema, steps[1:])
	case schema.AdditionalProperties != nil:
		return mayBeScalar(schema.AdditionalProperties.Schema, steps[1:])
	default:
		return schema.XEmbeddedResource || (schema.XPreserveUnknownFields != nil && *schema.XPreserveUnknownFields)
	}
}

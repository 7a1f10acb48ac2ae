// Package schemacheck prunes, defaults and validates custom objects as a server would, with the server's libraries.
package schemacheck

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Schema is the compiled schema of one version of a kind.
type Schema struct {
	shape  *structural.Structural
	values validation.SchemaValidator
	rules  *cel.Validator
}

// Compile fails if the schema is not structural.
func Compile(schema *apiextensionsv1.JSONSchemaProps) (*Schema, error) {
	var neutral apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(schema, &neutral, nil); err != nil {
		return nil, err
	}
	shape, err := structural.NewStructural(&neutral)
	if err != nil {
		return nil, err
	}
	// The pruning and validation libraries assume a structural schema.
	if err := structural.ValidateStructural(nil, shape).ToAggregate(); err != nil {
		return nil, err
	}
	values, _, err := validation.NewSchemaValidator(&neutral)
	if err != nil {
		return nil, err
	}
	return &Schema{
		shape:  shape,
		values: values,
		rules:  cel.NewValidator(shape, true, celconfig.PerCallLimit),
	}, nil
}

// Prune takes out of an object the fields that the schema has no place for.
func (s *Schema) Prune(object map[string]any) {
	pruning.Prune(object, s.shape, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, s.shape)
}

// Default fills in the schema's defaults.
func (s *Schema) Default(object map[string]any) { defaulting.Default(object, s.shape) }

// CreateFaults validates a create of the object.
func (s *Schema) CreateFaults(ctx context.Context, object map[string]any) []string {
	return s.faults(ctx, object, nil)
}

// UpdateFaults validates an update that changes nothing, without ratcheting.
func (s *Schema) UpdateFaults(ctx context.Context, object map[string]any) []string {
	return s.faults(ctx, object, object)
}

func (s *Schema) faults(ctx context.Context, object map[string]any, old any) []string {
	errs := slices.Concat(
		validation.ValidateCustomResource(nil, object, s.values),
		objectmeta.Validate(ctx, nil, object, s.shape, false),
		listtype.ValidateListSetsAndMaps(nil, s.shape, object),
	)
	// A rule cannot be evaluated on a value of the wrong type.
	if !slices.ContainsFunc(errs, func(err *field.Error) bool { return err.Type == field.ErrorTypeTypeInvalid }) {
		broken, _ := s.rules.Validate(ctx, nil, s.shape, object, old, celconfig.RuntimeCELCostBudget)
		errs = append(errs, broken...)
	}
	var faults []string
	for _, err := range errs {
		detail := err.Detail
		if detail == "" {
			detail = err.Type.String()
		}
		faults = append(faults, strings.TrimPrefix(err.Field+": ", "<nil>: ")+
			strings.TrimPrefix(detail, err.Field+" in body "))
	}
	slices.Sort(faults)
	return slices.Compact(faults)
}

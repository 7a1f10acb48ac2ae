package crd

import (
	"context"
	"maps"
	"slices"
	"strconv"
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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// compiledSchema treats an object as a server would.
type compiledSchema struct {
	shape  *structural.Structural
	values validation.SchemaValidator
	rules  *cel.Validator
}

func compile(schema *props) (*compiledSchema, error) {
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
	return &compiledSchema{
		shape:  shape,
		values: values,
		rules:  cel.NewValidator(shape, true, celconfig.PerCallLimit),
	}, nil
}

// harm returns the fields of an object that the later schema prunes, and the rules that only it finds broken.
// The earlier schema may be nil.
func harm(
	ctx context.Context, object *unstructured.Unstructured, before, after *compiledSchema,
) (lost, invalid []string) {
	kept := runtime.DeepCopyJSON(object.Object)
	pruning.Prune(kept, after.shape, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(kept, after.shape)
	lost = missing("", object.Object, kept)
	defaulting.Default(kept, after.shape)
	invalid = after.faults(ctx, kept)
	if len(invalid) > 0 && before != nil {
		already := before.faults(ctx, object.Object)
		invalid = slices.DeleteFunc(invalid, func(fault string) bool { return slices.Contains(already, fault) })
	}
	return lost, invalid
}

// faults validates a write of the object that changes nothing.
func (s *compiledSchema) faults(ctx context.Context, object map[string]any) []string {
	errs := slices.Concat(
		validation.ValidateCustomResource(nil, object, s.values),
		objectmeta.Validate(ctx, nil, object, s.shape, false),
		listtype.ValidateListSetsAndMaps(nil, s.shape, object),
	)
	// A rule cannot be evaluated on a value of the wrong type.
	if !slices.ContainsFunc(errs, func(err *field.Error) bool { return err.Type == field.ErrorTypeTypeInvalid }) {
		broken, _ := s.rules.Validate(ctx, nil, s.shape, object, object, celconfig.RuntimeCELCostBudget)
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

// missing returns the paths that pruning took out of a value.
func missing(path string, whole, pruned any) []string {
	var paths []string
	switch whole := whole.(type) {
	case map[string]any:
		left, _ := pruned.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(whole)) {
			inner := strings.TrimPrefix(path+"."+name, ".")
			if value, has := left[name]; has {
				paths = append(paths, missing(inner, whole[name], value)...)
			} else {
				paths = append(paths, inner)
			}
		}
	case []any:
		left, _ := pruned.([]any)
		for i := range left {
			paths = append(paths, missing(path+"["+strconv.Itoa(i)+"]", whole[i], left[i])...)
		}
	}
	return paths
}

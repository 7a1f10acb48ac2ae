package apiextensions

import (
	"context"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/custom"
)

// withInternal calls validate with both objects in the type that upstream's checks take.
func withInternal(
	check *define.Checker, d, old *crd, validate func(d, old *apiextensions.CustomResourceDefinition) field.ErrorList,
) {
	internal, err := toInternal(d)
	var internalOld *apiextensions.CustomResourceDefinition
	if err == nil && old != nil {
		internalOld, err = toInternal(old)
	}
	if err != nil {
		check.Add(field.InternalError(field.NewPath("spec"), err))
		return
	}
	check.Add(validate(internal, internalOld)...)
}

func validateDefinition(ctx context.Context, check *define.Checker, d, old *crd) {
	withInternal(check, d, old, func(d, old *apiextensions.CustomResourceDefinition) field.ErrorList {
		errs := custom.CheckCost(d, old)
		if len(errs) > 0 {
			return errs
		}
		if errs = append(checkSelectableSchemas(&d.Spec), checkRulePaths(d)...); len(errs) > 0 {
			return errs
		}
		var known sets.Set[string]
		if old == nil {
			errs = crdvalidation.ValidateCustomResourceDefinition(ctx, d)
		} else {
			errs = crdvalidation.ValidateCustomResourceDefinitionUpdate(ctx, d, old)
			known = sets.New(append(schemaWarnings(old), indexWarnings(old)...)...)
		}
		for _, text := range append(schemaWarnings(d), indexWarnings(d)...) {
			if len(errs) == 0 && !known.Has(text) {
				warning.AddWarning(ctx, "", text)
			}
		}
		return errs
	})
}

func validateDefinitionStatus(ctx context.Context, check *define.Checker, d, old *crd) {
	withInternal(check, d, old, func(d, old *apiextensions.CustomResourceDefinition) field.ErrorList {
		return crdvalidation.ValidateUpdateCustomResourceDefinitionStatus(ctx, d, old)
	})
}

// schemaWarnings lists what is allowed in a schema, but will not do what its author expects.
func schemaWarnings(d *apiextensions.CustomResourceDefinition) []string {
	var warnings []string
	compatibility := environment.DefaultCompatibilityVersion()
	inspect := func(s *apiextensions.JSONSchemaProps) {
		if s.Format != "" {
			typed := new(spec.Schema).Typed(s.Type, s.Format)
			for _, format := range schemavalidation.GetUnrecognizedFormats(typed, compatibility) {
				warnings = append(warnings, fmt.Sprintf("unrecognized format %q", format))
			}
		}
		if s.XListType != nil && *s.XListType == "set" && s.Items != nil && s.Items.Schema != nil {
			if item := s.Items.Schema.Type; item == "object" || item == "array" {
				warnings = append(warnings, fmt.Sprintf(
					"x-kubernetes-list-type: set for items of type %q is not supported by server-side apply or CEL "+
						"validation rules", item))
			}
		}
	}
	custom.EachSchema(d, inspect)
	return warnings
}

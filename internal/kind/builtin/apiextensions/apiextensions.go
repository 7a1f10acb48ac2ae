// Package apiextensions defines the kinds of the API group apiextensions.k8s.io.
package apiextensions

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/warning"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/builtin/define"
	"github.com/coracle/coracle/internal/kind/custom"
)

type crd = apiextensionsv1.CustomResourceDefinition

// Kinds returns the group's kinds.
func Kinds() []define.Row {
	return []define.Row{definitions()}
}

func definitions() define.Row {
	return define.Kind(define.Names{
		Version:    apiextensionsv1.SchemeGroupVersion,
		Resource:   "customresourcedefinitions",
		ShortNames: []string{"crd", "crds"},
		Categories: define.CategoryExtensions(),
		Status:     true,
	}, func(env define.Environment) define.Behavior[crd] {
		return define.Behavior[crd]{
			ValidatesMetadata:       true,
			Generation:              true,
			RequiresResourceVersion: true,
			Defaults:                apiextensionsv1.SetObjectDefaults_CustomResourceDefinition,
			Prepare:                 prepareDefinition,
			Validate:                validateDefinition,
			ValidateStatus:          validateDefinitionStatus,
			Finish: func(ctx context.Context, d, old *crd) error {
				return setAcceptedStatus(ctx, env, d, old)
			},
			Claims:   acceptedClaims,
			Detach:   detachVersions,
			Columns:  definitionColumns(),
			Deletion: kind.Deletion{Begin: func(obj kind.Object) { beginCleanup(define.As[crd](obj)) }},
		}
	})
}

func detachVersions(d *crd) (attach func()) {
	versions := d.Spec.Versions
	d.Spec.Versions = slices.Clone(versions)
	for i := range versions {
		d.Spec.Versions[i].Schema = nil
	}
	return func() { d.Spec.Versions = versions }
}

func toInternal(d *crd) (*apiextensions.CustomResourceDefinition, error) {
	internal := &apiextensions.CustomResourceDefinition{}
	return internal, apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(d,
		internal, nil)
}

func prepareDefinition(_ context.Context, d, _ *crd, _ user.Info) error {
	// A round trip through the internal type gives defaults and enums one spelling, so that equal specs compare equal.
	internal, err := toInternal(d)
	if err != nil {
		return err
	}
	var regular crd
	fromInternal := apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition
	if err := fromInternal(internal, &regular, nil); err != nil {
		return err
	}
	d.Spec = regular.Spec
	if storage, err := apihelpers.GetCRDStorageVersion(d); err == nil && !apihelpers.IsStoredVersion(d, storage) {
		d.Status.StoredVersions = append(d.Status.StoredVersions, storage)
	}
	return nil
}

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
		if errs = checkSelectableSchemas(&d.Spec); len(errs) > 0 {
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
						"validation rules",
					item))
			}
		}
	}
	custom.EachSchema(d, inspect)
	return warnings
}

func beginCleanup(d *crd) {
	if !apihelpers.CRDHasFinalizer(d, apiextensionsv1.CustomResourceCleanupFinalizer) {
		d.Finalizers = append(d.Finalizers, apiextensionsv1.CustomResourceCleanupFinalizer)
	}
	SetCondition(d, apiextensionsv1.Terminating, true, "InstanceDeletionPending",
		"CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon")
}

func definitionColumns() []define.Column[crd] {
	established := define.Column[crd]{
		Cell: func(d *crd) any { return apihelpers.IsCRDConditionTrue(d, apiextensionsv1.Established) },
	}
	established.Name = "Established"
	return []define.Column[crd]{
		define.NameColumn[crd](),
		define.TextColumn("Scope", func(d *crd) string { return string(d.Spec.Scope) }),
		define.TextColumn("Versions", func(d *crd) string {
			var served []string
			for _, version := range d.Spec.Versions {
				if version.Served && version.Storage {
					served = append(served, version.Name+"(storage)")
				} else if version.Served {
					served = append(served, version.Name)
				}
			}
			slices.Sort(served)
			return strings.Join(served, ",")
		}),
		define.CreatedColumn[crd](),
		define.TextColumn("Group", func(d *crd) string { return d.Spec.Group }).Wide(),
		define.TextColumn("Kind", func(d *crd) string { return d.Spec.Names.Kind }).Wide(),
		define.TextColumn("ShortNames", func(d *crd) string { return strings.Join(d.Spec.Names.ShortNames, ",") }).Wide(),
		established.WithType("boolean").Wide(),
	}
}

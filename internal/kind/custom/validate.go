package custom

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	schemavalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/warning"

	"github.com/coracle/coracle/internal/kind"
)

// validators are the compiled checks of one version.
type validators struct {
	structural     *structuralschema.Structural
	outline        *outline
	embeds         bool
	object, status schemavalidation.SchemaValidator
	// rules is nil if the schema has no CEL. It compiles that on its first call, which a screen can put off for good.
	rules      func() *cel.Validator
	ruleScreen *ruleScreen
}

func newValidators(
	env Environment, props *apiextensions.JSONSchemaProps, structural *structuralschema.Structural, outline *outline, embeds bool,
) (*validators, error) {
	v := &validators{structural: structural, outline: outline, embeds: embeds}
	if hasRules(structural) {
		v.rules = sync.OnceValue(func() *cel.Validator { return compileCEL(structural) })
		if !env.DisableFastPaths {
			v.ruleScreen = newRuleScreen(structural)
		}
	}
	var err error
	if v.object, err = newScreenedValidator(env, props); err != nil {
		return nil, err
	}
	if status, has := props.Properties["status"]; has {
		v.status, err = newScreenedValidator(env, &status)
	}
	return v, err
}

func (v *version) validators() (*validators, error) {
	compiled, err := v.schema.Get()
	if err != nil {
		return nil, err
	}
	return compiled.validators()
}

func (v *version) validate(ctx context.Context, write kind.Write) (field.ErrorList, error) {
	checks, err := v.validators()
	if err != nil {
		return nil, err
	}
	fields, changes := content(write.Object), checks.correlate(write)
	errs := v.validateType(write.Object)
	if len(errs) == 0 {
		if write.Old == nil {
			errs = slices.Concat(
				metavalidation.ValidateObjectMetaAccessor(write.Metadata(),
					v.spec.namespaced, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata")),
				schemavalidation.ValidateCustomResource(nil, fields, checks.object))
		} else {
			// kube-apiserver reports the errors of the metadata a second time, and lets them keep the rules from running.
			errs = slices.Concat(write.MetadataErrors,
				schemavalidation.ValidateCustomResourceUpdate(nil,
					fields, content(write.Old), checks.object, schemavalidation.WithRatcheting(changes)))
		}
		if scale := v.scale(); scale != nil {
			errs = slices.Concat(errs, validateReplicas(fields, scale.SpecReplicasPath), v.validateScaleStatus(fields))
		}
	}
	if checks.embeds {
		errs = append(errs, objectmeta.Validate(ctx, nil, fields, checks.structural, false)...)
	}
	errs = checks.finish(ctx, write, changes, errs)
	if len(errs) == 0 {
		warnOfFinalizers(ctx, write)
	}
	return errs, nil
}

func (v *version) validateStatus(ctx context.Context, write kind.Write) (field.ErrorList, error) {
	checks, err := v.validators()
	if err != nil {
		return nil, err
	}
	fields, changes := content(write.Object), checks.correlate(write)
	var errs field.ErrorList
	if status, has := fields["status"]; has {
		errs = schemavalidation.ValidateCustomResourceUpdate(field.NewPath("status"), status,
			content(write.Old)["status"], checks.status, schemavalidation.WithRatcheting(changes.Key("status")))
	}
	return checks.finish(ctx, write, changes, append(errs, v.validateScaleStatus(fields)...)), nil
}

// correlate pairs an update's values with the old ones for ratcheting, which lets an unchanged value stay invalid.
func (v *validators) correlate(write kind.Write) *common.CorrelatedObject {
	if write.Old == nil {
		return nil
	}
	return common.NewCorrelatedObject(content(write.Object), content(write.Old), &model.Structural{
		Structural: v.structural,
	})
}

// finish adds the checks that every endpoint ends with: list types, then CEL.
func (v *validators) finish(
	ctx context.Context, write kind.Write, changes *common.CorrelatedObject, errs field.ErrorList,
) field.ErrorList {
	fields := content(write.Object)
	if duplicates := v.duplicatesIn(fields); len(duplicates) > 0 && len(v.duplicatesIn(content(write.Old))) == 0 {
		errs = append(errs, duplicates...)
	}
	if v.rules == nil {
		return errs
	}
	if slices.ContainsFunc(errs, blocksCEL) && v.rules() != nil {
		return append(errs, field.Invalid(nil, nil,
			"some validation rules were not checked because the object was invalid; correct the existing errors to "+
				"complete validation"))
	}
	var old any
	var options []cel.Option
	if write.Old != nil {
		old, options = content(write.Old), []cel.Option{cel.WithRatcheting(changes)}
	}
	if v.ruleScreen != nil && v.ruleScreen.passes(ctx, fields, old, new(uint64(screenBudget))) {
		return errs
	}
	broken, _ := v.rules().Validate(ctx, nil, v.structural, fields, old, celconfig.RuntimeCELCostBudget, options...)
	return append(errs, broken...)
}

func (v *validators) duplicatesIn(fields map[string]any) field.ErrorList {
	if v.outline != nil && v.outline.hasDistinctItems(fields) {
		return nil
	}
	return listtype.ValidateListSetsAndMaps(nil, v.structural, fields)
}

// blocksCEL reports whether an error breaks what CEL's types and cost estimates rely on.
func blocksCEL(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired,
		field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}

func (v *version) validateType(obj kind.Object) field.ErrorList {
	var errs field.ErrorList
	stated := obj.GetObjectKind().GroupVersionKind()
	if stated.Kind != v.spec.names.Kind {
		errs = append(errs, field.Invalid(field.NewPath("kind"), stated.Kind, "must be "+v.spec.names.Kind))
	}
	if apiVersion := stated.GroupVersion().String(); apiVersion != v.apiVersion() {
		errs = append(errs, field.Invalid(field.NewPath("apiVersion"), apiVersion, "must be "+v.apiVersion()))
	}
	return errs
}

func (v *version) validateScaleStatus(fields map[string]any) field.ErrorList {
	scale := v.scale()
	if scale == nil {
		return nil
	}
	errs := validateReplicas(fields, scale.StatusReplicasPath)
	if path := scale.LabelSelectorPath; path != nil {
		if selector, _, err := unstructured.NestedString(fields, splitPath(*path)...); err != nil {
			errs = append(errs, field.Invalid(field.NewPath(*path), selector, err.Error()))
		}
	}
	return errs
}

func validateReplicas(fields map[string]any, path string) field.ErrorList {
	replicas, _, err := unstructured.NestedInt64(fields, splitPath(path)...)
	var problem string
	switch {
	case err != nil:
		problem = err.Error()
	case replicas < 0:
		problem = "should be a non-negative integer"
	case replicas > math.MaxInt32:
		problem = fmt.Sprint("should be less than or equal to ", math.MaxInt32)
	default:
		return nil
	}
	return field.ErrorList{field.Invalid(field.NewPath(path), replicas, problem)}
}

// warnOfFinalizers warns of each new finalizer whose name is not domain-qualified.
func warnOfFinalizers(ctx context.Context, write kind.Write) {
	known := sets.New(metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents, "kubernetes")
	if write.Old != nil {
		known.Insert(write.Old.GetFinalizers()...)
	}
	for _, name := range write.Object.GetFinalizers() {
		if strings.Contains(name, "/") || known.Has(name) || len(validation.IsQualifiedName(name)) > 0 {
			continue
		}
		advice := "prefer a domain-qualified finalizer name"
		if strings.Contains(name, ".") {
			advice += " including a path (/)"
		}
		warning.AddWarning(ctx, "",
			fmt.Sprintf("metadata.finalizers: %q: %s to avoid accidental conflicts with other finalizer writers",
				name, advice))
	}
}

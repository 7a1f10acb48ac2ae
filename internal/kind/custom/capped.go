package custom

import (
	"reflect"
	"slices"

	"k8s.io/apiserver/pkg/cel/common"
	openapispec "k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/coracle/coracle/internal/bounds"
)

// cappedValidator runs the library's OpenAPI validation on one value, but skips the value's remaining
// members and items once they have given more errors than an answer lists.
// The library compares each new error with all the earlier ones.
// The verdict is the same, since a value is only cut short when it is invalid already.
type cappedValidator struct {
	schema *openapispec.Schema
	path   string
	// change is set if the value has a counterpart in the old object. It may then stay invalid if it is unchanged.
	change *common.CorrelatedObject
	parent *cappedValidator
	// faults counts the errors of the members and the items so far.
	faults int
}

// Validate implements validate.ValueValidator.
func (c *cappedValidator) Validate(value any) *validate.Result {
	if c.parent != nil && c.parent.faults > bounds.MaxCauses {
		return &validate.Result{}
	}
	schema, branchErrors := c.capBranchErrors(value)
	result := validate.NewSchemaValidator(schema, nil, c.path, strfmt.Default, c.capChildren).Validate(value)
	if result.IsValid() {
		return result
	}
	if c.change != nil && c.change.CachedDeepEqual() {
		return &validate.Result{}
	}
	result.Errors = append(branchErrors, result.Errors...)
	// Keep one error more than an answer lists, so that the answer reports that it was truncated.
	result.Errors = result.Errors[:min(len(result.Errors), bounds.MaxCauses+1)]
	if c.parent != nil {
		c.parent.faults += len(result.Errors)
	}
	return result
}

// capBranchErrors returns the schema for the library to use. The library runs the branches of allOf, anyOf, oneOf and not
// with no cap, so a branch in which the value has very many errors is replaced by one that just fails.
// Those errors are returned if they are the value's own, as they are under allOf.
func (c *cappedValidator) capBranchErrors(value any) (*openapispec.Schema, []error) {
	if !slices.ContainsFunc(branchesOf(c.schema), reachesEntries) {
		return c.schema, nil
	}
	schema := *c.schema
	schema.AllOf = slices.Clone(schema.AllOf)
	schema.AnyOf = slices.Clone(schema.AnyOf)
	schema.OneOf = slices.Clone(schema.OneOf)
	if schema.Not != nil {
		schema.Not = new(*schema.Not)
	}
	var branchErrors []error
	for i, branch := range branchesOf(&schema) {
		errs := (&cappedValidator{schema: branch, path: c.path}).Validate(value).Errors
		if len(errs) <= bounds.MaxCauses {
			continue
		}
		*branch = openapispec.Schema{SchemaProps: openapispec.SchemaProps{Not: &openapispec.Schema{}}}
		if i < len(schema.AllOf) {
			branchErrors = errs
		}
	}
	return &schema, branchErrors
}

// branchesOf begins with those of allOf.
func branchesOf(schema *openapispec.Schema) []*openapispec.Schema {
	var branches []*openapispec.Schema
	for _, list := range [][]openapispec.Schema{schema.AllOf, schema.AnyOf, schema.OneOf} {
		for i := range list {
			branches = append(branches, &list[i])
		}
	}
	if schema.Not != nil {
		branches = append(branches, schema.Not)
	}
	return branches
}

// reachesEntries reports whether a schema judges each entry of some list or map.
func reachesEntries(schema *openapispec.Schema) bool {
	for _, property := range schema.Properties {
		if reachesEntries(&property) {
			return true
		}
	}
	return schema.Items != nil || schema.AdditionalProperties != nil ||
		slices.ContainsFunc(branchesOf(schema), reachesEntries)
}

func (c *cappedValidator) capChildren(options *validate.SchemaValidatorOptions) {
	options.NewValidatorForField = func(
		name string, schema *openapispec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option,
	) validate.ValueValidator {
		child := &cappedValidator{schema: schema, path: path, parent: c}
		// The type of an object is checked even if it is unchanged.
		statesType := c.path == "" && (name == "kind" || name == "apiVersion")
		if !statesType {
			child.change = c.change.Key(name)
		}
		return child
	}
	options.NewValidatorForIndex = func(
		i int, schema *openapispec.Schema, _ any, path string, _ strfmt.Registry, _ ...validate.Option,
	) validate.ValueValidator {
		return &cappedValidator{schema: schema, path: path, parent: c, change: c.change.Index(i)}
	}
}

// SetPath implements validate.ValueValidator.
func (c *cappedValidator) SetPath(path string) { c.path = path }

// Applies implements validate.ValueValidator.
func (*cappedValidator) Applies(any, reflect.Kind) bool { return true }

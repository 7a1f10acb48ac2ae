package custom

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	openapiv2 "k8s.io/apiextensions-apiserver/pkg/controller/openapi/v2"
	openapispec "k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/coracle/coracle/internal/kind/openapi"
)

// compiledSchema is a version's schema, ready to prune and default. What only writes need follows on their first use.
type compiledSchema struct {
	structural *structuralschema.Structural
	defaults   *defaults
	// outline is nil if the fast paths are off.
	outline *outline
	// embeds is set if the schema has an embedded resource anywhere.
	embeds     bool
	validators func() (*validators, error)
	applyTypes func() (*typed.ParseableType, error)
}

func (v *version) parseSchema() (*apiextensions.JSONSchemaProps, *structuralschema.Structural, error) {
	var external apiextensionsv1.JSONSchemaProps
	var props apiextensions.JSONSchemaProps
	if err := json.Unmarshal(v.schemaJSON, &external); err != nil {
		return nil, nil, fmt.Errorf("read the schema of %s: %w", v.groupVersionKind(), err)
	}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &props, nil); err != nil {
		return nil, nil, err
	}
	structural, err := structuralschema.NewStructural(&props)
	return &props, structural, err
}

func (v *version) compileSchema() (*compiledSchema, error) {
	props, written, err := v.parseSchema()
	if err != nil {
		return nil, err
	}
	structural := written.DeepCopy()
	if err := defaulting.PruneDefaults(structural); err != nil {
		return nil, err
	}
	embeds := bytes.Contains(v.schemaJSON, []byte("x-kubernetes-embedded-resource"))
	var fast *outline
	if !v.spec.env.DisableFastPaths {
		fast = newOutline(structural)
	}
	return &compiledSchema{
		structural: structural, outline: fast, defaults: compileDefaults(structural), embeds: embeds,
		validators: sync.OnceValues(func() (*validators, error) {
			return newValidators(v.spec.env, props, structural, fast, embeds)
		}),
		applyTypes: sync.OnceValues(func() (*typed.ParseableType, error) {
			return openapi.CustomType(v.modelName(), v.model(structural.DeepCopy(), false))
		}),
	}, nil
}

// modelJSON returns the version's schema as OpenAPI publishes it. It leaves nothing compiled.
func (v *version) modelJSON(v2 bool) ([]byte, error) {
	_, structural, err := v.parseSchema()
	if err != nil {
		return nil, err
	}
	model := v.model(structural, v2)
	if len(v.SelectableFields) > 0 {
		var fields []map[string]string
		for _, field := range v.SelectableFields {
			fields = append(fields, map[string]string{"fieldPath": strings.TrimPrefix(field.JSONPath, ".")})
		}
		model.AddExtension("x-kubernetes-selectable-fields", fields)
	}
	return json.Marshal(model)
}

// model modifies the schema that it is given.
func (v *version) model(structural *structuralschema.Structural, v2 bool) *openapispec.Schema {
	structural = structural.Unfold()
	// An OpenAPI v2 client refuses undeclared fields, so a kind that preserves unknown fields declares none.
	model := new(openapispec.Schema).Typed("object", "")
	if !v2 || !structural.XPreserveUnknownFields {
		if v2 {
			structural = openapiv2.ToStructuralOpenAPIV2(structural)
		}
		model = structural.ToKubeOpenAPI()
		describeEmbedded(model, v2)
		openapi.AddObjectFields(model, v2)
	}
	openapi.SetType(model, v.groupVersionKind())
	return model
}

// describeEmbedded gives every embedded resource the fields of an object.
func describeEmbedded(model *openapispec.Schema, v2 bool) {
	if model == nil {
		return
	}
	for name, property := range model.Properties {
		describeEmbedded(&property, v2)
		model.Properties[name] = property
	}
	if model.Items != nil {
		describeEmbedded(model.Items.Schema, v2)
	}
	if model.AdditionalProperties != nil {
		describeEmbedded(model.AdditionalProperties.Schema, v2)
	}
	embedded, _ := model.Extensions.GetBool("x-kubernetes-embedded-resource")
	open, _ := model.Extensions.GetBool("x-kubernetes-preserve-unknown-fields")
	if !embedded || (open && v2) {
		return
	}
	openapi.AddObjectFields(model, v2)
	for _, name := range []string{"kind", "apiVersion"} {
		if !slices.Contains(model.Required, name) {
			model.Required = append(model.Required, name)
		}
	}
}

package openapi

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/coracle/coracle/internal/kind"
)

// builtinModels returns, as v3 JSON, the built-in schemas that a set of kinds needs.
func (d *Definitions) builtinModels(kinds []*kind.Kind) (map[string]json.RawMessage, error) {
	typeOf := map[string]schema.GroupVersionKind{
		metav1.Status{}.OpenAPIModelName():        {Version: "v1", Kind: "Status"},
		metav1.DeleteOptions{}.OpenAPIModelName(): {Version: "v1", Kind: "DeleteOptions"},
	}
	for _, k := range kinds {
		if k.Definition == nil {
			typeOf[k.ModelName] = k.GroupVersionKind
			if slices.Contains(k.Verbs, "list") {
				typeOf[listModelName(k)] = k.GroupVersion().WithKind(k.ListKind)
			}
		}
		for _, sub := range k.Subresources {
			if !sub.Type.Empty() {
				typeOf[sub.ModelName] = sub.Type
			}
		}
	}
	names := []string{metav1.ObjectMeta{}.OpenAPIModelName(), metav1.Patch{}.OpenAPIModelName()}
	for name := range typeOf {
		names = append(names, name)
	}
	models := map[string]json.RawMessage{}
	if err := d.collect(models, names...); err != nil {
		return nil, err
	}
	for name, of := range typeOf {
		var model spec.Schema
		err := model.UnmarshalJSON(models[name])
		if err != nil {
			return nil, err
		}
		SetType(&model, of)
		if models[name], err = json.Marshal(model); err != nil {
			return nil, err
		}
	}
	return models, nil
}

// addCustomModels adds the schemas of the custom kinds among kinds, and of their lists.
func addCustomModels(models map[string]json.RawMessage, kinds []*kind.Kind, v2 bool) error {
	for _, k := range kinds {
		if k.Definition == nil {
			continue
		}
		model, err := k.Model(v2)
		if err != nil {
			return fmt.Errorf("OpenAPI schema of %s: %w", k.GroupResource(), err)
		}
		models[k.ModelName] = model
		if models[listModelName(k)], err = json.Marshal(listModel(k, v2)); err != nil {
			return err
		}
	}
	return nil
}

// listModel returns the schema of a custom kind's list.
func listModel(k *kind.Kind, v2 bool) *spec.Schema {
	items := spec.ArrayProperty(spec.RefSchema(Ref(k.ModelName, v2))).WithDescription("The " + k.Resource + ".")
	description := metav1.PartialObjectMetadataList{}.SwaggerDoc()["metadata"]
	list := new(spec.Schema).Typed("object", "").WithRequired("items").
		WithDescription(k.ListKind+" is a list of "+k.Kind).
		SetProperty("items", *items).
		SetProperty("metadata", describedRef(metav1.ListMeta{}.OpenAPIModelName(), description, v2))
	addTypeFields(list)
	SetType(list, k.GroupVersion().WithKind(k.ListKind))
	return list
}

// toV2 rewrites a built-in v3 schema in place. v2 has no oneOf, and its clients take no defaults.
func toV2(model *spec.Schema) {
	if len(model.AllOf) == 1 {
		model.Ref, model.AllOf = model.AllOf[0].Ref, nil
	}
	if ref := model.Ref.String(); ref != "" {
		model.Ref = spec.MustCreateRef(v2Prefix + ref[len(v3Prefix):])
	}
	if len(model.OneOf) > 0 {
		model.Type, model.OneOf = []string{"string"}, nil
	}
	model.Default = nil
	for name, property := range model.Properties {
		toV2(&property)
		model.Properties[name] = property
	}
	if model.Items != nil && model.Items.Schema != nil {
		toV2(model.Items.Schema)
	}
	if model.AdditionalProperties != nil && model.AdditionalProperties.Schema != nil {
		toV2(model.AdditionalProperties.Schema)
	}
}

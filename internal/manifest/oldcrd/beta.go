package oldcrd

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func fromBeta(data []byte) (*apiextensionsv1.CustomResourceDefinition, []string, error) {
	old, notes, err := decode[apiextensionsv1beta1.CustomResourceDefinition](data)
	if err != nil {
		return nil, nil, err
	}
	apiextensionsv1beta1.SetObjectDefaults_CustomResourceDefinition(old)
	if len(old.Spec.Versions) == 0 {
		return nil, nil, errors.New("spec.versions: is missing, and so is spec.version")
	}
	var neutral apiextensions.CustomResourceDefinition
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := errors.Join(
		apiextensionsv1beta1.Convert_v1beta1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(old,
			&neutral, nil),
		apiextensionsv1.Convert_apiextensions_CustomResourceDefinition_To_v1_CustomResourceDefinition(&neutral, crd, nil),
	); err != nil {
		return nil, nil, err
	}
	// In v1 it is the schema that keeps unknown fields, level by level.
	repairs := &repairer{keepUnknown: crd.Spec.PreserveUnknownFields, notes: notes}
	crd.Spec.PreserveUnknownFields = false
	for i := range crd.Spec.Versions {
		version := &crd.Spec.Versions[i]
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			version.Schema = Schemaless()
			continue
		}
		path := field.NewPath("spec", "validation", "openAPIV3Schema")
		if old.Spec.Versions[i].Schema != nil {
			path = field.NewPath("spec", "versions").Index(i).Child("schema", "openAPIV3Schema")
		}
		repairs.root(version.Schema.OpenAPIV3Schema, path)
		if err := checkStructural(version.Schema.OpenAPIV3Schema, path); err != nil {
			return nil, nil, fmt.Errorf("the schema is not structural, as v1 requires, and cannot be repaired: %w", err)
		}
	}
	// Versions that share a schema share its notes.
	slices.Sort(repairs.notes)
	return crd, slices.Compact(repairs.notes), nil
}

func checkStructural(schema *apiextensionsv1.JSONSchemaProps, path *field.Path) error {
	var neutral apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(schema, &neutral, nil); err != nil {
		return err
	}
	shape, err := structural.NewStructural(&neutral)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return structural.ValidateStructural(path, shape).ToAggregate()
}

// Package oldcrd turns the definitions that Kubernetes no longer serves into
// v1 CRDs: apiextensions.k8s.io/v1beta1 CRDs and ThirdPartyResources.
package oldcrd

import (
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"
)

const (
	// NotesAnnotation keeps the notes with the CRD, for whoever did not see it converted.
	NotesAnnotation = "coracle.dev/conversion-notes"
	maxNotesBytes   = 16 << 10
)

// Convert replaces an old definition with its v1 form, and leaves any other object alone.
// The notes tell what could not be carried over as it was.
func Convert(object *unstructured.Unstructured) (notes []string, err error) {
	var convert func(data []byte) (*apiextensionsv1.CustomResourceDefinition, []string, error)
	switch object.GetAPIVersion() + " " + object.GetKind() {
	case "apiextensions.k8s.io/v1beta1 CustomResourceDefinition":
		convert = fromBeta
	case "extensions/v1beta1 ThirdPartyResource":
		convert = fromThirdParty
	default:
		return nil, nil
	}
	data, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	crd, notes, err := convert(data)
	if err != nil {
		return nil, err
	}
	const approval = apiextensionsv1.KubeAPIApprovedAnnotation
	if apihelpers.IsProtectedCommunityGroup(crd.Spec.Group) && crd.Annotations[approval] == "" {
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, approval, "unapproved, converted from "+object.GetAPIVersion())
		notes = append(notes, fmt.Sprintf("metadata.annotations: set %s to unapproved, as v1 requires it in this group",
			approval))
	}
	if len(notes) > 0 {
		text := strings.Join(notes, "\n")
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, NotesAnnotation,
			strings.ToValidUTF8(text[:min(len(text), maxNotesBytes)], ""))
	}
	crd.Namespace = ""
	converted, err := manifestOf(crd)
	if err != nil {
		return nil, err
	}
	object.Object = converted.Object
	return notes, nil
}

// manifestOf returns a CRD as one would write it in a file, with its type and without its status.
func manifestOf(crd *apiextensionsv1.CustomResourceDefinition) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	object := &unstructured.Unstructured{Object: fields}
	object.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	return object, nil
}

// Schemaless returns a schema that accepts and keeps every field.
func Schemaless() *apiextensionsv1.CustomResourceValidation {
	return &apiextensionsv1.CustomResourceValidation{
		OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
	}
}

// decode passes over unknown fields, as the servers of that time did, but notes them.
func decode[T any](data []byte) (value *T, notes []string, err error) {
	value = new(T)
	unknown, err := kjson.UnmarshalStrict(data, value)
	for _, field := range unknown {
		notes = append(notes, "left out the "+field.Error())
	}
	return value, notes, err
}

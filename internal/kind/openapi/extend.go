package openapi

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// SetType marks a schema as that of a kind.
func SetType(model *spec.Schema, kind schema.GroupVersionKind) {
	model.AddExtension(typeExtension, []any{typeNode(kind)})
}

func typeNode(kind schema.GroupVersionKind) node {
	return node{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}
}

// AddObjectFields gives a schema the apiVersion, kind and metadata of every object.
func AddObjectFields(model *spec.Schema, v2 bool) {
	addTypeFields(model)
	description := metav1.PartialObjectMetadata{}.SwaggerDoc()["metadata"]
	model.SetProperty("metadata", describedRef(metav1.ObjectMeta{}.OpenAPIModelName(), description, v2))
}

func addTypeFields(model *spec.Schema) {
	docs := metav1.TypeMeta{}.SwaggerDoc()
	for _, name := range []string{"apiVersion", "kind"} {
		model.SetProperty(name, *spec.StringProperty().WithDescription(docs[name]))
	}
}

// describedRef returns a reference with a description, beside which v3 allows no other key.
func describedRef(name, description string, v2 bool) spec.Schema {
	ref := spec.RefSchema(Ref(name, v2))
	if !v2 {
		ref = new(spec.Schema).WithAllOf(*ref)
	}
	return *ref.WithDescription(description)
}

package manifest

import (
	"errors"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"
)

// IsDefinition tells whether the document is a CRD.
func (d Document) IsDefinition() bool {
	return d.Object.GroupVersionKind().GroupKind() == apiextensionsv1.Kind("CustomResourceDefinition")
}

// Definition decodes a CRD. An unknown field is an error, as the rule that it was meant to be would be lost.
func (d Document) Definition() (*apiextensionsv1.CustomResourceDefinition, error) {
	if version := d.Object.GroupVersionKind().Version; version != apiextensionsv1.SchemeGroupVersion.Version {
		return nil, d.Refused(fmt.Errorf("apiVersion: there is no version %q of CRDs; use v1", version))
	}
	data, err := d.Object.MarshalJSON()
	if err != nil {
		return nil, d.Refused(err)
	}
	definition := &apiextensionsv1.CustomResourceDefinition{}
	unknown, err := kjson.UnmarshalStrict(data, definition)
	if len(unknown) > 0 {
		err = runtime.NewStrictDecodingError(unknown)
	}
	if err != nil {
		return nil, d.Refused(err)
	}
	return definition, nil
}

// Definitions returns the CRDs among the documents.
func Definitions(documents []Document) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	var definitions []*apiextensionsv1.CustomResourceDefinition
	var errs []error
	for _, document := range documents {
		if document.IsDefinition() {
			definition, err := document.Definition()
			definitions, errs = append(definitions, definition), append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return definitions, nil
}

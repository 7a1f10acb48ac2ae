package remote

import (
	"encoding/json"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/coracle/coracle/crd"
)

// Outline reads the JSON of a v1 or v1beta1 CRD, without its schemas. They are most of its size, and an old
// one may have no v1 form.
func Outline(data []byte) (*crd.Definition, error) {
	type version struct {
		Name            string
		Served, Storage bool
		Subresources    *apiextensionsv1.CustomResourceSubresources
	}
	var given struct {
		Metadata struct {
			Name              string
			CreationTimestamp metav1.Time
		}
		Spec struct {
			Group      string
			Names      apiextensionsv1.CustomResourceDefinitionNames
			Scope      apiextensionsv1.ResourceScope
			Versions   []version
			Conversion struct {
				Strategy apiextensionsv1.ConversionStrategyType
			}
			// These two are of v1beta1.
			Version      string
			Subresources *apiextensionsv1.CustomResourceSubresources
		}
		Status apiextensionsv1.CustomResourceDefinitionStatus
	}
	if err := json.Unmarshal(data, &given); err != nil {
		return nil, fmt.Errorf("read the CRD %s: %w", given.Metadata.Name, err)
	}
	spec := given.Spec
	outline := &crd.Definition{
		ObjectMeta: metav1.ObjectMeta{Name: given.Metadata.Name, CreationTimestamp: given.Metadata.CreationTimestamp},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group:      spec.Group,
			Names:      spec.Names,
			Scope:      spec.Scope,
			Conversion: &apiextensionsv1.CustomResourceConversion{Strategy: spec.Conversion.Strategy},
		},
		Status: given.Status,
	}
	if len(spec.Versions) == 0 && spec.Version != "" {
		spec.Versions = []version{{Name: spec.Version, Served: true, Storage: true}}
	}
	for _, v := range spec.Versions {
		if v.Subresources == nil {
			v.Subresources = spec.Subresources
		}
		outline.Spec.Versions = append(outline.Spec.Versions,
			apiextensionsv1.CustomResourceDefinitionVersion{
				Name:         v.Name,
				Served:       v.Served,
				Storage:      v.Storage,
				Subresources: v.Subresources,
			})
	}
	return outline, nil
}

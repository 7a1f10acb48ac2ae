package oldcrd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

type thirdPartyResource struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Description       string `json:"description"`
	Versions          []struct {
		Name string `json:"name"`
	} `json:"versions"`
}

func fromThirdParty(data []byte) (*apiextensionsv1.CustomResourceDefinition, []string, error) {
	old, notes, err := decode[thirdPartyResource](data)
	if err != nil {
		return nil, nil, err
	}
	if strings.Count(old.Name, ".") < 2 || len(validation.IsDNS1123Subdomain(old.Name)) > 0 {
		return nil, nil, fmt.Errorf(
			"metadata.name: %q must be a kind and a group, in three or more lower-case parts, such as "+
				"cron-tab.stable.example.com",
			old.Name)
	}
	if len(old.Versions) == 0 {
		return nil, nil, errors.New("versions: a ThirdPartyResource needs at least one")
	}
	words, group, _ := strings.Cut(old.Name, ".")
	var kind string
	for word := range strings.FieldsFuncSeq(words, func(r rune) bool { return r == '-' }) {
		kind += strings.ToUpper(word[:1]) + word[1:]
	}
	plural, singular := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind})
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: old.ObjectMeta,
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{
				Kind:     kind,
				ListKind: kind + "List",
				Plural:   plural.Resource,
				Singular: singular.Resource,
			},
		},
	}
	crd.Name = plural.Resource + "." + group
	for i, version := range old.Versions {
		if version.Name == "" || slices.Contains(old.Versions[:i], version) {
			return nil, nil, fmt.Errorf("versions[%d].name: is missing or repeated", i)
		}
		anything := Schemaless()
		anything.OpenAPIV3Schema.Description = old.Description
		crd.Spec.Versions = append(crd.Spec.Versions,
			apiextensionsv1.CustomResourceDefinitionVersion{
				Name:    version.Name,
				Served:  true,
				Storage: i == 0,
				Schema:  anything,
			})
	}
	return crd, notes, nil
}

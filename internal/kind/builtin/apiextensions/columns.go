package apiextensions

import (
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/coracle/coracle/internal/kind/builtin/define"
)

func definitionColumns() []define.Column[crd] {
	return []define.Column[crd]{
		define.NameColumn[crd](),
		define.TextColumn("Scope", func(d *crd) string { return string(d.Spec.Scope) }),
		define.TextColumn("Versions", func(d *crd) string {
			var served []string
			for _, version := range d.Spec.Versions {
				if version.Served && version.Storage {
					served = append(served, version.Name+"(storage)")
				} else if version.Served {
					served = append(served, version.Name)
				}
			}
			slices.Sort(served)
			return strings.Join(served, ",")
		}),
		define.CreatedColumn[crd](),
		define.TextColumn("Group", func(d *crd) string { return d.Spec.Group }).Wide(),
		define.TextColumn("Kind", func(d *crd) string { return d.Spec.Names.Kind }).Wide(),
		define.TextColumn("ShortNames", func(d *crd) string { return strings.Join(d.Spec.Names.ShortNames, ",") }).Wide(),
		define.BoolColumn("Established", func(d *crd) bool {
			return apihelpers.IsCRDConditionTrue(d, apiextensionsv1.Established)
		}).Wide(),
	}
}

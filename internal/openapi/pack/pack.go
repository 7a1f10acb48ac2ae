// Package pack writes the archive of built-in definitions that package openapi embeds.
package pack

import (
	"archive/zip"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"k8s.io/kube-openapi/pkg/builder3/util"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Write stores each definition, in its OpenAPI v3 form, as one entry of a zip
// archive, so that a reader inflates only those it needs.
func Write(out io.Writer, generated common.GetOpenAPIDefinitions) error {
	definitions := generated(func(name string) spec.Ref { return spec.MustCreateRef("#/components/schemas/" + name) })
	archive := zip.NewWriter(out)
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		schema := definitions[name].Schema
		delete(schema.Extensions, common.ExtensionV2Schema)
		data, err := json.Marshal(util.WrapRefs(&schema))
		if err != nil {
			return err
		}
		entry, err := archive.Create(name)
		if err != nil {
			return err
		}
		if _, err := entry.Write(data); err != nil {
			return err
		}
	}
	return archive.Close()
}

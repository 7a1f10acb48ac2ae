// Package pack writes the two files of built-in definitions that package openapi embeds.
package pack

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/kube-openapi/pkg/builder3/util"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/yaml"
)

// Write writes definitions.zip and types.txt into the current folder.
func Write(generated common.GetOpenAPIDefinitions) error {
	models := map[string]*spec.Schema{}
	refer := func(name string) spec.Ref { return spec.MustCreateRef("#/components/schemas/" + name) }
	for name, definition := range generated(refer) {
		delete(definition.Schema.Extensions, common.ExtensionV2Schema)
		models[name] = util.WrapRefs(&definition.Schema)
	}
	var archive, types bytes.Buffer
	if err := errors.Join(writeArchive(&archive, models), writeTypes(&types, models)); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile("definitions.zip", archive.Bytes(), 0o644),
		os.WriteFile("types.txt", types.Bytes(), 0o644),
	)
}

// writeTypes stores what server-side apply makes of each schema: a line with its name, a tab and its JSON.
func writeTypes(out io.Writer, models map[string]*spec.Schema) error {
	// Through JSON, the extensions get the types in which the converter looks for them.
	var read map[string]*spec.Schema
	data, err := json.Marshal(models)
	if err = errors.Join(err, json.Unmarshal(data, &read)); err != nil {
		return err
	}
	converted, err := schemaconv.ToSchemaFromOpenAPI(read, false)
	if err != nil {
		return err
	}
	slices.SortFunc(converted.Types, func(a, b schema.TypeDef) int { return strings.Compare(a.Name, b.Name) })
	for _, definition := range converted.Types {
		if definition.Map != nil {
			slices.SortFunc(definition.Fields, func(a, b schema.StructField) int { return strings.Compare(a.Name, b.Name) })
		}
		// The library's types have a YAML form only.
		data, err := yamlv3.Marshal(definition)
		if err == nil {
			data, err = yaml.YAMLToJSON(data)
		}
		if err == nil {
			_, err = fmt.Fprintf(out, "\n%s\t%s", definition.Name, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeArchive stores each schema, in its OpenAPI v3 form, as one entry of a
// zip archive, so that a reader inflates only those it needs.
func writeArchive(out io.Writer, models map[string]*spec.Schema) error {
	archive := zip.NewWriter(out)
	for _, name := range slices.Sorted(maps.Keys(models)) {
		data, err := json.Marshal(models[name])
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

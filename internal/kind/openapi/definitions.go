// Package openapi describes the served kinds in OpenAPI v3 and v2, and holds
// the schemas of the built-in ones.
package openapi

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/coracle/coracle/internal/release"
)

//go:generate ./generate.sh

//go:embed definitions.zip
var archive string

const (
	v3Prefix = "#/components/schemas/"
	v2Prefix = "#/definitions/"

	typeExtension = "x-kubernetes-group-version-kind"
)

// Fingerprint changes when the built-in schemas do.
func Fingerprint() string {
	// The end of a zip archive is its directory, with a checksum of every entry.
	const directorySize = 128 << 10
	directory := archive[max(0, len(archive)-directorySize):]
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(directory))), 16)
}

// Ref returns a reference to a named schema.
func Ref(name string, v2 bool) string {
	if v2 {
		return v2Prefix + name
	}
	return v3Prefix + name
}

// Definitions reads the schemas of built-in types. It inflates only those asked for.
type Definitions struct {
	api     release.API
	entries func() ([]*zip.File, error)
}

// NewDefinitions returns the built-in schemas of a release. It reads nothing yet.
func NewDefinitions(api release.API) *Definitions {
	return &Definitions{api: api, entries: sync.OnceValues(func() ([]*zip.File, error) {
		reader, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
		if err != nil {
			return nil, err
		}
		return reader.File, nil
	})}
}

func (d *Definitions) read(name string) ([]byte, error) {
	entries, err := d.entries()
	if err != nil {
		return nil, err
	}
	i, found := slices.BinarySearchFunc(entries, name, func(entry *zip.File, name string) int {
		return strings.Compare(entry.Name, name)
	})
	if !found {
		return nil, fmt.Errorf("no built-in OpenAPI schema is named %q", name)
	}
	entry, err := entries[i].Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = entry.Close() }() // it holds only memory
	data := make([]byte, entries[i].UncompressedSize64)
	if _, err := io.ReadFull(entry, data); err != nil || d.api.Since(release.Latest) {
		return data, err
	}
	return d.inRelease(name, data)
}

// inRelease takes out of a schema the fields that the release lacks.
func (d *Definitions) inRelease(name string, data []byte) ([]byte, error) {
	var later []string
	for field := range gjson.GetBytes(data, "properties").ForEach {
		if !d.api.HasField(name, field.Str) {
			later = append(later, field.Str)
		}
	}
	if later == nil {
		return data, nil
	}
	var model spec.Schema
	if err := model.UnmarshalJSON(data); err != nil {
		return nil, err
	}
	for _, field := range later {
		delete(model.Properties, field)
	}
	model.Required = slices.DeleteFunc(model.Required, func(field string) bool { return slices.Contains(later, field) })
	return json.Marshal(model)
}

// collect adds the named schemas, and all that they refer to, to a set of v3 schemas.
func (d *Definitions) collect(into map[string]json.RawMessage, names ...string) error {
	for len(names) > 0 {
		name := names[0]
		names = names[1:]
		if _, have := into[name]; have {
			continue
		}
		data, err := d.read(name)
		if err != nil {
			return err
		}
		into[name] = data
		for _, rest := range bytes.Split(data, []byte(`"$ref":"`+v3Prefix))[1:] {
			referred, _, _ := bytes.Cut(rest, []byte(`"`))
			names = append(names, string(referred))
		}
	}
	return nil
}

// Command extract writes down what the OpenAPI of the built-in types knows and reflection cannot see.
//
//	go run ./extract DEFINITIONS.zip FACTS.json
package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
)

type model struct {
	Required   []string         `json:"required,omitempty"`
	MapType    string           `json:"x-kubernetes-map-type,omitempty"`
	Properties map[string]facts `json:"properties,omitempty"`
}

type facts struct {
	Default  json.RawMessage `json:"default,omitempty"`
	ListType string          `json:"x-kubernetes-list-type,omitempty"`
	ListKeys []string        `json:"x-kubernetes-list-map-keys,omitempty"`
	MapType  string          `json:"x-kubernetes-map-type,omitempty"`
}

func main() {
	if err := extract(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func extract(from, to string) error {
	archive, err := zip.OpenReader(from)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	var lines [][]byte
	for _, entry := range archive.File {
		data, err := fs.ReadFile(archive, entry.Name)
		if err != nil {
			return err
		}
		var m model
		if err := json.Unmarshal(data, &m); err != nil {
			return fmt.Errorf("%s: %w", entry.Name, err)
		}
		// The generator gives every struct the default {}, which the Go source does not ask for.
		maps.DeleteFunc(m.Properties, func(_ string, f facts) bool {
			return (f.Default == nil || string(f.Default) == "{}") && f.ListType == "" && f.MapType == ""
		})
		if data, err = json.Marshal(m); err != nil {
			return err
		}
		lines = append(lines, fmt.Appendf(nil, "%q:%s", entry.Name, data))
	}
	return os.WriteFile(to, fmt.Appendf(nil, "{\n%s\n}\n", bytes.Join(lines, []byte(",\n"))), 0o644)
}

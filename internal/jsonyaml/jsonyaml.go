// Package jsonyaml turns JSON into YAML.
//
// sigs.k8s.io/yaml does that by reading the JSON with a YAML parser. But YAML refuses characters that JSON allows in a
// string, such as DEL, U+0092 and U+FFFE, as well as long keys, and it takes U+0085 for a line break. This package
// reads JSON as JSON, and otherwise writes the same text.
package jsonyaml

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	yaml "go.yaml.in/yaml/v2"
)

// Marshal returns the YAML for a value's JSON.
func Marshal(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return Convert(data)
}

// Convert returns the YAML for one JSON value.
func Convert(data []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("there is more after the JSON value")
	}
	var c converter
	text, err := yaml.Marshal(c.prepare(value))
	if err != nil || c.mergeKey == "" {
		return text, err
	}
	return bytes.ReplaceAll(text, []byte(c.mergeKey), []byte(`"<<"`)), nil
}

// converter prepares decoded JSON for the YAML library.
type converter struct {
	// mergeKey stands in for the key "<<", if there is one. The library writes that key without quotes and has no
	// way to ask for them, and a reader would then merge its value into the mapping, or fail.
	mergeKey string
}

func (c *converter) prepare(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = c.prepare(member)
		}
		if member, has := value["<<"]; has {
			if c.mergeKey == "" {
				c.mergeKey = "<<" + rand.Text() // 128 random bits, which no document can foresee
			}
			delete(value, "<<")
			value[c.mergeKey] = member
		}
	case []any:
		for i, item := range value {
			value[i] = c.prepare(item)
		}
	case json.Number:
		// The library reads a number as an int64 or a float64, which would round these.
		if large, err := strconv.ParseUint(string(value), 10, 64); err == nil {
			return large
		}
	}
	return value
}

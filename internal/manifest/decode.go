package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/coracle/coracle/internal/bounds"
)

// decode returns nil for an empty document.
func decode(source Source, aliases *bounds.Aliases) (any, error) {
	data := source.text
	if !json.Valid(data) {
		var err error
		if data, err = convertYAML(source, aliases); err != nil {
			return nil, err
		}
	}
	var value any
	repeated, err := kjson.UnmarshalStrict(data, &value)
	if err := errors.Join(append(repeated, err)...); err != nil {
		// Join the error into one line, which the caller prefixes with the file and the line.
		return nil, errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return value, nil
}

// convertYAML returns a document as JSON.
func convertYAML(source Source, aliases *bounds.Aliases) ([]byte, error) {
	// YAML reads these two mistakes as parts of keys and values, often without an error.
	if err := source.findJSONComment(); err != nil {
		return nil, err
	}
	if err := source.findOddSpace(); err != nil {
		return nil, err
	}
	if err := aliases.Spend(source.text); err != nil {
		return nil, err
	}
	convert := yaml.YAMLToJSONStrict
	data, err := convert(source.text)
	// The strict decoder also refuses a key that overrides one from a merge, so repeated keys are sought in the tree.
	var root yamlv3.Node
	if err != nil && bytes.Contains(source.text, []byte("<<")) && yamlv3.Unmarshal(source.text, &root) == nil {
		if key := repeatedKey(&root); key != nil {
			return nil, fmt.Errorf("yaml: line %d: key %q already set in map", source.Line-1+key.Line, key.Value)
		}
		convert = yaml.YAMLToJSON
		data, err = convert(source.text)
	}
	if err == nil {
		return data, nil
	}
	// Decode again after padding with newlines, so that the error counts lines from the start of the file.
	_, err = convert(append(bytes.Repeat([]byte("\n"), source.Line-1), source.text...))
	return nil, source.explainSyntax(strings.Join(strings.Fields(fmt.Sprint(err)), " "))
}

// repeatedKey returns the first key that a mapping spells out twice. A mapping may have several merge keys.
func repeatedKey(node *yamlv3.Node) *yamlv3.Node {
	seen := map[string]bool{}
	for i, child := range node.Content {
		isKey := node.Kind == yamlv3.MappingNode && i%2 == 0 && child.Tag != "!!merge"
		if isKey && child.Kind == yamlv3.AliasNode {
			child = &yamlv3.Node{Kind: child.Alias.Kind, Value: child.Alias.Value, Line: child.Line}
		}
		if isKey && child.Kind == yamlv3.ScalarNode {
			if seen[child.Value] {
				return child
			}
			seen[child.Value] = true
		}
		if key := repeatedKey(child); key != nil {
			return key
		}
	}
	return nil
}

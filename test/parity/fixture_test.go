package parity

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// object is the JSON of an API object, or of a part of one.
type object = map[string]any

// file is one file of testdata.
type file struct {
	name string
	text []byte
	// directives has the comments at its top.
	directives directives
	fixtures   []fixture
}

// fixture is one object of a file.
type fixture struct {
	directives directives
	object     object
}

// directives has the words of each comment that README.md lists, by its name.
type directives map[string][]string

func (d directives) has(name string) bool { return d[name] != nil }

func readDirectives(text string) directives {
	pattern := regexp.MustCompile(`(?m)^# (only|create-only|setup|as-is|send|(?:reference-|coracle-)?flags|ignoring|rename)(?::(.*))?$`)
	found := directives{}
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found[match[1]] = append(append([]string{}, found[match[1]]...), strings.Fields(match[2])...)
	}
	return found
}

func readFiles(t *testing.T) (files []file) {
	for _, path := range must(filepath.Glob("testdata/*.yaml"))(t) {
		f := file{name: strings.TrimSuffix(filepath.Base(path), ".yaml"), text: must(os.ReadFile(path))(t)}
		f.directives = readDirectives(string(f.text))
		for document := range strings.SplitSeq(string(f.text), "\n---\n") {
			data, err := yaml.YAMLToJSONStrict([]byte(strings.ReplaceAll(document, "$NS", f.namespace())))
			if err != nil {
				t.Fatalf("%s, after %d objects: %v", path, len(f.fixtures), err)
			}
			if parsed := decode(data); parsed != nil {
				f.fixtures = append(f.fixtures, fixture{directives: readDirectives(document), object: parsed})
			}
		}
		files = append(files, f)
	}
	return files
}

func (f file) namespace() string { return "parity-" + f.name }

func (f fixture) name() string { return textAt(f.object, "metadata", "name") }

// decode returns nil for anything but a JSON object.
func decode(data []byte) (parsed object) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&parsed)
	return parsed
}

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err.Error()
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func textAt(value any, names ...string) string {
	for _, name := range names {
		parent, _ := value.(object)
		value = parent[name]
	}
	text, _ := value.(string)
	return text
}

// dialsOut reports whether storing an object would make kube-apiserver dial something that is not the test's.
func dialsOut(obj object) bool {
	switch obj["kind"] {
	case "APIService", "CustomResourceDefinition", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		text := encode(obj)
		return strings.Contains(text, `"service":`) || strings.Count(text, `"url":`) != strings.Count(text, `"url":"$WEBHOOK/`)
	}
	return false
}

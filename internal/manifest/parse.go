package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/manifest/oldcrd"
	"github.com/coracle/coracle/internal/printable"
)

const (
	// maxAliasBytes bounds what the YAML aliases of one file add to it.
	maxAliasBytes = 32 << 20
	// maxUnreadable is the number of unreadable documents at which a file is given up.
	maxUnreadable = 100
)

// Parse returns the objects of one file, in the file's order. The error names the documents that cannot be read.
func Parse(file string, data []byte) ([]Document, error) {
	decoded, err := decodeFile(file, data)
	if err != nil {
		return nil, err
	}
	return decoded.objects()
}

// decodedFile is a file whose documents have been decoded, but not yet taken for objects.
type decodedFile struct {
	name      string
	text      []byte
	documents []decodedDocument
}

// decodedDocument has a value, or else an error.
type decodedDocument struct {
	Source
	value any
	err   error
}

// decodeFile leaves out empty documents. It fails only if the file is not text.
func decodeFile(name string, data []byte) (decodedFile, error) {
	text, err := toText(data)
	if err != nil {
		return decodedFile{}, fileError(name, err)
	}
	file := decodedFile{name: name, text: text}
	unreadable := 0
	aliases := &bounds.Aliases{Limit: maxAliasBytes}
	for _, source := range split(text) {
		source.File, source.Number = name, len(file.documents)+1
		value, err := decode(source, aliases)
		if err != nil {
			err = source.errorOf(err)
			unreadable++
		}
		if err != nil || value != nil {
			file.documents = append(file.documents, decodedDocument{Source: source, value: value, err: err})
		}
		// To word an error, decode goes over as many lines as come before the document.
		if unreadable == maxUnreadable {
			givenUp := fileError(name, errors.New("too many errors; the rest of the file was not read"))
			file.documents = append(file.documents, decodedDocument{err: givenUp})
			break
		}
	}
	return file, nil
}

func (f decodedFile) objects() ([]Document, error) {
	var documents []Document
	var errs []error
	for _, document := range f.documents {
		err := document.err
		if err == nil {
			var found []Document
			found, err = objectsOf(document.value, document.Source, nil)
			documents = append(documents, found...)
		}
		errs = append(errs, err)
	}
	return documents, errors.Join(errs...)
}

// split cuts a file at YAML's document markers, and between JSON values that follow each other.
func split(text []byte) []Source {
	var sources []Source
	start, offset, startLine, line := 0, 0, 1, 1
	for row := range bytes.Lines(text) {
		marker := len(row) >= 3 && (string(row[:3]) == "---" || string(row[:3]) == "...") &&
			(len(row) == 3 || row[3] <= ' ')
		switch {
		case marker:
			sources = append(sources, splitJSON(text[start:offset], startLine)...)
			start, startLine = offset+3, line
			if len(bytes.TrimSpace(row[3:])) == 0 {
				start, startLine = offset+len(row), line+1
			}
		case bytes.HasPrefix(row, []byte("%YAML ")):
			sources = append(sources, splitJSON(text[start:offset], startLine)...)
			start, startLine = offset+len(row), line+1
		}
		offset, line = offset+len(row), line+1
	}
	return append(sources, splitJSON(text[start:], startLine)...)
}

func splitJSON(text []byte, line int) []Source {
	whole := []Source{{Line: line, text: text}}
	if trimmed := bytes.TrimSpace(text); len(trimmed) == 0 || (trimmed[0] != '{' && trimmed[0] != '[') {
		return whole
	}
	var sources []Source
	decoder := json.NewDecoder(bytes.NewReader(text))
	for counted := 0; ; {
		var value json.RawMessage
		switch err := decoder.Decode(&value); {
		case errors.Is(err, io.EOF):
			return sources
		case err != nil && len(sources) == 0:
			return whole // YAML can start with a bracket too
		case err != nil:
			// What follows is a comment, or an error of its own. It must not pass unread.
			end := counted + len(sources[len(sources)-1].text)
			return append(sources, Source{Line: line + bytes.Count(text[counted:end], []byte("\n")), text: text[end:]})
		}
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		sources = append(sources, Source{Line: line, text: value})
	}
}

// objectsOf returns an object, or the items of a list. list is the one that holds the value, if any does.
func objectsOf(value any, source Source, list map[string]any) ([]Document, error) {
	fields, isObject := value.(map[string]any)
	items, isList := value.([]any)
	kind, _ := fields["kind"].(string)
	if listed, has := fields["items"]; has && strings.HasSuffix(kind, "List") {
		if items, isList = listed.([]any); !isList && listed != nil {
			return nil, source.errorOf(errors.New("items: must be a list"))
		}
		isList = true
	}
	if isList {
		var documents []Document
		var errs []error
		for i, item := range items {
			inner := source
			inner.Item = strings.TrimPrefix(fmt.Sprintf("%s.items[%d]", source.Item, i), ".")
			found, err := objectsOf(item, inner, fields)
			documents, errs = append(documents, found...), append(errs, err)
		}
		return documents, errors.Join(errs...)
	}
	if !isObject {
		return nil, source.errorOf(errors.New("is not an object with an apiVersion and a kind"))
	}
	// The items of a typed list, as the API returns one, leave their type to the list.
	listKind, _ := list["kind"].(string)
	if fields["kind"] == nil && fields["apiVersion"] == nil && len(listKind) > len("List") {
		fields["kind"], fields["apiVersion"] = strings.TrimSuffix(listKind, "List"), list["apiVersion"]
	}
	// SOPS adds its field to a list, and not to the items whose values it encrypts.
	if isEncrypted(list) {
		fields["sops"] = list["sops"]
	}
	if err := checkIdentity(fields); err != nil {
		return nil, source.errorOf(err)
	}
	document := Document{Object: &unstructured.Unstructured{Object: fields}, Source: source}
	document.dropServerFields()
	notes, err := oldcrd.Convert(document.Object)
	if err != nil {
		return nil, &Error{File: source.File, Line: source.Line, place: document.String(), cause: err}
	}
	for _, note := range notes {
		document.Notes = append(document.Notes, printable.Text(note))
	}
	return []Document{document}, nil
}

func checkIdentity(fields map[string]any) error {
	metadata, isObject := fields["metadata"].(map[string]any)
	if !isObject && fields["metadata"] != nil {
		return errors.New("metadata: must be an object")
	}
	for _, field := range []struct {
		path     string
		value    any
		required bool
	}{
		{"apiVersion", fields["apiVersion"], true},
		{"kind", fields["kind"], true},
		{"metadata.name", metadata["name"], metadata["generateName"] == nil},
		{"metadata.namespace", metadata["namespace"], false},
	} {
		text, isText := field.value.(string)
		switch {
		case field.value != nil && !isText:
			return fmt.Errorf("%s: must be a string; put it in quotes", field.path)
		case text == "" && field.required:
			return fmt.Errorf("%s: is missing", field.path)
		}
	}
	apiVersion, _ := fields["apiVersion"].(string)
	if isEncrypted(fields) && IsCiphertext(apiVersion) {
		return nil
	}
	if _, err := schema.ParseGroupVersion(apiVersion); err != nil {
		return fmt.Errorf("apiVersion: %q is not a version, or a group and a version", apiVersion)
	}
	return nil
}

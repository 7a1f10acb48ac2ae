package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/util/yaml"
)

// OnlyDocument returns the one document of a YAML stream that is not empty. A decoder would silently pass over a second.
func OnlyDocument(text []byte) (only []byte, _ error) {
	// The reader drops a last line that has no end and exactly fills its buffer.
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(slices.Clip(text), '\n')
	}
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return only, nil
		}
		if err != nil {
			return nil, err
		}
		var content any
		if yaml.Unmarshal(document, &content) == nil && content == nil {
			continue
		}
		if only != nil {
			return nil, errors.New("it has more than one document")
		}
		only = document
	}
}

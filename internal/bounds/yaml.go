package bounds

import (
	"bytes"
	"errors"
	"fmt"

	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
)

// Aliases is a budget for the bytes that YAML aliases add to documents.
// The YAML library counts only the nodes that they add, whatever their size.
type Aliases struct {
	// Limit is the budget, for all the documents together.
	Limit int64
	spent int64
}

// Spend takes from the budget what the aliases of a document add, without expanding them. It returns an error if the
// budget does not cover that. Syntax errors are left for the conversion to report.
func (a *Aliases) Spend(document []byte) error {
	if !mayHaveAliases(document) {
		return nil
	}
	// Kubernetes converts with version 2 of the library, but only version 3 shows the aliases.
	var root yamlv3.Node
	if err := yamlv3.Unmarshal(document, &root); err != nil {
		// No document fits a channel, so this only parses.
		var nothing chan struct{}
		converterErr := yamlv2.Unmarshal(document, &nothing)
		if _, parsed := errors.AsType[*yamlv2.TypeError](converterErr); parsed || converterErr == nil {
			return err
		}
		return nil
	}
	e := expansion{sizes: map[*yamlv3.Node]int64{}, left: a.Limit - a.spent}
	e.sizeOf(&root)
	if e.left < 0 {
		return fmt.Errorf("yaml: document contains excessive aliasing: aliases may add %d bytes", a.Limit)
	}
	a.spent = a.Limit - e.left
	return nil
}

type expansion struct {
	// sizes has the expanded size of each anchor that has ended. An alias inside its own anchor expands without end.
	sizes map[*yamlv3.Node]int64
	left  int64
}

func (e *expansion) sizeOf(node *yamlv3.Node) int64 {
	if node.Kind == yamlv3.AliasNode {
		size, ended := e.sizes[node.Alias]
		if !ended {
			size = e.left + 1
		}
		e.left -= size
		return size
	}
	// However short its text, a node becomes a value in a map or a slice, twice over.
	const nodeBytes = 64
	size := int64(len(node.Value) + nodeBytes)
	for _, child := range node.Content {
		if e.left < 0 {
			break
		}
		size += e.sizeOf(child)
	}
	if node.Anchor != "" {
		e.sizes[node] = size
	}
	return size
}

// mayHaveAliases spares most documents a second parse: it looks for a name that follows both a & and a *.
func mayHaveAliases(document []byte) bool {
	isUTF16 := bytes.HasPrefix(document, []byte("\xff\xfe")) || bytes.HasPrefix(document, []byte("\xfe\xff"))
	if isUTF16 {
		return true
	}
	anchors := map[string]bool{}
	for i, c := range document {
		if c != '&' && c != '*' {
			continue
		}
		switch name := leadingName(document[i+1:]); {
		case c == '*' && anchors[string(name)]:
			return true
		case c == '&' && len(name) > 0:
			anchors[string(name)] = true
		}
	}
	return false
}

// leadingName returns the characters at the start of text that the name of an anchor may have.
func leadingName(text []byte) []byte {
	for i, c := range text {
		letter := ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z')
		if !letter && (c < '0' || c > '9') && c != '_' && c != '-' {
			return text[:i]
		}
	}
	return text
}

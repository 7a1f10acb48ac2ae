package manifest

import (
	"fmt"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"
)

// tree is a document's text, parsed with the line of each node.
type tree struct {
	Source
	root yaml.Node
}

// trees has a document's own tree, and then those of its patches.
type trees []*tree

func (d Document) trees() trees {
	var all trees
	for _, source := range append([]Source{d.Source}, d.patches...) {
		parsed := &tree{Source: source}
		_ = yaml.Unmarshal(source.text, &parsed.root) // if this reader cannot follow, the document's own line will do
		all = append(all, parsed)
	}
	return all
}

// place returns where a field of the object is written. That is in a patch if the patch has the field's value, or has
// the field and the document does not.
func (all trees) place(object map[string]any, field string) Source {
	own := all[0].find(object, field)
	for _, patch := range all[1:] {
		if in := patch.find(object, field); field != "" && in.whole && (in.sameValue || !own.whole) {
			return in.Source
		}
	}
	return own.Source
}

// finding is how far a path leads in a tree.
type finding struct {
	Source
	// whole is set if the tree has the whole path, and sameValue if that ends at the scalar that the object has.
	whole, sameValue bool
}

// find follows a path such as spec.ports[0].name as far as the document goes.
func (t *tree) find(object map[string]any, path string) finding {
	result := finding{Source: t.Source}
	if len(t.root.Content) == 0 {
		return result
	}
	at := cursor{node: t.root.Content[0], line: t.root.Content[0].Line}
	if at.follow(t.Item) {
		at.value = object
		result.whole = at.follow(path)
	}
	result.sameValue = result.whole && at.node.Kind == yaml.ScalarNode && at.node.Value == fmt.Sprint(at.value)
	result.Line += at.line - 1
	return result
}

// cursor is a node of a tree, with the value that the object has there.
type cursor struct {
	node  *yaml.Node
	value any
	line  int
}

// follow tells whether the tree has the whole path.
func (c *cursor) follow(path string) bool {
	for path != "" {
		var entered bool
		if c.node.Kind == yaml.SequenceNode {
			path, entered = c.enterItem(path)
		} else {
			path, entered = c.enterKey(path)
		}
		if !entered {
			return false
		}
	}
	return true
}

// enterKey takes the longest key that starts the path, since a key may itself hold dots.
func (c *cursor) enterKey(path string) (rest string, entered bool) {
	best := -1
	for i := 0; i+1 < len(c.node.Content); i += 2 {
		if after, found := cutStep(path, c.node.Content[i].Value); found && (best < 0 || len(after) < len(rest)) {
			best, rest = i, after
		}
	}
	if best < 0 {
		return "", false
	}
	key := c.node.Content[best]
	fields, _ := c.value.(map[string]any)
	*c = cursor{node: c.node.Content[best+1], value: fields[key.Value], line: key.Line}
	return rest, true
}

// enterItem finds an item by its name if a patch has moved it, and otherwise by its index.
func (c *cursor) enterItem(path string) (rest string, entered bool) {
	digits, _, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
	index, err := strconv.Atoi(digits)
	if rest, entered = cutStep(path, digits); err != nil || index < 0 || !entered {
		return "", false
	}
	var value any
	if items, _ := c.value.([]any); index < len(items) {
		value = items[index]
	}
	fields, _ := value.(map[string]any)
	name, _ := fields["name"].(string)
	fits := func(i int) bool {
		written := nameIn(c.node.Content[i])
		return written == "" || strings.Contains(name, written) || name == ""
	}
	if index >= len(c.node.Content) || !fits(index) {
		index = -1
		for i, item := range c.node.Content {
			if name != "" && nameIn(item) == name {
				index = i
			}
		}
	}
	if index < 0 {
		return "", false
	}
	*c = cursor{node: c.node.Content[index], value: value, line: c.node.Content[index].Line}
	return rest, true
}

func nameIn(item *yaml.Node) string {
	for i := 0; item.Kind == yaml.MappingNode && i+1 < len(item.Content); i += 2 {
		if item.Content[i].Value == "name" && item.Content[i+1].Kind == yaml.ScalarNode {
			return item.Content[i+1].Value
		}
	}
	return ""
}

// cutStep returns the rest of a path after a key or an index.
func cutStep(path, step string) (string, bool) {
	for _, spelling := range []string{step, "[" + step + "]"} {
		if rest, found := strings.CutPrefix(path, spelling); found && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return strings.TrimPrefix(rest, "."), true
		}
	}
	return "", false
}

package ownership

import "strings"

// In FieldsV1, each field is an object with the elements of its children as names. An empty one is a member, and one
// with children is if it also has selfElement.
const selfElement = "."

// pushRead adds a child that has been read to the field in hand. It declines all that the field manager would not write.
func (w *workspace) pushRead(parent *field, element string, child field) bool {
	if element == selfElement {
		repeated := parent.self.member
		parent.self.member = true
		return !repeated && len(child.children) == 0
	}
	child.element = element
	w.fields.push(child)
	return isPlainElement(element)
}

// closeRead gives a field the children that have been pushed since a mark.
func (w *workspace) closeRead(f *field, mark int) bool {
	f.children = w.fields.collect(mark)
	return len(f.children) > 0 && sortDistinct(f.children)
}

// readDecodedSet returns the field that some decoded FieldsV1 stands for, without its element.
func (w *workspace) readDecodedSet(members map[string]any, depth int) (f field, ok bool) {
	if len(members) == 0 || depth > maxDepth {
		return field{self: membership{member: true}}, members != nil && len(members) == 0
	}
	mark := w.fields.mark()
	for element, value := range members {
		below, _ := value.(map[string]any)
		if child, ok := w.readDecodedSet(below, depth+1); !ok || !w.pushRead(&f, element, child) {
			return f, false
		}
	}
	ok = w.closeRead(&f, mark)
	return f, ok
}

// decodedSet returns a field with these children as decoded FieldsV1.
func decodedSet(children set, member bool) map[string]any {
	if len(children) == 0 {
		return map[string]any{}
	}
	members := make(map[string]any, len(children)+1)
	if member {
		members[selfElement] = map[string]any{}
	}
	for i := range children {
		members[children[i].element] = decodedSet(children[i].children, children[i].self.member)
	}
	return members
}

// parseSet reads the JSON of FieldsV1.
func (w *workspace) parseSet(json string) (set, bool) {
	p := setParser{workspace: w, rest: json}
	root, ok := p.field(0)
	return root.children, ok && !root.self.member && p.rest == ""
}

type setParser struct {
	*workspace
	rest string
}

// take moves past a sign, if that is what comes next.
func (p *setParser) take(sign byte) bool {
	for len(p.rest) > 0 {
		switch p.rest[0] {
		case sign:
			p.rest = p.rest[1:]
			return true
		case ' ', '\n', '\r', '\t':
			p.rest = p.rest[1:]
		default:
			return false
		}
	}
	return false
}

func (p *setParser) field(depth int) (f field, ok bool) {
	if depth > maxDepth || !p.take('{') {
		return f, false
	}
	if p.take('}') {
		return field{self: membership{member: true}}, true
	}
	mark := p.fields.mark()
	for more := true; more; more = p.take(',') {
		element, ok := p.element()
		if !ok || !p.take(':') {
			return f, false
		}
		if child, ok := p.field(depth + 1); !ok || !p.pushRead(&f, element, child) {
			return f, false
		}
	}
	ok = p.take('}') && p.closeRead(&f, mark)
	return f, ok
}

// element reads a string in which nothing is escaped but quotes.
func (p *setParser) element() (string, bool) {
	if !p.take('"') {
		return "", false
	}
	rest, escaped := p.rest, false
	for i := 0; i < len(rest); i++ {
		switch c := rest[i]; {
		case c == '"':
			p.rest = rest[i+1:]
			if escaped {
				return strings.ReplaceAll(rest[:i], `\`, ""), true
			}
			return rest[:i], true
		case c == '\\' && strings.HasPrefix(rest[i+1:], `"`):
			escaped = true
			i++
		case c == '\\' || c < ' ':
			return "", false
		}
	}
	return "", false
}

// appendSet adds the JSON of a field with these children. It declines what needs any escape but that of a quote.
func appendSet(out []byte, children set, member bool) (_ []byte, ok bool) {
	out = append(out, '{')
	if member && len(children) > 0 {
		out = append(out, `"`+selfElement+`":{},`...)
	}
	for i := range children {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, '"')
		element, copied := children[i].element, 0
		for at := range len(element) {
			switch c := element[at]; {
			case c == '"':
				out, copied = append(append(out, element[copied:at]...), '\\'), at
			case c == '\\' || c < ' ':
				return out, false
			}
		}
		out = append(append(out, element[copied:]...), '"', ':')
		if out, ok = appendSet(out, children[i].children, children[i].self.member); !ok {
			return out, false
		}
	}
	return append(out, '}'), true
}

package ownership

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// layout says how to read a Go type as the JSON of a shape.
type layout struct {
	shape *shape
	// kind is Invalid for a type that cannot be read.
	kind reflect.Kind
	// toJSON is set for a type that has a JSON form of its own.
	toJSON func(reflect.Value) (any, error)
	// element is the layout of what a pointer, a slice or a map holds.
	element *layout
	// fields are those of a struct and of the structs that it inlines, by name.
	fields []structField
	// alwaysFits is set if the field manager accepts every value of the type.
	alwaysFits bool
}

type structField struct {
	element   string
	index     []int
	layout    *layout
	omitEmpty bool
	// isZero is set for a field with the option omitzero.
	isZero func(reflect.Value) bool
}

// layouts has the layouts that have been compiled.
type layouts map[layoutKey]*layout

type layoutKey struct {
	goType reflect.Type
	shape  *shape
}

func (c layouts) of(goType reflect.Type, s *shape) *layout {
	id := layoutKey{goType: goType, shape: s}
	if c[id] != nil {
		return c[id]
	}
	l := &layout{shape: s, kind: goType.Kind()}
	c[id] = l
	switch {
	case s == nil:
		l.kind = reflect.Invalid
	case l.kind == reflect.Pointer:
		l.element = c.of(goType.Elem(), s)
	case goType == reflect.TypeFor[intstr.IntOrString]():
		l.toJSON = intOrStringToJSON
	case reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Marshaler]()):
		l.toJSON = value.TypeReflectEntryOf(goType).ToUnstructured
	case l.kind == reflect.Slice && goType.Elem().Kind() == reflect.Uint8:
		l.toJSON = bytesToJSON
	case l.kind == reflect.Slice:
		l.element = c.of(goType.Elem(), s.item)
	case l.kind == reflect.Map && goType.Key().Kind() == reflect.String && len(s.members) == 0:
		l.element = c.of(goType.Elem(), s.undeclared)
	case l.kind == reflect.Map:
		l.kind = reflect.Invalid
	case l.kind == reflect.Struct:
		c.addFields(l, goType, nil)
		slices.SortFunc(l.fields, func(a, b structField) int { return strings.Compare(a.element, b.element) })
	}
	l.alwaysFits = l.fitsByType(goType)
	return l
}

func (c layouts) addFields(l *layout, goType reflect.Type, path []int) {
	for field := range goType.Fields() {
		tag := field.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		index := slices.Concat(path, field.Index)
		switch {
		case tag == "-" || (!field.IsExported() && !field.Anonymous):
		case name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct:
			c.addFields(l, field.Type, index)
		case name == "":
			l.kind = reflect.Invalid
		default:
			member := l.shape.member(name)
			added := structField{element: member.element, index: index, layout: c.of(field.Type, member.shape)}
			for option := range strings.SplitSeq(options, ",") {
				added.omitEmpty = added.omitEmpty || option == "omitempty"
				if option == "omitzero" {
					added.isZero = value.OmitZeroFunc(field.Type)
				}
			}
			l.fields = append(l.fields, added)
		}
	}
}

// intOrStringToJSON spares the usual values, such as ports, a round trip through their JSON.
func intOrStringToJSON(v reflect.Value) (any, error) {
	switch either, _ := reflect.TypeAssert[intstr.IntOrString](v); {
	case either.Type == intstr.Int:
		return int64(either.IntVal), nil
	case either.Type == intstr.String && isPlainText(either.StrVal):
		return either.StrVal, nil
	}
	return value.TypeReflectEntryOf(v.Type()).ToUnstructured(v)
}

func bytesToJSON(v reflect.Value) (any, error) {
	if v.IsNil() {
		return nil, nil
	}
	return base64.StdEncoding.EncodeToString(v.Bytes()), nil
}

func (f *structField) in(v reflect.Value) reflect.Value {
	for _, step := range f.index {
		v = v.Field(step)
	}
	return v
}

func (f *structField) omits(v reflect.Value) bool {
	if f.isZero != nil && f.isZero(v) {
		return true
	}
	if !f.omitEmpty {
		return false
	}
	switch v.Kind() {
	case reflect.Pointer:
		return v.IsNil()
	case reflect.Slice, reflect.Map, reflect.String:
		return v.Len() == 0
	case reflect.Struct:
		return false
	default:
		return v.IsZero()
	}
}

// readGo fills in a node, which has its element, from a Go value.
func (w *workspace) readGo(n *node, l *layout, v reflect.Value, depth int) bool {
	n.self.shape = l.shape
	if l.toJSON != nil {
		converted, err := l.toJSON(v)
		return err == nil && w.readJSON(n, converted, depth)
	}
	switch l.kind {
	case reflect.String:
		n.self.form, n.self.text = text, v.String()
	case reflect.Bool:
		n.self.setBoolean(v.Bool())
	case reflect.Int, reflect.Int32, reflect.Int64:
		n.self.form, n.self.number = integer, v.Int()
	case reflect.Float64:
		n.self.setScalar(v.Float())
	case reflect.Struct:
		return open(n, object, depth) && w.readStruct(n, l, v, depth)
	case reflect.Pointer, reflect.Slice, reflect.Map:
		switch {
		case v.IsNil():
			n.self.form = null
		case l.kind == reflect.Pointer:
			return w.readGo(n, l.element, v.Elem(), depth)
		case l.kind == reflect.Slice:
			return open(n, list, depth) && w.readSlice(n, l.element, v, depth)
		default:
			return open(n, object, depth) && w.readMap(n, l.element, v, depth)
		}
	default:
	}
	return l.shape.allows(n.self.form)
}

func (w *workspace) readStruct(n *node, l *layout, v reflect.Value, depth int) bool {
	mark := w.nodes.mark()
	for i := range l.fields {
		field, ok := &l.fields[i], true
		switch member := field.in(v); {
		case field.omits(member) || isManagedFields(n, field.element, depth):
		case depth == 0 && slices.Contains(w.unread, field.element):
			ok = w.accepts(field.layout, member, depth+1)
		default:
			ok = w.pushGo(field.element, field.layout, member, depth+1)
		}
		if !ok {
			return false
		}
	}
	n.children = w.nodes.collect(mark)
	return true
}

func (w *workspace) readSlice(n *node, item *layout, v reflect.Value, depth int) bool {
	mark := w.nodes.mark()
	for i := range v.Len() {
		if !w.pushGo("", item, v.Index(i), depth+1) {
			return false
		}
	}
	if item.kind != reflect.String {
		w.keepSource(n, v)
	}
	return w.closeList(n, mark)
}

func (w *workspace) readMap(n *node, member *layout, v reflect.Value, depth int) bool {
	mark := w.nodes.mark()
	if labels, isLabels := reflect.TypeAssert[map[string]string](v); isLabels && member.shape.allows(text) {
		for name, label := range labels {
			w.nodes.push(node{element: memberPrefix + name, self: content{shape: member.shape, form: text, text: label}})
		}
	} else {
		for entries := v.MapRange(); entries.Next(); {
			if !w.pushGo(memberPrefix+entries.Key().String(), member, entries.Value(), depth+1) {
				return false
			}
		}
	}
	n.children = w.nodes.collect(mark)
	return sortDistinct(n.children)
}

func (w *workspace) pushGo(element string, l *layout, v reflect.Value, depth int) bool {
	child := node{element: element}
	ok := w.readGo(&child, l, v, depth)
	w.nodes.push(child)
	return ok
}

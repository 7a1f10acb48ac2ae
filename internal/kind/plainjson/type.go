package plainjson

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Type is a Go struct, compiled for reading and writing its JSON. It is safe for concurrent use.
type Type struct {
	root *layout
	// keepsText is set if the struct holds JSON of any shape as text.
	keepsText bool
	buffers   sync.Pool
}

// layout tells how a Go type maps to JSON.
type layout struct {
	of   reflect.Type
	form form
	// element is that of a pointer, a slice or a map.
	element *layout
	// fields are those of a struct, with the inlined ones, in the order in which they are written.
	fields []structField
	byName map[string]int
}

type form uint8

const (
	// asLibrary is the form of whatever has none of the others, such as a float. The libraries read and write those values.
	asLibrary form = iota
	asString
	asBool
	asInt
	asBytes
	asPointer
	asSlice
	asMap
	asStruct
	asTime
	asIntOrString
	// asOwn is the form of a type that has the methods MarshalJSON and UnmarshalJSON.
	asOwn
)

type structField struct {
	*layout
	// index leads to the field through the structs that are inlined.
	index []int
	// prefix is the field's name with its quotes and its colon.
	prefix              string
	omitEmpty, omitZero bool
}

// maxFields lets the decoder note in one word which fields it has seen.
const maxFields = 64

// TypeOf compiles the struct that a pointer points to.
func TypeOf(pointer any) *Type {
	known := layouts{}
	t := &Type{root: known.of(reflect.TypeOf(pointer).Elem())}
	for of, l := range known {
		// The unions of a CRD's schema have their own methods too, so the whole schema counts as text.
		isScalar := strings.HasPrefix(of.PkgPath(), "k8s.io/apimachinery/") && of != reflect.TypeFor[runtime.RawExtension]()
		t.keepsText = t.keepsText || l.form == asLibrary || (l.form == asOwn && !isScalar)
	}
	return t
}

// layouts has the types that are compiled already, or are being compiled: a schema contains schemas.
type layouts map[reflect.Type]*layout

func (known layouts) of(t reflect.Type) *layout {
	if l := known[t]; l != nil {
		return l
	}
	l := &layout{of: t, form: formOf(t)}
	known[t] = l
	switch l.form {
	case asPointer, asSlice, asMap:
		l.element = known.of(t.Elem())
	case asStruct:
		l.byName = map[string]int{}
		if !known.addFields(l, t, nil) || len(l.fields) > maxFields {
			l.form = asLibrary
		}
	default:
	}
	return l
}

func formOf(t reflect.Type) form {
	kind := t.Kind()
	switch {
	case kind == reflect.Pointer:
		return asPointer
	case t == reflect.TypeFor[metav1.Time]():
		return asTime
	case t == reflect.TypeFor[intstr.IntOrString]():
		return asIntOrString
	case t.Implements(reflect.TypeFor[json.Marshaler]()) && implements[json.Unmarshaler](t):
		return asOwn
	case implements[json.Marshaler](t), implements[json.Unmarshaler](t), t == reflect.TypeFor[json.Number](),
		implements[encoding.TextMarshaler](t), implements[encoding.TextUnmarshaler](t):
		return asLibrary
	case kind == reflect.String:
		return asString
	case kind == reflect.Bool:
		return asBool
	case kind == reflect.Int, kind == reflect.Int32, kind == reflect.Int64:
		return asInt
	case t == reflect.TypeFor[[]byte]():
		return asBytes
	case kind == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return asSlice
	case kind == reflect.Map && formOf(t.Key()) == asString:
		return asMap
	case kind == reflect.Struct:
		return asStruct
	}
	return asLibrary
}

func implements[I any](t reflect.Type) bool {
	return t.PkgPath() != "" && reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

// addFields reports false if the struct needs one of the rarer rules of encoding/json.
func (known layouts) addFields(l *layout, t reflect.Type, within []int) bool {
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		if tag == "-" || (!field.IsExported() && !field.Anonymous) {
			continue
		}
		name, options, _ := strings.Cut(tag, ",")
		index := slices.Concat(within, field.Index)
		if field.Anonymous && name == "" {
			if !field.IsExported() || field.Type.Kind() != reflect.Struct || !known.addFields(l, field.Type, index) {
				return false
			}
			continue
		}
		if name == "" {
			name = field.Name
		}
		if _, taken := l.byName[name]; taken || !field.IsExported() || strings.ContainsFunc(name, isOddInName) {
			return false
		}
		added := structField{layout: known.of(field.Type), index: index, prefix: `"` + name + `":`}
		for option := range strings.SplitSeq(options, ",") {
			added.omitEmpty = added.omitEmpty || option == "omitempty"
			added.omitZero = added.omitZero || option == "omitzero"
			if option == "string" || (added.omitZero && added.form != asTime) {
				return false
			}
		}
		l.byName[name] = len(l.fields)
		l.fields = append(l.fields, added)
	}
	return true
}

func isOddInName(r rune) bool {
	isLetter := ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z')
	return !isLetter && (r < '0' || r > '9') && r != '-' && r != '_' && r != '$'
}

func (f *structField) in(parent reflect.Value) reflect.Value {
	for _, i := range f.index {
		parent = parent.Field(i)
	}
	return parent
}

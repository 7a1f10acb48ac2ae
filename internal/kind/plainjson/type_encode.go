package plainjson

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Encode returns what json.Marshal makes of the struct that a pointer points to. It returns false if that fails,
// if the pointer is of another type, and for a very deep value.
func (t *Type) Encode(pointer any) ([]byte, bool) { return t.encode(pointer, t.root) }

func (t *Type) encode(pointer any, l *layout) ([]byte, bool) {
	value := reflect.ValueOf(pointer)
	if value.Kind() != reflect.Pointer || value.IsNil() || value.Type().Elem() != t.root.of {
		return nil, false
	}
	e, _ := t.buffers.Get().(*structEncoder)
	if e == nil {
		e = &structEncoder{}
	}
	e.out = e.out[:0]
	if !e.write(value.Elem(), l, 0) {
		return nil, false
	}
	data := bytes.Clone(e.out)
	const maxPooledBytes = 64 << 10
	if cap(e.out) <= maxPooledBytes {
		t.buffers.Put(e)
	}
	return data, true
}

type structEncoder struct{ out []byte }

func (e *structEncoder) write(value reflect.Value, l *layout, depth int) bool {
	if depth > maxDepth {
		return false
	}
	switch l.form {
	case asString:
		e.out = appendString(e.out, value.String())
	case asBool:
		e.out = strconv.AppendBool(e.out, value.Bool())
	case asInt:
		e.out = strconv.AppendInt(e.out, value.Int(), 10)
	case asStruct:
		return e.writeStruct(value, l, depth)
	case asTime:
		return e.writeTime(value)
	case asIntOrString:
		return e.writeIntOrString(value)
	case asOwn:
		return e.writeOwn(value)
	case asLibrary:
		return e.delegate(value)
	default:
		return e.writeOptional(value, l, depth)
	}
	return true
}

// writeOptional writes the forms that can be nil.
func (e *structEncoder) writeOptional(value reflect.Value, l *layout, depth int) bool {
	switch {
	case value.IsNil():
		e.out = append(e.out, "null"...)
	case l.form == asPointer:
		return e.write(value.Elem(), l.element, depth)
	case l.form == asMap:
		return e.writeMap(value, l, depth)
	case l.form == asBytes:
		e.out = append(base64.StdEncoding.AppendEncode(append(e.out, '"'), value.Bytes()), '"')
	default:
		e.out = append(e.out, '[')
		for i := range value.Len() {
			if !e.write(value.Index(i), l.element, depth+1) {
				return false
			}
			e.out = append(e.out, ',')
		}
		e.close(']')
	}
	return true
}

// close ends an object or an array, in which each entry has been followed by a comma.
func (e *structEncoder) close(bracket byte) {
	if last := len(e.out) - 1; e.out[last] == ',' {
		e.out = e.out[:last]
	}
	e.out = append(e.out, bracket)
}

func (e *structEncoder) writeStruct(parent reflect.Value, l *layout, depth int) bool {
	e.out = append(e.out, '{')
	for i := range l.fields {
		field := &l.fields[i]
		value := field.in(parent)
		if (field.omitEmpty && isEmpty(value)) || (field.omitZero && timeOf(value).IsZero()) {
			continue
		}
		e.out = append(e.out, field.prefix...)
		if !e.write(value, field.layout, depth+1) {
			return false
		}
		e.out = append(e.out, ',')
	}
	e.close('}')
	return true
}

// isEmpty is what omitempty asks.
func isEmpty(value reflect.Value) bool {
	switch value.Kind() {
	case reflect.Pointer:
		return value.IsNil()
	case reflect.String, reflect.Slice, reflect.Map, reflect.Array:
		return value.Len() == 0
	case reflect.Struct:
		return false
	default:
		return value.IsZero()
	}
}

func (e *structEncoder) writeMap(entries reflect.Value, l *layout, depth int) bool {
	type entry struct {
		key   string
		value reflect.Value
	}
	sorted := make([]entry, 0, 8)
	key := reflect.New(l.of.Key()).Elem()
	for iterator := entries.MapRange(); iterator.Next(); {
		key.SetIterKey(iterator)
		sorted = append(sorted, entry{key: key.String(), value: iterator.Value()})
	}
	slices.SortFunc(sorted, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	e.out = append(e.out, '{')
	for _, entry := range sorted {
		e.out = append(appendString(e.out, entry.key), ':')
		if !e.write(entry.value, l.element, depth+1) {
			return false
		}
		e.out = append(e.out, ',')
	}
	e.close('}')
	return true
}

// timeOf takes a metav1.Time, whose only field is the time.
func timeOf(value reflect.Value) time.Time {
	instant, _ := reflect.TypeAssert[time.Time](value.Field(0))
	return instant
}

func (e *structEncoder) writeTime(value reflect.Value) bool {
	if instant := timeOf(value); instant.IsZero() {
		e.out = append(e.out, "null"...)
	} else {
		e.out = append(instant.UTC().AppendFormat(append(e.out, '"'), time.RFC3339), '"')
	}
	return true
}

func (e *structEncoder) writeIntOrString(value reflect.Value) bool {
	either, _ := reflect.TypeAssert[intstr.IntOrString](value)
	if either.Type == intstr.Int {
		e.out = strconv.AppendInt(e.out, int64(either.IntVal), 10)
		return true
	}
	e.out = appendString(e.out, either.StrVal)
	return either.Type == intstr.String
}

func (e *structEncoder) writeOwn(value reflect.Value) bool {
	data, err := interfaceOf(value).(json.Marshaler).MarshalJSON()
	if err != nil {
		return false
	}
	if !isCompact(data) {
		compact, err := json.Marshal(json.RawMessage(data))
		if err != nil || data == nil {
			return false
		}
		data = compact
	}
	e.out = append(e.out, data...)
	return true
}

// isCompact reports whether data is well-formed JSON that json.Marshal would pass on as it is.
func isCompact(data []byte) bool {
	if fieldSetEnd(data) == len(data) {
		return true
	}
	for _, c := range data {
		if c == ' ' || (!verbatim[c] && c != '"' && c != '\\') {
			return false
		}
	}
	return valueEnd(data, 0, 0) == len(data)
}

func (e *structEncoder) delegate(value reflect.Value) bool {
	data, err := json.Marshal(interfaceOf(value))
	e.out = append(e.out, data...)
	return err == nil
}

// interfaceOf returns a pointer where it can, as the library then uses the pointer's methods too. That also saves a copy.
func interfaceOf(value reflect.Value) any {
	if value.CanAddr() {
		value = value.Addr()
	}
	return value.Interface()
}

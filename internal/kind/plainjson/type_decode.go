package plainjson

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	kjson "sigs.k8s.io/json"
)

// Decode reads JSON into the empty struct that a pointer points to, as sigs.k8s.io/json does. It returns false for
// whatever that library would refuse or complain of, such as an unknown or a repeated field, and for very deep JSON.
// The struct is then of no use. It never shares memory with data.
func (t *Type) Decode(data []byte, into any) bool {
	d := structDecoder{decoder: decoder{text: string(data)}, data: data}
	value := reflect.ValueOf(into).Elem()
	return value.Type() == t.root.of && d.into(value, t.root, 0) && d.atEnd()
}

type structDecoder struct {
	decoder
	// data is the same as text.
	data []byte
}

// into reads the next value. The Go value must be addressable, and zero.
func (d *structDecoder) into(value reflect.Value, l *layout, depth int) bool {
	if depth > maxDepth {
		return false
	}
	// This also moves to the start of the value.
	if d.peek() == 'n' && l.form != asOwn && l.form != asLibrary {
		_, isNull := d.skip(depth)
		return isNull
	}
	switch l.form {
	case asString:
		text, ok := d.string()
		// Objects are kept in tables and indexes, where a name must not hold on to the whole text.
		value.SetString(strings.Clone(text))
		return ok
	case asBool:
		literal, _ := d.skip(depth)
		value.SetBool(literal == "true")
		return literal == "true" || literal == "false"
	case asInt:
		literal, _ := d.skip(depth)
		number, err := strconv.ParseInt(literal, 10, 64)
		value.SetInt(number)
		return err == nil && !value.OverflowInt(number)
	case asBytes:
		text, ok := d.string()
		content, err := base64.StdEncoding.DecodeString(text)
		value.SetBytes(content)
		return ok && err == nil
	case asTime:
		text, ok := d.string()
		parsed, err := time.Parse(time.RFC3339, text)
		timeIn(value).Time = parsed.Local()
		return ok && err == nil
	case asIntOrString:
		return d.intoIntOrString(value.Addr().Interface().(*intstr.IntOrString), depth)
	case asPointer:
		value.Set(reflect.New(l.element.of))
		return d.into(value.Elem(), l.element, depth)
	case asSlice:
		return d.intoSlice(value, l, depth)
	case asMap:
		return d.intoMap(value, l, depth)
	case asStruct:
		return d.intoStruct(value, l, depth)
	default:
		return d.delegate(value, l, depth)
	}
}

func timeIn(addressable reflect.Value) *metav1.Time {
	return addressable.Addr().Interface().(*metav1.Time)
}

func (d *structDecoder) intoIntOrString(either *intstr.IntOrString, depth int) bool {
	if d.peek() == '"' {
		text, ok := d.string()
		*either = intstr.FromString(strings.Clone(text))
		return ok
	}
	literal, _ := d.skip(depth)
	number, err := strconv.ParseInt(literal, 10, 32)
	*either = intstr.FromInt32(int32(number))
	return err == nil
}

func (d *structDecoder) intoSlice(slice reflect.Value, l *layout, depth int) bool {
	ok := d.items(func() bool {
		last := slice.Len()
		slice.Grow(1)
		slice.SetLen(last + 1)
		return d.into(slice.Index(last), l.element, depth+1)
	})
	if slice.IsNil() {
		slice.Set(reflect.MakeSlice(l.of, 0, 0))
	}
	return ok
}

func (d *structDecoder) intoMap(entries reflect.Value, l *layout, depth int) bool {
	entries.Set(reflect.MakeMap(l.of))
	key, element := reflect.New(l.of.Key()).Elem(), reflect.New(l.element.of).Elem()
	return d.members(func(name string) bool {
		element.SetZero()
		if !d.into(element, l.element, depth+1) {
			return false
		}
		before := entries.Len()
		key.SetString(strings.Clone(name))
		entries.SetMapIndex(key, element)
		return entries.Len() > before
	})
}

func (d *structDecoder) intoStruct(value reflect.Value, l *layout, depth int) bool {
	var seen uint64
	return d.members(func(name string) bool {
		i, known := l.byName[name]
		if !known || seen&(1<<i) != 0 {
			return false
		}
		seen |= 1 << i
		field := &l.fields[i]
		return d.into(field.in(value), field.layout, depth+1)
	})
}

// delegate leaves the next value to its type's own method, or to the library.
func (d *structDecoder) delegate(value reflect.Value, l *layout, depth int) bool {
	start := d.at
	if length := fieldSetEnd(d.data[start:]); length != malformed {
		d.at += length
	} else if _, ok := d.skip(depth); !ok {
		return false
	}
	data, target := d.data[start:d.at:d.at], value.Addr().Interface()
	if l.form == asOwn {
		return target.(json.Unmarshaler).UnmarshalJSON(data) == nil
	}
	complaints, err := kjson.UnmarshalStrict(data, target)
	return err == nil && len(complaints) == 0
}

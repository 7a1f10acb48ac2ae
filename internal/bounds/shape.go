package bounds

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Shape tells where a Go type has structs and quantities. A nil Shape has neither, as an unstructured object.
type Shape struct {
	kind reflect.Kind
	// size is that of a struct.
	size     int64
	quantity bool
	// byName and byNumber have a struct's fields, as JSON and protobuf name them.
	byName   map[string]*Shape
	byNumber map[protowire.Number]*Shape
	// element is that of a slice or a map.
	element *Shape
	// asObject and asArray are set for a union that decodes its own JSON, as the items of a CRD's schema do.
	asObject, asArray *Shape
}

// ShapeOf describes an API type.
func ShapeOf(of reflect.Type) *Shape { return shapes{}.of(of) }

// shapes has the structs that are described already, or are being described: a schema contains schemas.
type shapes map[reflect.Type]*Shape

func (known shapes) of(t reflect.Type) *Shape {
	switch t.Kind() {
	case reflect.Pointer:
		return known.of(t.Elem())
	case reflect.Slice, reflect.Map:
		if element := known.of(t.Elem()); element != nil {
			return &Shape{kind: t.Kind(), element: element}
		}
	case reflect.Struct:
		if known[t] == nil {
			known[t] = &Shape{kind: reflect.Struct, size: int64(t.Size()), quantity: t == reflect.TypeFor[resource.Quantity]()}
			known.addFields(known[t], t)
		}
		return known[t]
	}
	return nil
}

func (known shapes) addFields(shape *Shape, t reflect.Type) {
	shape.byName, shape.byNumber = map[string]*Shape{}, map[protowire.Number]*Shape{}
	union := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	for field := range t.Fields() {
		if !field.IsExported() {
			continue
		}
		inner := known.of(field.Type)
		if inner == nil {
			continue
		}
		// A protobuf tag reads "bytes,2,rep,name=containers".
		if parts := strings.Split(field.Tag.Get("protobuf"), ","); len(parts) > 1 {
			if number, err := strconv.ParseInt(parts[1], 10, 32); err == nil {
				shape.byNumber[protowire.Number(number)] = inner
			}
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case union && field.Type.Kind() == reflect.Pointer:
			shape.asObject = inner
		case union && field.Type.Kind() == reflect.Slice:
			shape.asArray = inner
		case name != "":
			shape.byName[name] = inner
		case field.Anonymous:
			for name, inlined := range inner.byName {
				if shape.byName[name] == nil {
					shape.byName[name] = inlined
				}
			}
		}
	}
}

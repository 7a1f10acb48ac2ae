// Package typeschema derives the schema of a CRD's version from a Go type and its struct tags.
package typeschema

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type props = apiextensionsv1.JSONSchemaProps

// Version returns the schema, subresources, columns and selectable fields that a struct declares.
func Version(t reflect.Type) (apiextensionsv1.CustomResourceDefinitionVersion, error) {
	w := &walker{}
	if err := CheckObject(t); err != nil {
		return w.version, err
	}
	root, err := w.structure(t, place{goPath: t.Name()})
	if err != nil {
		return w.version, err
	}
	root.Properties["apiVersion"], root.Properties["kind"] = props{Type: "string"}, props{Type: "string"}
	root.Properties["metadata"] = props{Type: "object"}
	// A server drops the status of a new object, so none could be created if it were required.
	root.Required = slices.DeleteFunc(root.Required, func(name string) bool {
		return slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, name)
	})
	w.version.Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root}
	var subresources apiextensionsv1.CustomResourceSubresources
	if _, has := root.Properties["status"]; has {
		subresources.Status = &apiextensionsv1.CustomResourceSubresourceStatus{}
		w.version.Subresources = &subresources
	}
	if w.scale != (apiextensionsv1.CustomResourceSubresourceScale{}) {
		if w.scale.SpecReplicasPath == "" || w.scale.StatusReplicasPath == "" {
			return w.version, fmt.Errorf("%s: scaling needs one field tagged scale=spec and one tagged scale=status",
				t.Name())
		}
		subresources.Scale = &w.scale
	}
	return w.version, nil
}

// CheckObject tells why a type cannot stand for a Kubernetes object.
func CheckObject(t reflect.Type) error {
	if t == nil || t.Kind() != reflect.Struct {
		return fmt.Errorf("the type of an object must be a struct, not %v", t)
	}
	fields, _, err := jsonFields(t, t.Name())
	if err == nil &&
		!slices.ContainsFunc(fields, func(f jsonField) bool {
			return f.name == "metadata" && f.Type == reflect.TypeFor[metav1.ObjectMeta]()
		}) {
		err = fmt.Errorf("%v needs the field metav1.ObjectMeta `json:\"metadata\"`", t)
	}
	return err
}

type walker struct {
	version apiextensionsv1.CustomResourceDefinitionVersion
	scale   apiextensionsv1.CustomResourceSubresourceScale
	builtin map[string]props
	// open are the types being walked.
	open []reflect.Type
}

// place is where a value is, in Go and in JSON.
type place struct {
	goPath, jsonPath string
	// repeated is true within a list or a map.
	repeated bool
}

func (p place) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", p.goPath, fmt.Errorf(format, args...))
}

func (w *walker) schema(t reflect.Type, at place) (props, error) {
	if slices.Contains(w.open, t) {
		return props{}, at.errorf(`%v contains itself, which a schema cannot; tag the field crd:"schemaless"`, t)
	}
	w.open = append(w.open, t)
	defer func() { w.open = w.open[:len(w.open)-1] }()
	if s, known := wellKnown(t); known {
		return s, nil
	}
	switch {
	case implements[json.Marshaler](t):
		return props{}, at.errorf(`%v writes its own JSON; tag the field crd:"type=string", or crd:"schemaless"`, t)
	case implements[encoding.TextMarshaler](t):
		return props{Type: "string"}, nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return w.schema(t.Elem(), at)
	case reflect.Struct:
		return w.structure(t, at)
	case reflect.Slice, reflect.Array, reflect.Map:
		return w.collection(t, at)
	case reflect.String:
		return props{Type: "string"}, nil
	case reflect.Bool:
		return props{Type: "boolean"}, nil
	case reflect.Int32, reflect.Uint32:
		return props{Type: "integer", Format: "int32"}, nil
	case reflect.Int64, reflect.Uint64:
		return props{Type: "integer", Format: "int64"}, nil
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Uint, reflect.Uint8, reflect.Uint16:
		return props{Type: "integer"}, nil
	case reflect.Float32, reflect.Float64:
		return props{Type: "number"}, nil
	default:
		return props{}, at.errorf(`%v has no form in JSON; tag the field json:"-" to leave it out`, t)
	}
}

func implements[Interface any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Interface]())
}

func isKubernetes(t reflect.Type) bool { return strings.HasPrefix(t.PkgPath(), "k8s.io/") }

func (w *walker) collection(t reflect.Type, at place) (props, error) {
	if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 && !implements[encoding.TextMarshaler](t.Elem()) &&
		!implements[json.Marshaler](t.Elem()) {
		return props{Type: "string", Format: "byte"}, nil
	}
	element, err := w.schema(t.Elem(), place{goPath: at.goPath + "[]", repeated: true})
	if t.Kind() != reflect.Map {
		s := props{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &element}}
		if t.Elem() == reflect.TypeFor[metav1.Condition]() {
			s.XListType, s.XListMapKeys = new("map"), []string{"type"}
		}
		return s, err
	}
	if key := t.Key(); key.Kind() != reflect.String && !key.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return props{}, at.errorf("the keys of a map must be strings, not %v", key)
	}
	if t.Elem() == reflect.TypeFor[any]() {
		return props{Type: "object", XPreserveUnknownFields: new(true)}, nil
	}
	return props{
		Type:                 "object",
		AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &element},
	}, err
}

func (w *walker) structure(t reflect.Type, at place) (props, error) {
	declared := t
	if t == reflect.TypeFor[metav1.Condition]() {
		declared = reflect.TypeFor[condition]()
	}
	s, fields, err := w.members(declared, at)
	if err == nil {
		err = w.addBuiltinFacts(&s, t, fields)
	}
	slices.Sort(s.Required)
	return s, err
}

func (w *walker) members(t reflect.Type, at place) (props, []jsonField, error) {
	s := props{Type: "object", Properties: map[string]props{}}
	fields, own, err := jsonFields(t, at.goPath)
	if err != nil {
		return s, nil, err
	}
	var errs []error
	for _, field := range fields {
		property, required, err := w.field(field, place{
			goPath:   field.goPath,
			jsonPath: at.jsonPath + "." + field.name,
			repeated: at.repeated,
		})
		s.Properties[field.name], errs = property, append(errs, err)
		if required {
			s.Required = append(s.Required, field.name)
		}
	}
	for _, option := range own {
		if err := option.apply(&s); err != nil {
			errs = append(errs, at.errorf("%s: %w", option.key, err))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return s, nil, err
	}
	return s, fields, w.addInlinedFacts(&s, t, fields)
}

// addInlinedFacts gives the fields of an inlined Kubernetes struct what they have in that struct.
func (w *walker) addInlinedFacts(s *props, t reflect.Type, fields []jsonField) error {
	for _, field := range fields {
		if field.owner == t || !isKubernetes(field.owner) {
			continue
		}
		alone := props{
			Properties: map[string]props{field.name: s.Properties[field.name]},
			Required:   slices.Clone(s.Required),
		}
		if err := w.addBuiltinFacts(&alone, field.owner, []jsonField{field}); err != nil {
			return err
		}
		s.Properties[field.name] = alone.Properties[field.name]
		if isKubernetes(t) && alone.XMapType != nil {
			s.XMapType = alone.XMapType
		}
		s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return name == field.name })
		if slices.Contains(alone.Required, field.name) {
			s.Required = append(s.Required, field.name)
		}
	}
	return nil
}

func (w *walker) field(field jsonField, at place) (s props, required bool, err error) {
	find := func(key string) int {
		return slices.IndexFunc(field.options, func(o option) bool { return o.key == key })
	}
	switch {
	case find("schemaless") >= 0:
		s.XPreserveUnknownFields = new(true)
	case find("type") >= 0:
		s.Type = field.options[find("type")].value
		if !slices.Contains([]string{"string", "integer", "number", "boolean"}, s.Type) {
			return s, false, at.errorf("type: must be string, integer, number or boolean")
		}
	default:
		if s, err = w.schema(field.Type, at); err != nil {
			return s, false, err
		}
		if field.quoted && slices.Contains([]string{"integer", "number", "boolean"}, s.Type) {
			s = props{Type: "string"}
		}
	}
	required = !field.omitted
	for _, option := range field.options {
		switch option.key {
		case "schemaless", "type":
		case "required", "optional":
			required, err = option.key == "required", option.noValue()
		case "column", "wideColumn", "selectable", "scale":
			err = w.expose(option, s, at)
		default:
			err = option.apply(&s)
		}
		if err != nil {
			return s, false, at.errorf("%s: %w", option.key, err)
		}
	}
	return s, required, nil
}

// expose handles the options that point at a field from outside the schema.
func (w *walker) expose(o option, s props, at place) error {
	if at.repeated {
		return errors.New("cannot be used within a list or a map")
	}
	switch o.key {
	case "selectable":
		w.version.SelectableFields = append(w.version.SelectableFields, apiextensionsv1.SelectableField{
			JSONPath: at.jsonPath,
		})
		return o.noValue()
	case "scale":
		return w.exposeScale(o.value, s, at.jsonPath)
	}
	column := apiextensionsv1.CustomResourceColumnDefinition{Name: o.value, Type: "string", JSONPath: at.jsonPath}
	if column.Name == "" {
		column.Name = at.goPath[strings.LastIndex(at.goPath, ".")+1:]
	}
	if o.key == "wideColumn" {
		column.Priority = 1
	}
	if s.Format == "date-time" {
		column.Type = "date"
	} else if slices.Contains([]string{"integer", "number", "boolean"}, s.Type) {
		column.Type = s.Type
	}
	w.version.AdditionalPrinterColumns = append(w.version.AdditionalPrinterColumns, column)
	return nil
}

func (w *walker) exposeScale(role string, s props, path string) error {
	switch {
	case role == "spec" && s.Type == "integer" && strings.HasPrefix(path, ".spec.") && w.scale.SpecReplicasPath == "":
		w.scale.SpecReplicasPath = path
	case role == "status" && s.Type == "integer" && strings.HasPrefix(path, ".status.") &&
		w.scale.StatusReplicasPath == "":
		w.scale.StatusReplicasPath = path
	case role == "selector" && s.Type == "string" && w.scale.LabelSelectorPath == nil:
		w.scale.LabelSelectorPath = &path
	default:
		return errors.New(
			"want scale=spec on one integer in the spec, scale=status on one in the status, and scale=selector " +
				"on one string")
	}
	return nil
}

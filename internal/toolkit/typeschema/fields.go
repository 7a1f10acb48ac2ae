package typeschema

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// jsonField is a struct's field as encoding/json sees it.
type jsonField struct {
	reflect.StructField
	// owner declares the field. It differs from the struct at hand if it is inlined there.
	owner           reflect.Type
	name, goPath    string
	omitted, quoted bool
	options         []option
	depth           int
}

// jsonFields returns the fields of a struct and of those that it inlines, and the options on its blank fields.
func jsonFields(t reflect.Type, goPath string) (fields []jsonField, own []option, err error) {
	all, own, err := collect(t, goPath, nil)
	if err != nil {
		return nil, nil, err
	}
	for _, field := range all {
		if slices.ContainsFunc(all, func(other jsonField) bool { return other.name == field.name && other.depth < field.depth }) {
			continue
		}
		if i := slices.IndexFunc(fields, func(other jsonField) bool { return other.name == field.name }); i >= 0 {
			return nil, nil, fmt.Errorf("%s: has the same name in JSON as %s: %q",
				field.goPath, fields[i].goPath, field.name)
		}
		fields = append(fields, field)
	}
	return fields, own, nil
}

func collect(t reflect.Type, goPath string, outer []reflect.Type) (fields []jsonField, own []option, err error) {
	if slices.Contains(outer, t) {
		return nil, nil, fmt.Errorf("%s: %v contains itself, which a schema cannot", goPath, t)
	}
	for field := range t.Fields() {
		path := goPath + "." + field.Name
		options, err := parseTag(field.Tag)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
		name, rest, _ := strings.Cut(field.Tag.Get("json"), ",")
		flags := strings.Split(rest, ",")
		target := field.Type
		if target.Kind() == reflect.Pointer {
			target = target.Elem()
		}
		embedsStruct := field.Anonymous && target.Kind() == reflect.Struct
		switch {
		case field.Name == "_":
			own = append(own, options...)
		case field.Tag.Get("json") == "-", !field.IsExported() && !embedsStruct:
		case embedsStruct && name == "":
			inlined, theirs, err := collect(target, path, append(slices.Clip(outer), t))
			if err != nil {
				return nil, nil, err
			}
			// What describes the inlined struct does not describe this one.
			theirs = slices.DeleteFunc(theirs, func(o option) bool { return o.key == "description" })
			fields, own = append(fields, inlined...), slices.Concat(own, theirs, options)
		case name == "" && slices.Contains(flags, "inline"):
			return nil, nil, fmt.Errorf("%s: only an embedded struct can be inlined", path)
		default:
			fields = append(fields, jsonField{
				StructField: field,
				owner:       t,
				name:        cmp.Or(name, field.Name),
				goPath:      path,
				options:     options,
				depth:       len(outer),
				omitted:     slices.Contains(flags, "omitempty") || slices.Contains(flags, "omitzero"),
				quoted:      slices.Contains(flags, "string"),
			})
		}
	}
	return fields, own, nil
}

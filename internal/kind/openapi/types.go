package openapi

import (
	_ "embed"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/coracle/coracle/internal/release"
)

// applyTypes has the built-in schemas as server-side apply needs them, which is
// a small part. Working that out from OpenAPI would slow down each first write.
//
//go:embed types.txt
var applyTypes string

// BuiltinType returns the apply type of a built-in kind.
func BuiltinType(name string) (*typed.ParseableType, error) { return link(name, nil, name) }

// BuiltinTypeIn is BuiltinType with only the fields of a release.
func BuiltinTypeIn(api release.API, name string) (*typed.ParseableType, error) {
	linked, err := BuiltinType(name)
	if err != nil || api.Since(release.Latest) {
		return linked, err
	}
	for _, definition := range linked.Schema.Types {
		if definition.Map != nil {
			// A status is no pointer, so the struct has an empty one in every release.
			definition.Fields = slices.DeleteFunc(definition.Fields, func(field schema.StructField) bool {
				return field.Name != "status" && !api.HasField(definition.Name, field.Name)
			})
		}
	}
	return linked, nil
}

// CustomType returns the apply type of a custom kind, whose schema refers to ObjectMeta only.
func CustomType(name string, model *spec.Schema) (*typed.ParseableType, error) {
	own, err := schemaconv.ToSchemaFromOpenAPI(map[string]*spec.Schema{name: model}, false)
	if err != nil {
		return nil, err
	}
	return link(name, own.Types, metav1.ObjectMeta{}.OpenAPIModelName())
}

// link adds the wanted built-in types, and all that they refer to, to some types.
func link(root string, types []schema.TypeDef, wanted ...string) (*typed.ParseableType, error) {
	have := map[string]bool{}
	for _, definition := range types {
		have[definition.Name] = true
	}
	for ; len(wanted) > 0; wanted = wanted[1:] {
		name := wanted[0]
		if have[name] {
			continue
		}
		line, found := definitionOf(name)
		if !found {
			return nil, fmt.Errorf("no built-in apply type is named %q", name)
		}
		have[name] = true
		types = append(types, schema.TypeDef{Name: name, Atom: readType(gjson.Parse(line)).Inlined})
		for _, rest := range strings.Split(line, `"namedType":"`)[1:] {
			referred, _, _ := strings.Cut(rest, `"`)
			wanted = append(wanted, referred)
		}
	}
	return &typed.ParseableType{Schema: &schema.Schema{Types: types}, TypeRef: schema.TypeRef{NamedType: &root}}, nil
}

// definitionOf searches applyTypes, whose lines are in order. Each step goes forward to the start of a line,
// which is much faster than going back.
func definitionOf(name string) (definition string, found bool) {
	prefix := name + "\t"
	fromNextLine := func(offset int) string {
		if offset == 0 {
			return applyTypes
		}
		_, rest, _ := strings.Cut(applyTypes[offset-1:], "\n")
		return rest
	}
	offset := sort.Search(len(applyTypes), func(offset int) bool {
		rest := fromNextLine(offset)
		return rest == "" || rest >= prefix
	})
	line, _, _ := strings.Cut(fromNextLine(offset), "\n")
	return strings.CutPrefix(line, prefix)
}

// readType leaves out unions, which apply takes no notice of.
func readType(written gjson.Result) (ref schema.TypeRef) {
	for key, value := range written.ForEach {
		switch key.Str {
		case "namedType":
			ref.NamedType = new(value.Str)
		case "elementRelationship":
			ref.ElementRelationship = new(schema.ElementRelationship(value.Str))
		case "nullable":
			ref.Nullable = value.Bool()
		case "scalar":
			ref.Inlined.Scalar = new(schema.Scalar(value.Str))
		case "list":
			list := &schema.List{
				ElementType:         readType(value.Get("elementType")),
				ElementRelationship: schema.ElementRelationship(value.Get("elementRelationship").Str),
			}
			for _, name := range value.Get("keys").Array() {
				list.Keys = append(list.Keys, name.Str)
			}
			ref.Inlined.List = list
		case "map":
			ref.Inlined.Map = readMap(value)
		}
	}
	return ref
}

// readMap and readField pass over their text once, where each Get would search it again. Every start runs them.
func readMap(written gjson.Result) *schema.Map {
	read := &schema.Map{}
	for key, value := range written.ForEach {
		switch key.Str {
		case "elementRelationship":
			read.ElementRelationship = schema.ElementRelationship(value.Str)
		case "elementType":
			read.ElementType = readType(value)
		case "fields":
			for _, field := range value.ForEach {
				read.Fields = append(read.Fields, readField(field))
			}
		}
	}
	return read
}

func readField(written gjson.Result) (field schema.StructField) {
	for key, value := range written.ForEach {
		switch key.Str {
		case "name":
			field.Name = value.Str
		case "type":
			field.Type = readType(value)
		case "default":
			field.Default = value.Value()
		}
	}
	return field
}

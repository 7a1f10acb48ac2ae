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
	if err != nil {
		return nil, err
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
		// The lines are in order, so the search can go by offsets.
		line, found := strings.CutPrefix(lineAt(sort.Search(len(applyTypes), func(i int) bool { return lineAt(i) >= name+"\t" })), name+"\t")
		if !found {
			return nil, fmt.Errorf("no built-in apply type is named %q", name)
		}
		have[name], types = true, append(types, schema.TypeDef{Name: name, Atom: readType(gjson.Parse(line)).Inlined})
		for _, rest := range strings.Split(line, `"namedType":"`)[1:] {
			referred, _, _ := strings.Cut(rest, `"`)
			wanted = append(wanted, referred)
		}
	}
	return &typed.ParseableType{Schema: &schema.Schema{Types: types}, TypeRef: schema.TypeRef{NamedType: &root}}, nil
}

func lineAt(offset int) string {
	line, _, _ := strings.Cut(applyTypes[strings.LastIndexByte(applyTypes[:offset], '\n')+1:], "\n")
	return line
}

// readType leaves out unions, which apply takes no notice of.
func readType(written gjson.Result) (ref schema.TypeRef) {
	for key, value := range written.ForEach {
		switch key.Str {
		case "namedType":
			ref.NamedType = &value.Str
		case "elementRelationship":
			ref.ElementRelationship = new(schema.ElementRelationship(value.Str))
		case "nullable":
			ref.Nullable = value.Bool()
		case "scalar":
			ref.Inlined.Scalar = new(schema.Scalar(value.Str))
		case "list":
			list := &schema.List{ElementType: readType(value.Get("elementType")), ElementRelationship: relationship(value)}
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

func readMap(written gjson.Result) *schema.Map {
	read := &schema.Map{ElementRelationship: relationship(written)}
	if element := written.Get("elementType"); element.Exists() {
		read.ElementType = readType(element)
	}
	for _, field := range written.Get("fields").Array() {
		read.Fields = append(read.Fields, schema.StructField{Name: field.Get("name").Str, Type: readType(field.Get("type")), Default: field.Get("default").Value()})
	}
	return read
}

func relationship(written gjson.Result) schema.ElementRelationship {
	return schema.ElementRelationship(written.Get("elementRelationship").Str)
}

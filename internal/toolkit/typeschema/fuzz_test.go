package typeschema

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// FuzzTags puts a tag on a field of each sort. It must give a schema that can be sent, or an error that names the field.
func FuzzTags(f *testing.F) {
	for _, tag := range []string{
		``,
		`json:"a,omitempty" crd:"min=1,max=9,column"`,
		`crd:"enum=a|b,immutable" default:"a"`,
		`pattern:"^\\d+$" description:"A, b"`,
		`crd:"listMapKeys=name,items.maxProperties=2"`,
		`crd:"items.items.min=1"`,
		`rule:"self > 0" message:"too small"`,
		`message:"alone"`,
		`crd:"type=array,listMapKeys=name"`, `crd:"schemaless,wideColumn=A,selectable"`, `crd:"scale=spec"`, `default:"{\"a\": [1]}"`,
		`crd:"min=NaN"`,
		`crd:"min=1`,
		`json:",inline"`,
		`json:"a,string" crd:"nullable,required"`,
		`crd:"embeddedResource,preserveUnknownFields"`,
	} {
		f.Add(tag)
	}
	type named struct {
		Name string `json:"name"`
	}
	types := []reflect.Type{
		reflect.TypeFor[string](), reflect.TypeFor[*int32](), reflect.TypeFor[float64](), reflect.TypeFor[bool](),
		reflect.TypeFor[[]byte](),
		reflect.TypeFor[named](), reflect.TypeFor[[]named](), reflect.TypeFor[map[string][]int](),
		reflect.TypeFor[intstr.IntOrString](),
		reflect.TypeFor[metav1.Time](), reflect.TypeFor[json.RawMessage](),
	}
	f.Fuzz(func(t *testing.T, tag string) {
		for _, of := range types {
			version, err := Version(reflect.StructOf([]reflect.StructField{
				{Name: "Metadata", Type: reflect.TypeFor[metav1.ObjectMeta](), Tag: `json:"metadata"`},
				{
					Name: "Spec",
					Type: reflect.StructOf([]reflect.StructField{{Name: "Subject", Type: of, Tag: reflect.StructTag(tag)}}),
					Tag:  `json:"spec"`,
				},
			}))
			if err == nil {
				_, err = json.Marshal(version)
			}
			if err != nil && !strings.Contains(err.Error(), "Subject") && !strings.Contains(err.Error(), "scaling needs") {
				t.Fatalf("%v: %v", of, err)
			}
		}
	})
}

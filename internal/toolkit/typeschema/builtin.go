package typeschema

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

//go:generate go run ./extract ../../api/openapi/definitions.zip facts.json

// facts holds what the Kubernetes types say only in comments: required fields, defaults and list types.
//
//go:embed facts.json
var facts string

// quantityPattern is the grammar of a resource.Quantity.
const quantityPattern = `^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$`

// wellKnown returns the schema of a type whose JSON does not follow from its fields.
func wellKnown(t reflect.Type) (props, bool) {
	text := props{Type: "string"}
	intOrString := props{XIntOrString: true, AnyOf: []props{{Type: "integer"}, text}}
	switch t {
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime](), reflect.TypeFor[time.Time]():
		return props{Type: "string", Format: "date-time"}, true
	case reflect.TypeFor[metav1.Duration]():
		return text, true
	case reflect.TypeFor[intstr.IntOrString]():
		return intOrString, true
	case reflect.TypeFor[resource.Quantity]():
		intOrString.Pattern = quantityPattern
		return intOrString, true
	case reflect.TypeFor[runtime.RawExtension](),
		reflect.TypeFor[unstructured.Unstructured](), reflect.TypeFor[metav1.FieldsV1]():
		return props{Type: "object", XPreserveUnknownFields: new(true)}, true
	case reflect.TypeFor[apiextensionsv1.JSON](), reflect.TypeFor[json.RawMessage](), reflect.TypeFor[any]():
		return props{XPreserveUnknownFields: new(true)}, true
	case reflect.TypeFor[json.Number]():
		return props{Type: "number"}, true
	case reflect.TypeFor[metav1.ObjectMeta]():
		// Only the root's metadata is implied. A template's labels would be pruned if they were not named.
		texts := func() props {
			return props{
				Type: "object",
				AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{
					Allows: true,
					Schema: &props{Type: "string"},
				},
			}
		}
		return props{Type: "object", Properties: map[string]props{
			"name": text, "namespace": text, "labels": texts(), "annotations": texts(),
			"finalizers": {Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &text}},
		}}, true
	}
	return props{}, false
}

// condition has the rules that Kubernetes sets for a metav1.Condition.
type condition struct {
	Type               string      `json:"type" crd:"maxLength=316" pattern:"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$"`
	Status             string      `json:"status" crd:"enum=True|False|Unknown"`
	ObservedGeneration int64       `json:"observedGeneration,omitempty" crd:"min=0"`
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`
	Reason             string      `json:"reason" crd:"minLength=1,maxLength=1024" pattern:"^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"`
	Message            string      `json:"message" crd:"maxLength=32768"`
}

// addBuiltinFacts completes the schema of a struct, if it is one of Kubernetes'.
func (w *walker) addBuiltinFacts(s *props, t reflect.Type, fields []jsonField) error {
	value, isBuiltin := reflect.Zero(t).Interface().(interface{ OpenAPIModelName() string })
	// A struct that embeds a built-in one has its methods too.
	if !isBuiltin || !isKubernetes(t) {
		return nil
	}
	if w.builtin == nil {
		if err := json.Unmarshal([]byte(facts), &w.builtin); err != nil {
			return err
		}
	}
	var docs map[string]string
	if documented, has := value.(interface{ SwaggerDoc() map[string]string }); has {
		docs = documented.SwaggerDoc()
	}
	model, known := w.builtin[value.OpenAPIModelName()]
	s.Description = docs[""]
	if known {
		s.Required, s.XMapType = slices.Clone(model.Required), cmp.Or(model.XMapType, s.XMapType)
	}
	for _, field := range fields {
		property, fact := s.Properties[field.name], model.Properties[field.name]
		if text := docs[field.name]; text != "" {
			property.Description = text
		}
		// A built-in list may have a key that can be absent. In a CRD it may not, so such a list stays atomic.
		if fact.XListType != nil && property.Type == "array" &&
			absentKey(property.Items.Schema, fact.XListMapKeys) == "" {
			property.XListType, property.XListMapKeys = fact.XListType, fact.XListMapKeys
		}
		if fact.XMapType != nil {
			property.XMapType = fact.XMapType
		}
		// A field that is never omitted has its zero value as a default, which the Go source does not ask for.
		if fact.Default != nil &&
			(field.omitted || field.Type.Kind() == reflect.Pointer ||
				!slices.Contains([]string{`""`, "0", "false", "{}"}, string(fact.Default.Raw))) {
			property.Default = fact.Default
		}
		s.Properties[field.name] = property
	}
	return nil
}

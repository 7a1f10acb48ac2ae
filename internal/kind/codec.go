package kind

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	jsonserializer "k8s.io/apimachinery/pkg/runtime/serializer/json"
	kjson "sigs.k8s.io/json"

	"github.com/coracle/coracle/internal/plainjson"
)

// Codec reads objects of one type.
type Codec interface {
	// New returns an empty object that states its type.
	New() Object
	// Decode reads JSON, and applies defaults. If strict, it also lists the unknown and duplicate fields.
	Decode(data []byte, strict bool) (obj Object, complaints []error, err error)
	// Default applies defaults.
	Default(obj Object)
}

// Typed is the Codec of a Go struct.
type Typed struct {
	Type     schema.GroupVersionKind
	Make     func() Object
	Defaults func(Object)
}

// New implements Codec.
func (t Typed) New() Object {
	obj := t.Make()
	obj.GetObjectKind().SetGroupVersionKind(t.Type)
	return obj
}

// Default implements Codec.
func (t Typed) Default(obj Object) {
	if t.Defaults != nil {
		t.Defaults(obj)
	}
}

// Decode implements Codec.
func (t Typed) Decode(data []byte, strict bool) (Object, []error, error) {
	obj := t.Make()
	complaints, err := UnmarshalJSON(data, obj, strict)
	if err != nil {
		return nil, nil, err
	}
	return obj, complaints, t.complete(obj, obj.GetObjectKind().GroupVersionKind())
}

// DecodeProtobuf reads the protobuf form, and applies defaults.
func (t Typed) DecodeProtobuf(data []byte) (Object, error) {
	obj := t.Make()
	stated, err := UnmarshalProtobuf(data, obj)
	if err != nil {
		return nil, err
	}
	return obj, t.complete(obj, stated)
}

// complete fills in the type where the client left it out.
func (t Typed) complete(obj Object, stated schema.GroupVersionKind) error {
	if stated.Kind == "" {
		stated.Kind = t.Type.Kind
	}
	if stated.GroupVersion().Empty() {
		stated = t.Type.GroupVersion().WithKind(stated.Kind)
	}
	if stated != t.Type {
		return fmt.Errorf("no kind %q is served for version %q at this path", stated.Kind, stated.GroupVersion())
	}
	obj.GetObjectKind().SetGroupVersionKind(t.Type)
	t.Default(obj)
	return nil
}

// UnmarshalJSON decodes as Kubernetes does: names are case-sensitive, and integers stay exact.
func UnmarshalJSON(data []byte, into any, strict bool) (complaints []error, err error) {
	if loose, isLoose := into.(*map[string]any); isLoose && *loose == nil {
		if fields, plain := plainjson.Decode(data); plain {
			*loose = fields
			return nil, nil
		}
	}
	if strict {
		complaints, err = kjson.UnmarshalStrict(data, into)
	} else {
		err = kjson.UnmarshalCaseSensitivePreserveInts(data, into)
	}
	if err != nil {
		// Upstream looks for the type first, so that is the failure that clients know.
		if _, typeErr := jsonserializer.DefaultMetaFactory.Interpret(data); typeErr != nil {
			return nil, typeErr
		}
	}
	return complaints, err
}

// MarshalJSON returns what json.Marshal does.
func MarshalJSON(obj Object) ([]byte, error) {
	if loose, isLoose := obj.(*unstructured.Unstructured); isLoose {
		return plainjson.Append(nil, loose.Object)
	}
	return json.Marshal(obj)
}

// ProtobufPrefix starts every object in Kubernetes' protobuf form.
const ProtobufPrefix = "k8s\x00"

// UnmarshalProtobuf decodes an object in its envelope, and returns the type that the envelope states.
func UnmarshalProtobuf(data []byte, into runtime.Object) (schema.GroupVersionKind, error) {
	message, supported := into.(interface{ Unmarshal(data []byte) error })
	if !supported {
		return schema.GroupVersionKind{}, fmt.Errorf("%T has no protobuf form", into)
	}
	body, prefixed := bytes.CutPrefix(data, []byte(ProtobufPrefix))
	if !prefixed {
		return schema.GroupVersionKind{}, errors.New("the data is not a protobuf message: it lacks the prefix k8s\\x00")
	}
	var envelope runtime.Unknown
	if err := envelope.Unmarshal(body); err != nil {
		return schema.GroupVersionKind{}, err
	}
	return envelope.GroupVersionKind(), message.Unmarshal(envelope.Raw)
}

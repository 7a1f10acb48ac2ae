package kind

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	jsonserializer "k8s.io/apimachinery/pkg/runtime/serializer/json"
	kjson "sigs.k8s.io/json"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind/plainjson"
)

// MaxComplaints is the most unknown and repeated fields that an answer names. Its headers hold fewer warnings than this.
const MaxComplaints = 1000

// Codec reads objects of one type.
type Codec interface {
	// New returns an empty object that states its type.
	New() Object
	// Decode reads JSON, and calls Default. If strict, it also lists the unknown and duplicate fields.
	Decode(data []byte, strict bool) (obj Object, complaints []error, err error)
	// Unmarshal reads JSON that the server has written, as it is: with no defaults and no pruning.
	Unmarshal(data []byte) (Object, error)
	// Marshal returns what json.Marshal does.
	Marshal(obj Object) ([]byte, error)
	// Default applies defaults, unless CheckDefaults refuses them.
	Default(obj Object)
	// CheckDefaults returns an error if defaults would add more than an object may hold.
	CheckDefaults(obj Object) error
	// Shape describes the Go type, so that what comes from outside can be measured before it is decoded.
	Shape() *bounds.Shape
}

// Typed is the Codec of a Go struct.
type Typed struct {
	Type     schema.GroupVersionKind
	Make     func() Object
	Defaults func(Object)
	// Formerly, if set, is an earlier version that has the same fields, and is read as this one.
	Formerly schema.GroupVersion
	// Prune, if set, clears the fields that the struct has and the served release lacks, and returns their paths.
	Prune func(Object) []string
	shape func() *bounds.Shape
	// plain is nil unless the codec has its fast paths.
	plain func() *plainjson.Type
}

// NewTyped returns the codec of the struct that newObject makes.
func NewTyped(of schema.GroupVersionKind, newObject func() Object) Typed {
	shape := sync.OnceValue(func() *bounds.Shape { return bounds.ShapeOf(reflect.TypeOf(newObject())) })
	return Typed{Type: of, Make: newObject, shape: shape}
}

// WithFastPaths returns a codec that reads and writes the usual JSON without the libraries.
func (t Typed) WithFastPaths() Typed {
	t.plain = sync.OnceValue(func() *plainjson.Type { return plainjson.TypeOf(t.Make()) })
	return t
}

// Shape implements Codec.
func (t Typed) Shape() *bounds.Shape { return t.shape() }

// CheckDefaults implements Codec. The defaults of a struct are about as large as the struct, which Shape accounts for.
func (Typed) CheckDefaults(Object) error { return nil }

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
	if t.Prune != nil {
		t.Prune(obj)
	}
}

// Unmarshal implements Codec.
func (t Typed) Unmarshal(data []byte) (Object, error) {
	obj, _, err := t.unmarshal(data, false)
	if err == nil && obj.GetObjectKind().GroupVersionKind().Empty() {
		obj.GetObjectKind().SetGroupVersionKind(t.Type)
	}
	return obj, err
}

func (t Typed) unmarshal(data []byte, strict bool) (Object, []error, error) {
	if t.plain != nil {
		if obj := t.Make(); t.plain().Decode(data, obj) {
			return obj, nil, nil
		}
	}
	obj := t.Make()
	complaints, err := UnmarshalJSON(data, obj, strict)
	return obj, complaints, err
}

// Marshal implements Codec.
func (t Typed) Marshal(obj Object) ([]byte, error) {
	if t.plain != nil {
		if data, done := t.plain().Encode(obj); done {
			return data, nil
		}
	}
	return json.Marshal(obj)
}

// FieldsToPatch reads what Marshal has made, for a strategic merge patch to merge into.
// What the patch does not name may be left undecoded, so the result is for plainjson.Append to write.
func (t Typed) FieldsToPatch(document []byte, patch map[string]any) (fields map[string]any, err error) {
	if t.plain != nil {
		if named, done := t.plain().DecodeNamed(document, patch); done {
			return named, nil
		}
	}
	_, err = UnmarshalJSON(document, &fields, false)
	return fields, err
}

// PatchPart is a fast path for a merge patch of either sort. It has edit patch the JSON of only the top-level fields that
// the patch names, and returns a defaulted copy of live with the result. If it reports false, the whole has to be patched.
func (t Typed) PatchPart(live Object, patch map[string]any, edit func(document []byte) ([]byte, bool)) (Object, bool) {
	if t.plain == nil {
		return nil, false
	}
	document, ok := t.plain().EncodeNamed(live, patch)
	if ok {
		document, ok = edit(document)
	}
	if !ok {
		return nil, false
	}
	obj := Copy(live)
	// A field that the release lacks needs a complaint.
	if !t.plain().DecodeOver(document, obj, patch) || (t.Prune != nil && len(t.Prune(obj)) > 0) {
		return nil, false
	}
	return obj, t.complete(obj, obj.GetObjectKind().GroupVersionKind()) == nil
}

// Decode implements Codec.
func (t Typed) Decode(data []byte, strict bool) (Object, []error, error) {
	obj, complaints, err := t.unmarshal(data, strict)
	if err != nil {
		return nil, nil, err
	}
	if strict && t.Prune != nil {
		for _, path := range t.Prune(obj) {
			complaints = append(complaints, fmt.Errorf("unknown field %q", path))
		}
	}
	return obj, complaints, t.complete(obj, obj.GetObjectKind().GroupVersionKind())
}

// DecodeProtobuf reads the protobuf form, and applies defaults. It first has check judge what that would cost.
func (t Typed) DecodeProtobuf(data []byte, check func(bounds.Cost) error) (Object, error) {
	envelope, err := openEnvelope(data)
	if err != nil {
		return nil, err
	}
	cost, err := bounds.MeasureProtobuf(envelope.Raw, t.Shape())
	if err == nil {
		err = check(cost)
	}
	if err != nil {
		return nil, err
	}
	obj := t.Make()
	if err := unmarshalMessage(envelope.Raw, obj); err != nil {
		return nil, err
	}
	return obj, t.complete(obj, envelope.GroupVersionKind())
}

// complete fills in the type where the client left it out.
func (t Typed) complete(obj Object, stated schema.GroupVersionKind) error {
	if stated.Kind == "" {
		stated.Kind = t.Type.Kind
	}
	if version := stated.GroupVersion(); version.Empty() || version == t.Formerly {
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
// It takes no fast path; a Codec does.
func UnmarshalJSON(data []byte, into any, strict bool) (complaints []error, err error) {
	if strict {
		complaints, err = kjson.UnmarshalStrict(data, into)
	} else {
		err = kjson.UnmarshalCaseSensitivePreserveInts(data, into)
	}
	if err != nil {
		// kube-apiserver decodes apiVersion and kind first, so clients expect the error of that step.
		if _, typeErr := jsonserializer.DefaultMetaFactory.Interpret(data); typeErr != nil {
			return nil, typeErr
		}
	}
	return complaints, err
}

// MarshalJSON returns what json.Marshal does. It takes no fast path; a Codec does.
func MarshalJSON(obj Object) ([]byte, error) {
	if loose, isLoose := obj.(*unstructured.Unstructured); isLoose {
		return json.Marshal(loose.Object)
	}
	return json.Marshal(obj)
}

// ProtobufPrefix starts every object in Kubernetes' protobuf form.
const ProtobufPrefix = "k8s\x00"

// UnmarshalProtobuf decodes an object in its envelope, and returns the type that the envelope states.
func UnmarshalProtobuf(data []byte, into runtime.Object) (schema.GroupVersionKind, error) {
	envelope, err := openEnvelope(data)
	if err != nil {
		return schema.GroupVersionKind{}, err
	}
	return envelope.GroupVersionKind(), unmarshalMessage(envelope.Raw, into)
}

func openEnvelope(data []byte) (*runtime.Unknown, error) {
	body, prefixed := bytes.CutPrefix(data, []byte(ProtobufPrefix))
	if !prefixed {
		return nil, errors.New("the data is not a protobuf message: it lacks the prefix k8s\\x00")
	}
	envelope := &runtime.Unknown{}
	return envelope, envelope.Unmarshal(body)
}

func unmarshalMessage(data []byte, into runtime.Object) error {
	message, supported := into.(interface{ Unmarshal(data []byte) error })
	if !supported {
		return fmt.Errorf("%T has no protobuf form", into)
	}
	return message.Unmarshal(data)
}

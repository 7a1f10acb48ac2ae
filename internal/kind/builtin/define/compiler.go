package define

import (
	"bytes"
	"context"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/openapi"
)

// CodecOf returns the codec of a built-in type. defaults may be nil.
func CodecOf[T any, P object[T]](of schema.GroupVersionKind, defaults func(*T)) kind.Typed {
	codec := kind.NewTyped(of, func() kind.Object { return P(new(T)) })
	if defaults != nil {
		codec.Defaults = func(obj kind.Object) { defaults(As[T](obj)) }
	}
	return codec
}

// As returns an object as its struct, or nil for no object.
func As[T any](obj kind.Object) *T {
	typed, _ := any(obj).(*T)
	return typed
}

// compiler builds the rules of one row.
type compiler[T any, P object[T]] struct {
	Names
	Behavior[T]
	kind  *kind.Kind
	env   Environment
	codec kind.Typed
	// storedCodec is that of the storage version.
	storedCodec kind.Typed
	// gated has the fields whose feature gate is off.
	gated fieldSet
}

func (c *compiler[T, P]) rules() *kind.Rules {
	c.codec = c.serving(CodecOf[T, P](c.kind.GroupVersionKind, c.Defaults))
	c.storedCodec = c.codec
	if c.kind.Stored() && c.kind.StoredAs != c.codec.Type {
		c.storedCodec = c.withFastPaths(c.OtherVersion.codec)
	}
	c.gated = fieldsLacking(reflect.TypeFor[T](), c.env.API.FieldIsOn)
	return &kind.Rules{
		Endpoints: c.endpoints(), Load: c.load, Save: c.save, Marshal: c.marshal,
		Table: tableOf(c.Columns, c.RowConditions),
		Convert: func(_ context.Context, obj kind.Object) (kind.Object, error) {
			return c.convert(obj, c.Version)
		},
		CreateOnUpdate: c.CreateOnUpdate, UnconditionalUpdate: !c.RequiresResourceVersion, Deletion: c.Deletion,
	}
}

// serving returns a codec as this server uses it for requests.
func (c *compiler[T, P]) serving(codec kind.Typed) kind.Typed {
	return c.withFastPaths(inRelease(codec, c.env.API))
}

func (c *compiler[T, P]) withFastPaths(codec kind.Typed) kind.Typed {
	if c.env.DisableFastPaths {
		return codec
	}
	return codec.WithFastPaths()
}

func (c *compiler[T, P]) family() kind.Family {
	typesOf := func(model string) func() (*typed.ParseableType, error) {
		return sync.OnceValues(func() (*typed.ParseableType, error) { return openapi.BuiltinTypeIn(c.env.API, model) })
	}
	types := map[schema.GroupVersion]func() (*typed.ParseableType, error){c.Version: typesOf(c.kind.ModelName)}
	if c.OtherVersion != nil {
		types[c.OtherVersion.codec.Type.GroupVersion()] = typesOf(c.OtherVersion.modelName)
	}
	return kind.Family{
		Convert: func(obj runtime.Object, to schema.GroupVersion) (runtime.Object, error) { return c.convert(obj, to) },
		Types: func(version schema.GroupVersion) (*typed.ParseableType, error) {
			if load := types[version]; load != nil {
				return load()
			}
			return nil, nil
		},
	}
}

func (c *compiler[T, P]) convert(obj runtime.Object, to schema.GroupVersion) (kind.Object, error) {
	source := c.codec
	if c.OtherVersion != nil && obj.GetObjectKind().GroupVersionKind() == c.OtherVersion.codec.Type {
		source = c.OtherVersion.codec
	}
	typed, err := source.ToTyped(obj)
	switch {
	case err != nil || source.Type.GroupVersion() == to:
		return typed, err
	case to == c.Version:
		typed = P(c.OtherVersion.from(typed))
	default:
		typed = c.OtherVersion.to(As[T](typed))
	}
	typed.GetObjectKind().SetGroupVersionKind(to.WithKind(c.kind.Kind))
	return typed, nil
}

func (c *compiler[T, P]) load(_ context.Context, stored []byte) (kind.Object, error) {
	obj, _, err := c.storedCodec.Decode(stored, false)
	if err != nil {
		return nil, err
	}
	return c.convert(obj, c.Version)
}

func (c *compiler[T, P]) save(_ context.Context, obj kind.Object) (kind.Saved, error) {
	// Default once more, since admission and Prepare may have added fields.
	c.codec.Default(obj)
	stored, err := c.convert(obj, c.kind.StoredAs.GroupVersion())
	if err != nil {
		return kind.Saved{}, err
	}
	saved := kind.Saved{Settled: c.kind.StoredAs == c.codec.Type, Lifetime: c.Lifetime}
	saved.Lenient = hasMirroredSources(obj) || (c.Lenient != nil && c.Lenient(As[T](obj)))
	if c.Claims != nil {
		saved.Claims = c.Claims(As[T](obj))
	}
	saved.JSON, err = c.marshal(stored)
	return saved, err
}

func (c *compiler[T, P]) marshal(obj kind.Object) ([]byte, error) {
	codec := c.codec
	if As[T](obj) == nil {
		codec = c.storedCodec
	}
	data, err := codec.Marshal(obj)
	// The struct of a kind that gained its status in a later release still ends with an empty one.
	rest, endsEmpty := bytes.CutSuffix(data, []byte(`,"status":{}}`))
	if endsEmpty && !c.env.API.HasField(c.kind.ModelName, "status") {
		return append(rest, '}'), nil
	}
	return data, err
}

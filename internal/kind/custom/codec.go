package custom

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/coracle/coracle/internal/bounds"
	"github.com/coracle/coracle/internal/kind"
	"github.com/coracle/coracle/internal/kind/plainjson"
)

// codec implements kind.Codec for one version.
type codec struct {
	version *version
	*compiledSchema
}

func (v *version) codec() (codec, error) {
	compiled, err := v.schema.Get()
	if err != nil {
		return codec{}, err
	}
	return codec{version: v, compiledSchema: compiled}, nil
}

func (c codec) New() kind.Object {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(c.version.groupVersionKind())
	return obj
}

func (codec) Shape() *bounds.Shape { return nil }

func (c codec) Default(obj kind.Object) {
	if added := c.defaultBytes(obj); added > 0 && added <= c.maxObjectBytes() {
		c.defaults.apply(content(obj))
	}
}

func (c codec) CheckDefaults(obj kind.Object) error {
	if limit := c.maxObjectBytes(); c.defaultBytes(obj) > limit {
		return apierrors.NewRequestEntityTooLargeError(
			fmt.Sprintf("the defaults of its schema would make the object too large; limit is %d", limit))
	}
	return nil
}

func (c codec) defaultBytes(obj kind.Object) int64 {
	return c.defaults.growth(content(obj), c.maxObjectBytes())
}

func (c codec) maxObjectBytes() int64 {
	return cmp.Or(c.version.spec.env.MaxObjectBytes, bounds.DefaultObjectBytes)
}

func (c codec) Unmarshal(data []byte) (kind.Object, error) {
	obj, _, err := c.version.spec.unmarshal(data, false)
	return obj, err
}

func (c codec) Marshal(obj kind.Object) ([]byte, error) { return c.version.spec.marshal(obj) }

// unmarshal reads an object as it is. If strict, it also lists the duplicate fields.
func (s *spec) unmarshal(data []byte, strict bool) (*unstructured.Unstructured, []error, error) {
	if !s.env.DisableFastPaths {
		if fields, plain := plainjson.Decode(data); plain {
			return &unstructured.Unstructured{Object: fields}, nil, nil
		}
	}
	obj := &unstructured.Unstructured{}
	complaints, err := kind.UnmarshalJSON(data, &obj.Object, strict)
	return obj, complaints, err
}

func (s *spec) marshal(obj kind.Object) ([]byte, error) {
	if s.env.DisableFastPaths || content(obj) == nil {
		return kind.MarshalJSON(obj)
	}
	const usualSize = 2 << 10
	return plainjson.Append(make([]byte, 0, usualSize), content(obj))
}

func (c codec) Decode(data []byte, strict bool) (kind.Object, []error, error) {
	obj, complaints, err := c.version.spec.unmarshal(data, strict)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range []string{"kind", "apiVersion"} {
		if value := obj.Object[name]; value != nil {
			if _, text := value.(string); !text {
				return nil, nil, fmt.Errorf("%s must be a string, not %v", name, value)
			}
		}
	}
	if obj.GetKind() == "" {
		return nil, nil, runtime.NewMissingKindErr(string(data))
	}
	unknown, err := c.prune(obj, pruneOptions{report: strict})
	if err != nil {
		return nil, nil, err
	}
	for _, path := range unknown[:min(len(unknown), kind.MaxComplaints+1)] {
		complaints = append(complaints, fmt.Errorf("unknown field %q", path))
	}
	if obj.GroupVersionKind() == c.version.groupVersionKind() {
		c.Default(obj)
	}
	return obj, complaints, nil
}

type pruneOptions struct {
	// report asks for the paths of the fields that were dropped.
	report bool
	// dropMalformed drops malformed metadata, where a client's would be refused.
	dropMalformed bool
}

// prune drops what the schema does not allow, and puts metadata in its regular form.
// It leaves the body of another kind alone, for validation to refuse.
func (c codec) prune(obj *unstructured.Unstructured, options pruneOptions) ([]string, error) {
	var metadata *metav1.ObjectMeta
	var unknown []string
	canonical := !c.version.spec.env.DisableFastPaths && isCanonicalMetadata(obj.Object["metadata"])
	if canonical && !c.embeds && c.outline.isPrunedObject(obj.Object) {
		return nil, nil
	}
	if !canonical {
		var err error
		metadata, _, unknown, err = objectmeta.GetObjectMetaWithOptions(obj.Object, objectmeta.ObjectMetaOptions{
			DropMalformedFields: options.dropMalformed, ReturnUnknownFieldPaths: options.report,
		})
		if err != nil {
			return nil, err
		}
	}
	if stated := obj.GroupVersionKind(); stated == c.version.groupVersionKind() {
		unknown = append(unknown, pruning.PruneWithOptions(obj.Object,
			c.structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: options.report})...)
		defaulting.PruneNonNullableNullsWithoutDefaults(obj.Object, c.structural)
		if c.embeds {
			fieldErr, embedded := objectmeta.CoerceWithOptions(nil, obj.Object, c.structural, false,
				objectmeta.CoerceOptions{
					DropInvalidFields: options.dropMalformed, ReturnUnknownFieldPaths: options.report,
				})
			if fieldErr != nil {
				return nil, fieldErr
			}
			unknown = append(unknown, embedded...)
		}
		obj.SetGroupVersionKind(stated)
	}
	if metadata == nil {
		return unknown, nil
	}
	return unknown, objectmeta.SetObjectMeta(obj.Object, metadata)
}

// load implements kind.Rules.Load.
func (v *version) load(ctx context.Context, stored []byte) (kind.Object, error) {
	obj, _, err := v.spec.unmarshal(stored, false)
	if err != nil {
		return nil, err
	}
	written := v.spec.version(obj.GroupVersionKind().Version)
	if written != nil {
		codec, err := written.codec()
		if err != nil {
			return nil, err
		}
		if _, err := codec.prune(obj, pruneOptions{dropMalformed: true}); err != nil {
			return nil, err
		}
		// An object that newer defaults would make too large goes without them, so that it can be read and deleted.
		codec.Default(obj)
	}
	if written == v {
		return obj, nil
	}
	return v.convertAndPrune(ctx, obj)
}

// save implements kind.Rules.Save.
func (s *spec) save(ctx context.Context, obj kind.Object) (kind.Saved, error) {
	stored, err := s.storage.convertAndPrune(ctx, &unstructured.Unstructured{Object: content(obj)})
	if err != nil {
		return kind.Saved{}, err
	}
	data, err := s.marshal(stored)
	if err != nil {
		return kind.Saved{}, err
	}
	codec, err := s.storage.codec()
	if err != nil {
		return kind.Saved{}, err
	}
	added := codec.defaultBytes(stored)
	return kind.Saved{JSON: data, Settled: added == 0, DefaultBytes: added}, nil
}

// convertAndPrune may modify the object that it is given.
func (v *version) convertAndPrune(
	ctx context.Context, obj *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	converted, err := v.convert(ctx, obj)
	if err != nil {
		return nil, err
	}
	codec, err := v.codec()
	if err != nil {
		return nil, err
	}
	_, err = codec.prune(converted, pruneOptions{})
	return converted, err
}

// convert returns an object in this version. The two may share content.
func (v *version) convert(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if obj.GetAPIVersion() == v.apiVersion() {
		return obj, nil
	}
	// An object that is only a type, as apply starts from, has nothing for a webhook to convert.
	if v.spec.webhook != nil && len(obj.Object) > 2 {
		converted, err := v.spec.env.Convert(ctx, v.spec.webhook, obj, v.apiVersion())
		if err != nil {
			return nil, fmt.Errorf("conversion webhook for %s failed: %w", obj.GroupVersionKind(), err)
		}
		return converted, nil
	}
	converted := &unstructured.Unstructured{Object: maps.Clone(obj.Object)}
	converted.SetAPIVersion(v.apiVersion())
	return converted, nil
}

// content returns the fields of a custom object, or nil for none.
func content(obj runtime.Object) map[string]any {
	if loose, ok := obj.(*unstructured.Unstructured); ok {
		return loose.Object
	}
	return nil
}
